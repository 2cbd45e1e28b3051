"""Lessons 03 and 09: a Tool keeps a function, its schema and its options in one object, so no registry has to."""

import contextlib
import copy
import functools
import importlib
import inspect
import json
import re
import threading
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from types import UnionType
from typing import Any, Generic, TypedDict, Union, Unpack, get_args, get_origin, overload

from typing_extensions import ParamSpec, TypeVar

from agentlab.guards.limits import require_positive
from agentlab.guards.nesting import Link, current_scope, live_scope
from agentlab.permissions import Denied, Permission
from agentlab.text import Json
from agentlab.tools.checker import SchemaChecker, inlined, invalid
from agentlab.tools.results import SMALLER_PART
from agentlab.tools.run_context import context_parameters, open_parameters, without_partials
from agentlab.tools.schema import UNKNOWN, Validator, from_function
from agentlab.tools.shown import as_shown

P = ParamSpec("P", default=...)
R = TypeVar("R", default=Any, covariant=True)


class Options(TypedDict, total=False):
    """docs/reference.md describes these."""

    permission: Permission
    aliases: Mapping[str, str] | None
    timeout: float | None
    isolate: bool
    preview: Callable[..., str | Awaitable[str]] | None
    when_cut: str


class Tool(Generic[P, R]):
    """Make one with `@tool` or `Tool.from_schema`. It can still be called like the function it wraps."""

    def __init__(self, schema: Json, function: Callable[P, R], validate: Validator | None, options: Options) -> None:
        name, tiers = schema["function"].get("name"), get_args(Permission)
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise ValueError(f"{name!r} cannot name a tool: servers accept 1 to 64 ASCII letters, digits, _ and -")
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"a tool has no option {min(unknown)!r}. It has {', '.join(Options.__annotations__)}.")
        if (permission := options.get("permission", "auto")) not in tiers:
            raise ValueError(f"permission must be one of {tiers}, not {permission!r}")
        require_positive("timeout", options.get("timeout"))
        self.id: str = uuid.uuid4().hex
        if isinstance(function, Tool):  # wrapping a tool keeps its options, never lowers its tier and never asks twice
            permission = max(permission, function.permission, key=tiers.index)
            aliases = function.aliases | dict(options.get("aliases") or {})
            options = {**function.options, **options, "aliases": aliases}
            self.id, function = function.id, function.function
        functools.update_wrapper(self, function, updated=())
        self.name, self.schema = name, schema
        self.permission: Permission = permission
        self.function: Callable[P, R] = function
        self.options: Options = options
        self.timeout, self.isolate = options.get("timeout"), options.get("isolate", False)
        self.preview, self.when_cut = options.get("preview"), options.get("when_cut", SMALLER_PART)
        self.parameters: Json = schema["function"].get("parameters") or {"type": "object"}
        self.checker = SchemaChecker(self.parameters)
        self._validate, self.takes_any_key = validate or self.checker.validate, validate is None
        self.contexts = context_parameters(function)
        self.hidden = {*self.contexts, *without_partials(function)[1]}  # parameters that are not the model's to fill
        self.aliases: dict[str, str] = dict(options.get("aliases") or {})
        declared = self.parameters.get("properties", {})
        if offered := self.hidden & set(declared):
            raise ValueError(f"{name}'s schema offers {min(offered)!r}, which a partial or a RunContext fills in")
        if any(alias in declared or parameter not in declared for alias, parameter in self.aliases.items()):
            example = {"location": "city"}
            raise ValueError(f"aliases must map other names to {name}'s own {list(declared)}, as in {example}")

    @classmethod
    def from_schema(cls, schema: Json, function: Callable[P, R], **options: Unpack[Options]) -> "Tool[P, R]":
        """Pair a function with a schema in the form that `tools=[...]` takes."""
        if not isinstance(schema, dict) or not isinstance(schema.get("function"), dict):
            raise ValueError('a tool schema looks like {"type": "function", "function": {"name": ..., ...}}')
        if not callable(function):
            raise TypeError(f"from_schema takes the schema and then a function, not {function!r}")
        importlib.import_module("jsonschema")  # now, since it can take seconds, and a run may have a time limit
        schema = {"type": "function", **copy.deepcopy(schema)}
        if isinstance(parameters := schema["function"].get("parameters"), dict):
            schema["function"]["parameters"] = inlined(parameters)
        return cls(schema, function, None, options)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """A plain call outside a run. Inside one, another tool is calling, and every guard still applies."""
        work = functools.partial(self.function, *args, **kwargs)
        if scope := live_scope():
            named = {**inspect.signature(self.function).bind_partial(*args).arguments, **kwargs} if args else kwargs
            result: R = scope.host.call(self, work, named, scope)
            return result
        expired = current_scope.get()
        if expired or threading.current_thread() is not threading.main_thread():
            self.refuse_if_guarded()
        if expired:
            expired.token.check()  # a tool that has timed out starts nothing new
        return work()

    def validate(self, arguments: Json) -> Json:
        """The function's arguments, or a ValueError that tells the model what is wrong."""
        if given := self.hidden & arguments.keys():
            raise invalid([([min(given)], UNKNOWN)])
        return self._validate(arguments)

    @property
    def needs_deps(self) -> bool:
        """Whether its RunContext names a type of `deps` that cannot be None."""
        unions = (
            get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind] for kind in self.contexts.values()
        )
        return any(all(each not in (Any, object, None, type(None)) for each in union) for union in unions)

    def without_context(self, arguments: Json) -> Json:
        return {name: value for name, value in arguments.items() if name not in self.contexts}

    def refuse_if_guarded(self) -> None:
        if self.permission != "auto":
            raise Denied(
                f"{self.name} needs approval, and this thread or task is not inside a running tool call. A tool hands "
                "work to a thread with contextvars.copy_context().run, and waits for it. To call the function without "
                f"approval, use {self.name}.function(...)"
            )

    def link(self, arguments: Json) -> Link:
        # As text, because a tool may change a list in place before it passes it on.
        values = self.without_context(self.defaults | arguments)
        with contextlib.suppress(TypeError, ValueError):
            return Link(self.name, self.id, json.dumps(values, sort_keys=True, default=repr))
        return Link(self.name, self.id, uuid.uuid4().hex)  # they cannot be compared, so only the depth limit applies

    @functools.cached_property
    def defaults(self) -> Json:
        parameters = open_parameters(self.function).values()
        return {each.name: each.default for each in parameters if each.default is not each.empty}

    def shown(self, arguments: Json, values: Json) -> Json:
        """What a person approves. A hand-written schema does not know the function's defaults, so they are added."""
        declared = self.parameters.get("properties", {})
        defaults = {name: value for name, value in self.defaults.items() if name in declared}
        return as_shown(defaults | values, arguments)

    def _state_for_another_process(self) -> Json:
        return vars(self) | {"checker": None, "_validate": None}  # only a model's calls are validated

    def __repr__(self) -> str:
        return f"Tool({self.name!r}, permission={self.permission!r})"


@overload
def tool(function: Callable[P, R], /, **options: Unpack[Options]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[Options]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a Tool from a function's name, type hints and docstring."""
    if function is None:
        return lambda function: tool(function, **options)
    name = getattr(function, "__name__", None) or getattr(without_partials(function)[0], "__name__", None)
    if name is None:
        raise TypeError(f"@tool takes a named function, and options by keyword, but got {function!r}")
    try:
        description, parameters, validate = from_function(function)
    except (TypeError, NameError, RuntimeError) as error:  # pydantic's schema errors are among these
        raise TypeError(f"{name} cannot be a tool: {error}") from error
    schema = {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
    return Tool(schema, function, validate, options)


def by_name(tools: Iterable[Tool], may_be_empty: bool) -> dict[str, Tool]:
    if callable(tools):
        raise TypeError("tools must be a list: write tools=[your_tool]")
    named: dict[str, Tool] = {}
    for tool in tools or ():
        if not isinstance(tool, Tool):
            raise TypeError(f"{tool!r} is not a Tool. Decorate it with @tool, or use Tool.from_schema(schema, fn).")
        if tool.name in named:
            raise ValueError(f"Two tools are named {tool.name!r}, and the model tells tools apart by name alone.")
        named[tool.name] = tool
    if not named and not may_be_empty:
        raise ValueError(
            "The tool list is empty, so the model would be offered no tools and could call none. "
            "If the list is filled later, create the agent after that."
        )
    return named
