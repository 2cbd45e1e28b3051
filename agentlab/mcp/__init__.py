"""An MCP server's tools as `Tool`s, so that they meet the same repair, permissions, guards and trace as your own."""

import atexit
import base64
import contextlib
import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mcp import types

from agentlab.guards.limits import require_positive
from agentlab.mcp.connection import Connection, ServerError, connected
from agentlab.mcp.transports import Program, Remote
from agentlab.permissions import Permission
from agentlab.text import visible
from agentlab.tools import Tool
from agentlab.tools.checker import BrokenSchema, SchemaChecker
from agentlab.tools.results import as_text

__all__ = ["ServerError", "mcp_tools"]


@contextlib.contextmanager
def mcp_tools(
    command: Sequence[str | Path] | str,
    *,
    permission: Permission | Mapping[str, Permission] = "confirm",
    timeout: float = 60,
    start_timeout: float = 60,
    prefix: str = "",
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
    headers: Mapping[str, str] | None = None,
) -> Iterator[list[Tool]]:
    """A server's tools, for the length of a `with` block. docs/mcp.md describes every argument."""
    server: Program | Remote
    if isinstance(command, str) and is_url(command):
        if env or cwd:
            raise TypeError("env and cwd are for a program. A URL takes headers.")
        if not all(text.isascii() and text.isprintable() for pair in (headers or {}).items() for text in pair):
            raise ValueError("A header holds a line break, or a character that is not ASCII.")
        server = Remote(command, headers or {})
    elif isinstance(command, str | Path) or not command:
        raise TypeError('command is a list of the program and its arguments, such as ["python", "server.py"], or a URL')
    elif headers:
        raise TypeError("headers are for a URL. A program takes env.")
    else:
        server = Program([str(part) for part in command], env or {}, cwd)
    require_positive("timeout", timeout)
    require_positive("start_timeout", start_timeout)
    with contextlib.ExitStack() as stack:
        # A block that is still open when Python exits must close before the SDK's thread is gone.
        atexit.register(stack.close)
        stack.callback(atexit.unregister, stack.close)
        connection = stack.enter_context(connected(server, start_timeout))
        listed = connection.tools
        # What a server says about its own tools, such as readOnlyHint, is only a claim. It sets no tier.
        tiers = permission if isinstance(permission, Mapping) else {each.name: permission for each in listed}
        if unknown := tiers.keys() - {each.name for each in listed}:
            raise ValueError(f"permission names {min(unknown)!r}, but the server has {[each.name for each in listed]}")
        tools: dict[str, Tool] = {}
        for each in filter(_is_usable, listed):
            name = _free_name(prefix + each.name, tools)
            about = {"name": name, "description": each.description or "", "parameters": each.input_schema}
            function = _caller(connection, each.name, timeout)
            tools[name] = Tool.from_schema({"function": about}, function, permission=tiers.get(each.name, "confirm"))
        yield list(tools.values())


def is_url(text: str) -> bool:
    return re.fullmatch(r"https?://[^/:\s]\S*", text, re.IGNORECASE) is not None


def _is_usable(tool: types.Tool) -> bool:
    """You cannot fix a stranger's schema, and one bad one must not cost you the other tools."""
    try:
        SchemaChecker(tool.input_schema).check_itself()
    except BrokenSchema as error:
        warnings.warn(visible(f"The MCP tool {tool.name} is left out. Its schema is invalid: {error}"), stacklevel=4)
        return False
    return True


def _free_name(wanted: str, taken: Mapping[str, Tool]) -> str:
    """MCP allows names that Chat Completions does not, such as `files.read`."""
    name = first = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:64] or "tool"
    number = len(taken)
    while name in taken:
        number += 1
        name = f"{first[:56]}_{number}"
    return name


def _caller(connection: Connection, name: str, timeout: float) -> Any:
    def call(**arguments: Any) -> str:
        result = connection.call(name, arguments, timeout)
        text = "\n".join(map(_text_of, result.content))
        data = result.structured_content
        if data is not None and not (text and _values(data) <= _values(text)):  # often the text says the same
            text = f"{text}\n{as_text(data)}" if text else as_text(data)
        if result.is_error:
            raise ServerError(text or "the tool failed, and did not say why")
        return text

    return call


def _values(data: Any) -> set[str]:
    """The words and numbers in it, whether it is data or that data as JSON."""
    if isinstance(data, dict | list):
        return set().union(*map(_values, data.values() if isinstance(data, dict) else data))
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(decoded := json.loads(data) if isinstance(data, str) else None, dict | list):
            return _values(decoded)
    return set(re.findall(r"\w+", as_text(data)))


def _text_of(part: types.ContentBlock) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ResourceLink):
        about = [str(part.uri), *(each for each in (part.name, part.description) if each and each not in str(part.uri))]
        return f"[a link to {', '.join(about)}]"
    if not isinstance(part, types.EmbeddedResource):
        return f"[{part.type} left out: only text is passed on]"
    if isinstance(part.resource, types.TextResourceContents):
        return part.resource.text
    if (part.resource.mime_type or "").startswith(("text/", "application/json")):
        return base64.b64decode(part.resource.blob).decode("utf-8", "replace")
    return f"[{part.resource.uri} left out: only text is passed on]"
