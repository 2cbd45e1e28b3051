"""What a saved result must have been measured with, to stand in for a new one."""

import functools
import hashlib
import inspect
import json
import os
import types
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import openai

from agentlab import Tool
from agentlab.evaluation.tasks import Task
from agentlab.local import model as local_model
from agentlab.local import serving
from agentlab.testing import offline
from agentlab.toolbox import standard_tools
from agentlab.wire import errors

# For a client whose transport adds request options: what those are.
ADDED_OPTIONS: WeakKeyDictionary[openai.OpenAI, dict[str, Any]] = WeakKeyDictionary()
DEPTH = 6  # how far a function or an object is followed into what it uses


def allow(request: object) -> bool:
    """Stands for the default approver in a key. attempt.py has the approver itself."""
    return True


def keys(
    make_tools: object, tools: list[Tool], client: openai.OpenAI, model: str, options: dict[str, Any]
) -> Callable[[Task], str]:
    """A task's key under this setting. A default has no part in one, so that every release gives it the same key."""
    address, _, local_name = os.environ.get(serving.NAME, "").partition(" ")
    server = local_name if address == errors.address(client) else errors.address(client)
    if client.default_headers.get(offline.ONLY) == "local":
        server = f"local {local_model.FILE_NAME}"
    options = ADDED_OPTIONS.get(client, {}) | options
    options["api"] = options.get("api") or "chat"
    if options["api"] == "chat":
        del options["api"]
    if make_tools is not standard_tools:
        options["tools"] = [make_tools, [(tool.permission, tool.options, _code(tool.function)) for tool in tools]]
    setting = [model, server, [tool.schema for tool in tools], _described(options, DEPTH)]

    def key(task: Task) -> str:
        own = [_described([task.setup, task.check], DEPTH)] if task.setup or task.check else []
        text = json.dumps([task.id, task.question, setting, *own], sort_keys=True)
        return hashlib.sha256(text.encode("utf-8")).hexdigest()[:16]

    return key


def _described(value: Any, depth: int) -> Any:
    """As JSON that is the same in another process. Code counts by what it does and by the values that it uses."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): _described(item, depth - 1) for key, item in value.items()} if depth > -20 else None
    if isinstance(value, list | tuple | set | frozenset):
        items = [_described(item, depth - 1) for item in value] if depth > -20 else []
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    if value is allow or depth <= 0:
        return type(value).__name__
    if isinstance(value, Tool | functools.partial | types.MethodType):
        parts = ("function", "permission", "func", "args", "keywords", "__func__", "__self__")
        return [_described(getattr(value, name, None), depth - 1) for name in parts]
    if isinstance(value, types.FunctionType):
        used = inspect.getclosurevars(value)
        return [_code(value), _described([value.__defaults__, used.nonlocals, used.globals], depth - 1)]
    if isinstance(value, types.ModuleType | types.BuiltinFunctionType):
        return value.__name__
    kind = value if isinstance(value, type) else type(value)
    methods = {name: _code(each) for name, each in vars(kind).items() if isinstance(each, types.FunctionType)}
    state = getattr(value, "model_fields" if kind is value else "__dict__", {})
    plain = str(value) if isinstance(value, os.PathLike) else None
    return [kind.__name__, methods, plain, _described(dict(state), depth - 1)]


def _code(function: Any) -> Any:
    code = function if isinstance(function, types.CodeType) else getattr(function, "__code__", None)
    if code is None:
        return None
    constants = [_code(each) or _described(each, 1) for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]
