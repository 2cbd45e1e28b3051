"""A call's arguments arrive as a string that ought to hold one JSON object. This reads it, and never guesses."""

import json
import math
import re
from collections import Counter
from decimal import Decimal
from typing import Any

from agentlab.text import shorten

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 64


class Rounded(float):
    """A number that was written with more digits than a float holds."""


def number(text: str) -> float:
    value = float(text)
    exact = not math.isfinite(value) or (
        Decimal(text) == Decimal(repr(value)) if value else not re.match(r"[-0.]*[1-9]", text)
    )
    return value if exact else Rounded(value)


def decode(text: str) -> dict[str, Any]:
    """The arguments as a dict, or a ValueError that tells the model what is wrong with them."""
    if not isinstance(value := decode_value(text), dict):
        raise ValueError(f"they must be a JSON object, not {shorten(text, 200)}")
    return value


def decode_value(text: str) -> Any:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the JSON is longer than {MAX_CHARACTERS:,} characters")
    try:
        value = json.loads(text, object_pairs_hook=without_repeats, parse_float=number)
        too_deep = _depth(value) > MAX_DEPTH
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not valid JSON ({error}): {shorten(text, 200)}") from None
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"the JSON is nested more than {MAX_DEPTH} levels deep")
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode("utf-8")
    except ValueError:
        raise ValueError("the JSON holds NaN, an infinite number or half of a Unicode character") from None
    return value


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        spellings = {(key, json.dumps(item, sort_keys=True)) for key, item in pairs}
        key, times = Counter(key for key, _ in spellings).most_common(1)[0]
        if times > 1:
            raise ValueError(f"{shorten(key, 80)!r} is given twice, with different values")
    return value


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
