"""What your program gives a tool, and the model can neither see nor set: a RunContext, and what a partial has bound."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from types import UnionType
from typing import Annotated, Any, Generic, Union, get_args, get_origin

from typing_extensions import TypeVar

from agentlab.tools.signature import hint_of

Deps = TypeVar("Deps", default=Any, covariant=True)


@dataclass(frozen=True)
class RunContext(Generic[Deps]):
    """A tool's parameter of this type is filled in by the agent, and is not in the tool's schema."""

    deps: Deps = field(repr=False)  # as given to `run`
    call_id: str = ""  # unique across runs, and the same after a resume


def context_parameters(function: Callable[..., Any]) -> dict[str, Any]:
    """The parameters that take a RunContext, each with the type of its `deps`."""
    found = {}
    for name, parameter in open_parameters(function).items():
        with contextlib.suppress(NameError):  # a hand-written schema needs no hints that can be evaluated
            hint = hint_of(parameter, without_partials(function)[0])
            for context in _contexts_in(hint):
                found[name] = next(iter(get_args(context)), Any)
    return found


def _contexts_in(hint: Any) -> list[Any]:
    if RunContext in (hint, get_origin(hint)):
        return [hint]
    inside = [context for each in get_args(hint) for context in _contexts_in(each)]
    if inside and get_origin(hint) not in (Annotated, Union, UnionType):
        raise TypeError("a RunContext must be a parameter of its own, so that the model cannot fill it in")
    return inside


def without_partials(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """The function inside any partials, and the names of the parameters that they have bound."""
    partial = inspect.unwrap(function, stop=lambda each: isinstance(each, functools.partial))
    if not isinstance(partial, functools.partial):
        return function, set()
    inner, bound = without_partials(partial.func)
    return inner, {*bound, *list(open_parameters(partial.func))[: len(partial.args)], *partial.keywords}


def open_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    inner, bound = without_partials(function)
    try:
        return {name: each for name, each in inspect.signature(inner).parameters.items() if name not in bound}
    except ValueError:  # some built-in functions have no signature
        return {}
