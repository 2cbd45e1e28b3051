"""Join the chunks of a streamed reply into the completion that a plain request would have returned."""

import itertools
from collections.abc import Iterator
from typing import Any

from agentlab.text import Json, shorten
from agentlab.wire.errors import BadReply
from agentlab.wire.messages import is_text, text_of
from agentlab.wire.stream_calls import StreamedCalls

DONE = "[DONE]"
SHOWN = {"content": "text", "refusal": "text", "reasoning_content": "reasoning", "reasoning": "reasoning"}
PROSE = {*SHOWN, "text", "summary", "thinking", "reasoning_text"}  # fields that arrive in pieces, even equal ones


def pieces(chunk: Json, commentary: set[object]) -> Iterator[tuple[str, str]]:
    """What this chunk has to show. A server may send the same reasoning under two names."""
    for choice in (chunk.get("choices") or [])[:1]:
        delta = choice.get("delta") or {}
        yield from {kind: text_of(delta[key]) for key, kind in SHOWN.items() if delta.get(key)}.items()


def is_last(chunk: Json) -> bool:
    return bool(chunk.get("error")) or chunk.get("object") == "error"


def assemble(chunks: list[Any]) -> Json:
    deltas: list[Json] = []
    contents: list[Json] = []
    calls, whole = StreamedCalls(), False
    finish_reason = usage = model = None
    for chunk in chunks:
        if chunk == DONE:
            whole = bool(deltas)
            break
        if is_last(chunk):
            raise BadReply(f"it broke off its reply: {shorten(str(chunk), 300)}")
        usage, model = chunk.get("usage") or usage, chunk.get("model") or model
        for choice in (chunk.get("choices") or [])[:1]:
            # A closing `message` after deltas only repeats them.
            delta = dict(choice.get("delta") or (None if deltas else choice.get("message")) or {})
            old_style = delta.pop("function_call", None)
            parts = delta.pop("tool_calls", None) or ([{"function": old_style}] if old_style else [])
            for part in parts:
                calls.add(part)
            content = delta.pop("content", None) or []
            contents += content if isinstance(content, list) else [{"type": "text", "text": str(content)}]
            deltas.append(delta)
            finish_reason = choice.get("finish_reason") or finish_reason
            whole = bool(choice.get("finish_reason")) or (whole and not parts and not content)
    if not whole:
        raise BadReply("its stream ended before the reply was complete")
    message = _merged("", deltas) | {"tool_calls": [_merged("", call.fields) | call.whole() for call in calls.kept()]}
    message["content"] = _merged_parts(contents)
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage, "model": model}


def _merged(key: str, values: list[Any]) -> Any:
    """One field from its pieces, whether or not we know it: a vendor's fields must go back as they came."""
    values = [value for value in values if value is not None]
    if not values:
        return None
    if all(isinstance(value, dict) for value in values):
        keys = dict.fromkeys(key for value in values for key in value)
        return {key: _merged(key, [value.get(key) for value in values]) for key in keys}
    if all(isinstance(value, list) for value in values):
        items = [item for value in values for item in value]
        return _merged_parts(items) if key == "thinking" else _merged_items(items)
    if all(isinstance(value, str) for value in values):
        repeated = key not in PROSE and len(set(values) - {""}) == 1
        # Two halves of one character may arrive in two chunks.
        return (
            max(values) if repeated else "".join(values).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
    return values[-1]


def _merged_parts(parts: list[Json]) -> list[Json]:
    """Neighbours of one type are pieces of one part, such as the text or the thinking before it."""
    runs = itertools.groupby(parts, lambda part: is_text(part) or part.get("type"))
    return [_merged("", list(run)) for _, run in runs]


def _merged_items(items: list[Any]) -> list[Any]:
    """Items that have the same index and type are pieces of one, as in `reasoning_details`."""
    groups: dict[str, list[Any]] = {}
    for place, item in enumerate(items):
        in_pieces = isinstance(item, dict) and "index" in item and "data" not in item
        groups.setdefault(f"{item['index']} {item.get('type')}" if in_pieces else str(place), []).append(item)
    return [group[0] if len(group) == 1 else _merged("", group) for group in groups.values()]
