"""Turn whatever a tool function returned into the text that the model will read."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import pydantic_core


class Refused(Exception):
    """A call cannot run as the model wrote it. The message is for the model."""


def to_the_end(work: Callable[[], Any]) -> Callable[[], Any]:
    """A generator has not done its work yet. This makes that work, and any exception from it, a part of the call."""
    return functools.partial(_awaited if inspect.iscoroutinefunction(work) else _called, work)


def _called(work: Callable[[], Any]) -> Any:
    result = work()
    if inspect.isawaitable(result):
        return _awaited(lambda: result)
    return list(result) if inspect.isgenerator(result) else result


async def _awaited(work: Callable[[], Any]) -> Any:
    result = await work()
    return list(result) if inspect.isgenerator(result) else result


def capped(text: str, limit: int | None, length: int = 0) -> str:
    """Keep the beginning and the end, since a log's last lines are often the ones that matter."""
    if limit is None or len(text) <= limit:
        return text
    tail, length = limit // 4, max(length, len(text))
    cut = f"{length - limit:,} of this result's {length:,} characters were cut here"
    return f"{text[: limit - tail]}\n[{cut}. Ask for a smaller part to see them.]\n{text[len(text) - tail :]}"


def capped_again(text: str, limit: int) -> str:
    """For a result that may already be capped, so that the new note still gives its first length."""
    note = re.search(r"this result's (\d[\d,]{0,19}) characters were cut here", text)
    return capped(text, limit, int(note[1].replace(",", "")) if note else 0)


def as_text(result: Any) -> str:
    if isinstance(result, str):
        return result
    try:
        return pydantic_core.to_json(result, fallback=_plain).decode("utf-8")
    except pydantic_core.PydanticSerializationError:  # the tool has done its work, so this must not read as a failure
        return repr(result)


def _plain(value: Any) -> Any:
    for method in ("to_dict", "tolist"):  # pandas and NumPy, whose str() leaves out rows
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)
