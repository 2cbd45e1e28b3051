"""Find a call's arguments in text that is not one JSON object, or inside a wrapper that the tool does not expect."""

import contextlib
import re
from typing import Any

from agentlab.events import Repair
from agentlab.repair import literals, names
from agentlab.repair.values import equal
from agentlab.text import Json, as_json
from agentlab.tools import Tool

MAX_REPEATS = MAX_BARE = 1_000
WRAPPERS = {"arguments", "args", "parameters", "params", "input", "kwargs", "properties", "function"}
FENCE = re.compile(r"```(?:\w*[ \t]*\r?\n|json)?(.*?)(?:```)?", re.S)
# Words alone may be a remark, in any language. A path, an address or a formula is not.
VALUE = re.compile(
    r"[^\s=]*\w\.[A-Za-z]\w{0,4}|(?a:[\w.~-]{4,}(?:[/\\][\w.-]+)+)|(?=.*\d)(?:[\d\s.+*/^%()-]|[a-z]++\d*+\()++"
)
BETWEEN_REPEATS = re.compile(r"(?:[\s,}]|<\|\w{1,30}\|>|</tool_call>)*+")


def read(text: str, tool: Tool, cut_off: bool, layers: int = 0) -> Json:
    """The arguments in text that is not one JSON object."""
    plain = text.strip()
    if fenced := FENCE.fullmatch(plain):
        whole = len(plain) > 6 and plain.endswith("```")
        return read(fenced[1], tool, cut_off or not whole, layers + 1) if layers < 4 else _refuse()
    if plain in ("", "null", "None", "undefined") or (plain == "[]" and not tool.parameters.get("properties")):
        return _refuse() if cut_off else {}
    if plain[0] not in "{[\"'":
        return _refuse() if cut_off else _bare(plain, tool, quoted=layers > 0)
    values: list[Any] = []
    at = 0
    while at < len(plain):  # some servers send the object again with every chunk
        if len(values) == MAX_REPEATS:
            return _refuse()
        value, at = literals.read(plain, at)
        values.append(value)
        at = literals.end_of(BETWEEN_REPEATS, plain, at)
    value, *repeats = [value for value in values if value != {}] or [{}]
    if not all(equal(value, repeat) for repeat in repeats):
        return _refuse()
    if isinstance(value, str) and layers < 4:  # encoded twice, or a bare string
        return read(value, tool, False, layers + 1)
    return value if isinstance(value, dict) else _bare(value, tool)


def _bare(value: Any, tool: Tool, quoted: bool = False) -> Json:
    parameters = list(tool.parameters.get("properties", {}))
    if isinstance(value, str):
        one_quoted_word = quoted and value.isascii() and value.isalnum()
        if len(value) > MAX_BARE or not (one_quoted_word or VALUE.fullmatch(value)):
            return _refuse()
    return {parameters[0]: value} if len(parameters) == 1 else _refuse()


def unwrapped(given: Json, tool: Tool, repairs: list[Repair]) -> Json:
    declared = tool.parameters.get("properties", {})
    wrappers = [key for key in given if key not in declared and (key.lower() in WRAPPERS or key == tool.name)]
    if len(wrappers) != 1:
        return given
    wrapped = given[wrappers[0]]
    inner: Json = wrapped if isinstance(wrapped, dict) else read(as_json(wrapped), tool, False)
    beside = {key: value for key, value in given.items() if key != wrappers[0] and not _is_label(key, value, tool)}
    if any(not equal(inner[key], value) for key, value in beside.items() if key in inner):
        return _refuse()
    repairs.append(Repair("unwrapped", as_json(given), as_json(beside | inner)))
    with contextlib.suppress(ValueError):
        tool.validate(beside | inner)
        return beside | inner
    return unwrapped(beside | inner, tool, repairs) if len(repairs) < 10 else _refuse()


def _is_label(key: str, value: Any, tool: Tool) -> bool:
    """Whether this key only repeats the call's envelope or the tool's own schema."""
    if key in ("name", "tool"):
        return isinstance(value, str) and names.tool_named(value, [tool.name]) is not None
    schema = {"required": [], "additionalProperties": False} | tool.parameters
    return (key, value) == ("type", "function") or (key in schema and value == schema[key])


def _refuse() -> Json:
    raise ValueError("there is no safe repair")
