"""When two requests mean the same, and where they first differ if they do not."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from agentlab.text import Json, shorten, visible

CHAT, RESPONSES, EMBEDDINGS = "/v1/chat/completions", "/v1/responses", "/v1/embeddings"
Meaning = dict[str, str]  # a path such as messages[0].content -> the value there, as JSON


def meaning(body: Json, path: str = CHAT) -> Meaning:
    """The request without its accidents: key order, nulls, the spelling of call ids and the model's name."""
    if path == RESPONSES and isinstance(body.get("input"), list):
        numbers: dict[str, int] = {}
        items = [
            item | {"call_id": numbers.setdefault(item["call_id"], len(numbers))} if "call_id" in item else item
            for item in body["input"]
        ]
        body = body | {"input": items}
    if path != CHAT:
        return dict(_leaves("", body | {"model": None, "stream": body.get("stream") or None})) | {"its URL": path}
    ids: dict[str, int] = {}
    messages = [_message(message, ids) for message in body["messages"]]
    rest = {key: body[key] for key in sorted(body) if key not in ("model", "messages", "tools")}
    rest["stream"] = rest.get("stream") or None
    return dict(_leaves("", {"messages": messages})) | dict(_leaves("", {"tools": body.get("tools")} | rest))


def _message(message: Json, ids: dict[str, int]) -> Json:
    plain = {key: value for key, value in message.items() if value not in ("", [])}
    if plain.get("tool_call_id"):
        plain["tool_call_id"] = ids.get(message["tool_call_id"])
    if plain.get("tool_calls"):
        # A result can only answer the latest reply, so a call's place in that reply says all that its id does.
        ids.clear()
        ids.update({call["id"]: place for place, call in enumerate(message["tool_calls"])})
        plain["tool_calls"] = [{**call, "id": None, "function": _function(call)} for call in message["tool_calls"]]
    return plain


def _function(call: Json) -> Json:
    text = call["function"]["arguments"]
    with contextlib.suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False)
    return {**call["function"], "arguments": text}


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _leaves(f"{path}.{key}" if path else key, value[key])
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(f"{path}[{index}]", item)
    elif value is not None:
        whole = isinstance(value, float) and value.is_integer()  # temperature=0 and 0.0 are one request
        yield path, json.dumps(int(value) if whole else value, ensure_ascii=False)


@dataclass(frozen=True)
class Difference:
    path: str
    sent: str
    recorded: str

    def __str__(self) -> str:
        start = max(0, len(os.path.commonprefix([self.sent, self.recorded])) - 40)
        return (
            f"It first differs from the nearest recording at {self.path}:\n"
            f"  sent:      {_window(self.sent, start)}\n"
            f"  recorded:  {_window(self.recorded, start)}"
        )


def first_difference(sent: Meaning, recorded: Iterable[Meaning]) -> Difference | None:
    """How `sent` departs from the most similar of the recorded requests."""
    nearest = min(recorded, key=lambda other: _distance(sent, other), default=None)
    if nearest is None:
        return None
    path = next(path for path in sent | nearest if sent.get(path) != nearest.get(path))
    shown = visible(shorten(path, 120)).replace("\n", "\\n")
    return Difference(shown, sent.get(path, "(nothing)"), nearest.get(path, "(nothing)"))


def _distance(one: Meaning, other: Meaning) -> float:
    """Each value that differs counts for up to 1, and for less the longer the two agree."""
    pairs = ((one.get(path, ""), other.get(path, "")) for path in one | other)
    return sum(1 - len(os.path.commonprefix(pair)) / max(map(len, pair)) for pair in pairs if pair[0] != pair[1])


def _window(text: str, start: int) -> str:
    return "..." * (start > 0) + visible(text[start : start + 120]) + "..." * (len(text) > start + 120)
