"""Read a value as models write it: JSON, a Python literal, or a mixture of the two.

Libraries that repair JSON also finish input that was cut off, which turns half a file into a whole one.
This reader accepts other spellings of a complete value, and nothing else.
"""

import json
import re
from typing import Any

from agentlab.wire.arguments import MAX_DEPTH, Rounded, number, without_repeats

SPACE = re.compile(r"\s*")
TOKEN = re.compile(
    r"""\s*(?:(?P<number>-?(?:0|[1-9][0-9]*)(?P<fraction>(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?))(?![\w.])"""
    r"""|(?P<quote>r?(?:\"\"\"|'''|"|')|<\|"\|>|<escape>)|(?P<open>[{\[(])|(?P<word>[^\W\d][\w-]*))"""
)
AFTER_ITEM = re.compile(r"\s*(,?)\s*")
COLON = re.compile(r"\s*:")
ESCAPE = re.compile(r"\\(u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u[\da-fA-F]{4}|x[\da-fA-F]{2}|U00[\da-fA-F]{6}|.)", re.S)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", "/": "/", '"': '"', "'": "'"}
WORDS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
CLOSERS = {"{": "}", "[": "]", "(": ")"}


class Unreadable(ValueError):
    """There is no complete value here. `at` is how far the reader got."""

    def __init__(self, reason: str, at: int) -> None:
        super().__init__(reason)
        self.at = at


def skip_space(text: str, at: int) -> int:
    return end_of(SPACE, text, at)


def end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    """The position after `pattern` if it matches at `at`, and otherwise `at`."""
    match = pattern.match(text, at)
    return match.end() if match else at


def read(text: str, at: int = 0, depth: int = 1) -> tuple[Any, int]:
    """The value that starts at `at`, and the position after it."""
    token = TOKEN.match(text, at)
    if token is None or (token["word"] and token["word"] not in WORDS):
        raise Unreadable("a value is cut off or malformed", at)
    if token["number"]:
        if len(token["number"]) > 4000:
            raise Unreadable("a number has too many digits", token.end())
        value = number(token["number"]) if token["fraction"] else int(token["number"])
        return token["number"] if isinstance(value, Rounded) else value, token.end()  # as text it loses no digit
    if token["quote"]:
        return _string(text, token.end(), token["quote"])
    if token["word"]:
        return WORDS[token["word"]], token.end()
    if depth > MAX_DEPTH + 3:  # the envelope around a call's arguments takes up to three levels
        raise Unreadable(f"it is nested more than {MAX_DEPTH} levels deep", len(text))
    return _container(text, token.end(), token["open"], depth)


def _container(text: str, at: int, opener: str, depth: int) -> tuple[Any, int]:
    items: list[Any] = []
    at, comma = skip_space(text, at), True
    while not text.startswith(CLOSERS[opener], at):
        if not comma:
            raise Unreadable(f"a comma or {CLOSERS[opener]} is missing", at)
        item, at = _pair(text, at, depth) if opener == "{" else read(text, at, depth + 1)
        items.append(item)
        gap = AFTER_ITEM.match(text, at)
        assert gap  # it can match nothing at all
        at, comma = gap.end(), bool(gap[1])
    if opener == "{":
        return as_dict(items, at), at + 1
    return items[0] if opener == "(" and len(items) == 1 and not comma else items, at + 1


def as_dict(pairs: list[tuple[str, Any]], at: int) -> dict[str, Any]:
    try:
        return without_repeats(pairs)
    except ValueError as error:
        raise Unreadable(str(error), at) from None


def _pair(text: str, at: int, depth: int) -> tuple[tuple[str, Any], int]:
    token = TOKEN.match(text, at)
    if token is None or not (token["quote"] or token["word"]):
        raise Unreadable("a key is cut off or malformed", at)
    key, at = _string(text, token.end(), token["quote"]) if token["quote"] else (token["word"], token.end())
    if not (colon := COLON.match(text, at)):
        raise Unreadable("a colon is missing", at)
    value, at = read(text, colon.end(), depth + 1)
    return (key, value), at


def _string(text: str, at: int, opener: str) -> tuple[str, int]:
    quote = opener.removeprefix("r")
    raw = quote.startswith("<")  # Gemma's own quotation marks, inside which nothing is escaped
    end = text.find(quote, at)
    while end != -1 and not raw and _is_escaped(text, end):
        end = text.find(quote, end + 1)
    if end == -1:
        raise Unreadable("a string is cut off", len(text))
    body = text[at:end]
    return body if raw or opener != quote or "\\" not in body else _unescaped(body, end), end + len(quote)


def _is_escaped(text: str, at: int) -> bool:
    start = at
    while text[start - 1] == "\\":
        start -= 1
    return (at - start) % 2 == 1


def _unescaped(body: str, at: int) -> str:
    known = {len(code) > 1 or code in ESCAPES for code in set(ESCAPE.findall(body))}
    if known == {False}:  # "\d+": these backslashes can only mean themselves
        return body
    try:
        if known == {True}:
            return ESCAPE.sub(lambda match: _character(match[1]), body)
    except ValueError:
        pass
    raise Unreadable("a string's backslashes are ambiguous", at)  # in "C:\new\dir", is \n a newline?


def _character(code: str) -> str:
    if code in ESCAPES:
        return ESCAPES[code]
    return str(json.loads(f'"\\{code}"')) if code[0] == "u" else chr(int(code[1:], 16))
