"""Three readers for the three shapes that a written call takes: JSON, a Python call, and a name with its arguments.

Each starts at a position and returns what it read with the position after it, or raises Unreadable.
"""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

from agentlab.recovery import formats
from agentlab.repair import literals
from agentlab.repair.literals import Unreadable, end_of, skip_space
from agentlab.text import Json

GLUE = re.compile(f"(?:{'|'.join(formats.GLUE)})*+")
PYTHON_CALL = re.compile(r"\s*(?P<print>print\(\s*)?(?P<name>[\w.-]{1,100}+)\(\s*")
KEYWORD = re.compile(r"([\w-]+)\s*=")
FENCE_END = re.compile(r"\s*```")
COMMA = re.compile(r"\s*,\s*")
CALL_CLOSER = re.compile(formats.CALL_CLOSER, re.I)
CALL_ENDS = formats.any_of(formats.CALL_CLOSER, *formats.OPENERS, *formats.HEADS[:2], r"<\|\w{1,30}\|>\s*\Z")
TAGS = [
    (tags, re.compile(tags.opener), re.compile(rf"{tags.closer}(?=\s*+(?:\Z|{following.pattern}))"))
    for tags in formats.ARGUMENT_TAGS
    for following in [formats.any_of(tags.opener, CALL_ENDS.pattern)]
]
LEFT_OPEN = re.compile(r"\n(?=<parameter=([\w-]+)>|</function>\s*</tool_call>)")


@dataclass(frozen=True)
class Written:
    name: str
    arguments: Any


def calls_in(value: Any, marked: bool) -> list[Written] | None:
    """The calls that a JSON value stands for, or None if it is only data. `marked`: a marker announced a call."""
    if isinstance(value, list):
        parts = [calls_in(item, marked) if isinstance(item, dict) else None for item in value]
        return None if None in parts else [call for part in parts for call in part or ()]
    if not isinstance(value, dict):
        return None
    fields = {key: item for key, item in value.items() if key not in formats.LABEL_KEYS}
    for key in formats.ENVELOPE_KEYS:
        if isinstance(fields.get(key), dict | list) and set(fields) <= {key, "role", "content", "refusal"}:
            return calls_in(fields[key], marked)
    name = next((fields.pop(key) for key in formats.NAME_KEYS if isinstance(fields.get(key), str)), None)
    if name is None:
        return None
    if not any(key in fields for key in formats.ARGUMENT_KEYS):
        beside = {key: item for key, item in value.items() if item is not name and item != "function"}
        return [Written(name, beside)] if marked and "description" not in fields else None
    # With any other key, such as "description" or "result", this is a definition or a log.
    arguments, *others = fields.values()
    return None if others or _is_schema(arguments) else [Written(name, arguments)]


def _is_schema(value: Any) -> bool:
    properties = value.get("properties") if isinstance(value, dict) and value.get("type") == "object" else None
    return isinstance(properties, dict) and all(isinstance(p, dict) and "value" not in p for p in properties.values())


def python_calls(text: str, at: int) -> tuple[list[Written], int]:
    """f(a=1), or [f(a=1), g()]. Nothing is evaluated: an argument must be a literal."""
    if not text.startswith("[", at):
        call, at = _python_call(text, at)
        return [call], at
    calls, at = [], at + 1
    while not text.startswith("]", skip_space(text, at)):
        call, at = _python_call(text, at)
        calls.append(call)
        at = end_of(COMMA, text, at)
    return calls, skip_space(text, at) + 1


def _python_call(text: str, at: int) -> tuple[Written, int]:
    if not (head := PYTHON_CALL.match(text, at)):
        raise Unreadable("the list of calls is cut off or malformed", at)
    pairs, at = [], head.end()
    while not text.startswith(")", at):
        keyword = KEYWORD.match(text, at)
        value, at = literals.read(text, keyword.end() if keyword else at)
        pairs.append((keyword[1] if keyword else "", value))
        if comma := COMMA.match(text, at):
            at = comma.end()
        elif not text.startswith(")", at := skip_space(text, at)):
            raise Unreadable("a comma or ) is missing", at)
    if len(pairs) > 1 and not all(key for key, _ in pairs):
        raise Unreadable("its arguments have no names", at)
    arguments = literals.as_dict(pairs, at)
    end = skip_space(text, at + 1) + 1 if head["print"] and text.startswith(")", skip_space(text, at + 1)) else at + 1
    return Written(head["name"], arguments.get("", arguments)), end


def arguments_after_name(text: str, at: int, parameters: Json, cut_off: bool) -> tuple[Any, int] | None:
    """The arguments that follow a tool's name, or None if none begin here."""
    start = skip_space(text, at)
    for tags, opener, closer in TAGS:
        if opener.match(text, start):
            return _tagged(text, start, tags, opener, closer, parameters, cut_off)
    if closed := CALL_CLOSER.match(text, start):
        return {}, closed.end()
    start = end_of(GLUE, text, at)
    if not text.startswith("{", start):
        return None
    value, end = literals.read(text, start)
    return value, end_of(FENCE_END, text, end) if "```" in text[at:start] else end


def _tagged(
    text: str,
    at: int,
    tags: formats.Tags,
    opener: re.Pattern[str],
    closer: re.Pattern[str],
    parameters: Json,
    cut_off: bool,
) -> tuple[dict[str, Any], int]:
    pairs: list[tuple[str, Any]] = []
    missing, end = set(parameters), closer.search(text, at)
    while opened := opener.match(text, at):
        key = opened["key"].strip()
        missing.discard(key)
        # A value may hold its own closing tag. `closer` matches only one that the next tag or the end follows.
        if end and end.start() < opened.end():
            end = closer.search(text, opened.end())
        ends = LEFT_OPEN.finditer(text, opened.end(), end.start() if end else len(text)) if tags.own_lines else ()
        if left_open := next((match for match in ends if match[1] is None or match[1] in missing), None):
            value, at = text[opened.end() : left_open.end()], left_open.end()
        elif end:
            value, at = text[opened.end() : end.start()], skip_space(text, end.end())
        else:
            raise Unreadable(f"the value of {key} is cut off", len(text))
        pairs.append((key, _value(value, tags, opened[0], parameters.get(key))))
    # With no closing marker, another argument may have been on its way, unless there is none left to give.
    if not CALL_ENDS.match(text, at) and (cut_off or missing or not parameters):
        raise Unreadable("it stops before its closing tag", len(text))
    return literals.as_dict(pairs, at), at


def _value(raw: str, tags: formats.Tags, opener: str, schema: Any) -> Any:
    if tags.own_lines:
        newline = "\r\n" if raw.startswith("\r\n") else "\n"
        raw = raw.removeprefix(newline).removesuffix(newline)
    if 'string="false"' in opener:  # DSML says which values are JSON. In the other formats the schema decides.
        with contextlib.suppress(Unreadable):
            value, end = literals.read(raw)
            return raw if raw[end:].strip() else value
    return None if raw == "null" and 'string="true"' not in opener and _allows_null(schema) else raw


def _allows_null(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    return "null" in schema.get("type", ()) or any(map(_allows_null, schema.get("anyOf") or schema.get("oneOf") or ()))
