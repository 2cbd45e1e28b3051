"""A call's arguments as a person is shown them: JSON that holds all that the function will get, defaults included."""

from typing import Any

import pydantic
from pydantic_core import to_jsonable_python

from agentlab.text import Json

_DEFAULT = object()  # the model did not give this value


def as_shown(values: Json, arguments: Json) -> Json:
    """`values` is what validation has made of `arguments`."""
    return dict(_shown(pydantic.TypeAdapter(Any).dump_python(values, by_alias=True, warnings=False), arguments))


def _shown(value: Any, given: Any) -> Any:
    if isinstance(value, dict) and all(type(key) is str for key in value):
        written = given if isinstance(given, dict) else {}
        return written | {key: _shown(item, written.get(key, _DEFAULT)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = given if isinstance(given, list) and len(given) == len(value) else [_DEFAULT] * len(value)
        return list(map(_shown, value, items))
    if given is not _DEFAULT and type(value) not in (str, int, float, bool):
        return given  # a date, a Decimal or the like, as the model wrote it
    value = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    return to_jsonable_python(value, fallback=lambda each: f"<{type(each).__name__}>", bytes_mode="base64")
