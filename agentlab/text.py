"""Text from a model, a tool or a user may hold anything. These keep it harmless on its way out."""

import json
import unicodedata
from typing import Any

Json = dict[str, Any]

# Unicode calls these letters, symbols or marks, but they draw nothing.
_BLANK = {*"\u034f\u115f\u1160\u2800\u3164\uffa0", *map(chr, range(0xE0100, 0xE01F0))}


def visible(text: str) -> str:
    """Spell out the characters that could move a cursor, reorder a line or hide. Newlines and tabs stay."""
    return "".join(ascii(char)[1:-1] if _hides(char) else char for char in text)


def _hides(char: str) -> bool:
    return char not in "\n\t" and (char in _BLANK or unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp"))


def sendable(text: str) -> str:
    """Spell out lone surrogates. A Python string can hold them, but a UTF-8 request cannot."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text) - limit:,} more characters)"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
