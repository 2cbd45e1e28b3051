"""Turn whatever a tool function returned into the text that the model will read, with nothing lost on the way."""

import dataclasses
import functools
import inspect
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import pydantic_core

from agentlab.cancel import current_token
from agentlab.errors import ToolError

MAX_ITEMS = 1_000_000  # from one generator
SMALLER_PART = "Ask for a smaller part to see them."
Finish = Callable[[Any], Any]


def to_the_end(work: Callable[[], Any], finish: Finish) -> Callable[[], Any]:
    """A generator or a `map` has not done its work yet. This makes that work a part of the call, under its guards."""
    return functools.partial(_awaited if inspect.iscoroutinefunction(work) else _called, work, finish)


def _called(work: Callable[[], Any], finish: Finish) -> Any:
    result = work()
    is_async = inspect.isawaitable(result) or isinstance(result, AsyncIterator)
    return _awaited(lambda: result, finish) if is_async else finish(result)


async def _awaited(work: Callable[[], Any], finish: Finish) -> Any:
    result = work()
    while inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterator):
        items: list[Any] = []
        async for item in result:
            _take(item, items)
        result = items
    return finish(result)


def drained(value: Any) -> Any:
    if not isinstance(value, Iterator):
        return value
    items: list[Any] = []
    try:
        for item in value:
            _take(item, items)
    finally:
        if inspect.isgenerator(value):
            value.close()
    return items


def _take(item: Any, items: list[Any]) -> None:
    if token := current_token.get():
        token.check()
    if len(items) == MAX_ITEMS:
        raise ToolError(f"the result has more than {MAX_ITEMS:,} items")
    items.append(item)


def capped(text: str, limit: int | None, advice: str = SMALLER_PART, length: int = 0) -> str:
    """Keep the beginning and the end, since a log's last lines are often the ones that matter."""
    if limit is None or len(text) <= limit:
        return text
    tail, length = limit // 4, max(length, len(text))
    cut = f"{length - limit:,} of this result's {length:,} characters were cut here"
    return f"{text[: limit - tail]}\n[{cut}. {advice}]\n{text[len(text) - tail :]}"


def capped_again(text: str, limit: int) -> str:
    """For a result that may already be capped, so that the new note still gives its first length and its advice."""
    note = re.search(r"this result's (\d[\d,]{0,19}) characters were cut here\. (.{1,300})\]\n", text)
    return capped(text, limit, note[2], int(note[1].replace(",", ""))) if note else capped(text, limit)


def as_text(result: Any) -> str:
    if isinstance(result, str):
        return result
    try:
        result = _plain(result)
        return pydantic_core.to_json(result, fallback=_unknown).decode("utf-8")
    except (pydantic_core.PydanticSerializationError, RecursionError):  # the work is done, so this is no failure
        return repr(result)


def _plain(value: Any) -> Any:
    """As lists and dicts, at every depth. The str() of a table or an array leaves out rows."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value).__name__ in ("NaTType", "NAType"):  # pandas' missing values
        return None
    if inspect.isawaitable(value) or isinstance(value, AsyncIterator):
        raise ToolError(f"the result holds a {type(value).__name__} that was never awaited, so its work is not done")
    if isinstance(value, Mapping):
        return {key if _plain(key) is not None else None: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque | Iterator | KeysView | ValuesView | ItemsView | range):
        return [_plain(item) for item in drained(iter(value))]
    if (
        dataclasses.is_dataclass(value)
        and not hasattr(value, "__pydantic_serializer__")
        and not isinstance(value, type)
    ):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def _unknown(value: Any) -> Any:
    """What pydantic cannot write. A dict by labels would merge those that are repeated."""
    if not all(
        len(set(map(str, axis))) == len(axis) for axis in (value.axes if hasattr(value, "iloc") else ())
    ):  # pandas
        labels = dict(zip(("index", "columns"), value.axes, strict=False))
        return _plain({**labels, "data": value.astype(object).to_numpy()})
    if getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M") and not hasattr(value, "axes"):
        value = value.astype(str)  # NumPy would give times as integers
    for method in ("to_dict", "tolist", "to_list", "to_pylist"):
        if hasattr(value, method):
            return _plain(getattr(value, method)())
    if type(value).__name__ == "Row" and hasattr(value, "keys"):  # sqlite3
        pairs = list(zip(value.keys(), value, strict=True))
        return _plain(dict(pairs) if len(dict(pairs)) == len(pairs) else pairs)
    has_no_text = str(value) == object.__repr__(value)
    return _plain(iter(value)) if has_no_text and hasattr(value, "__iter__") else str(value)
