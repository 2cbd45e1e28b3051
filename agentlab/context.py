"""Lesson 12: choose what to send when the history has outgrown the context limit. The history itself is never changed.

A server reuses its work on a prompt up to the first token that has changed. So we trim seldom and by a lot: when the
limit is reached, all that is older than the last step is cut down to a quarter of the room. To know where the earlier
cuts were, `fit` goes through the history from its start, as if it were growing.
"""

import json
from collections import deque
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from agentlab.text import Json, as_json, count, shorten
from agentlab.tools.results import capped_again
from agentlab.wire.messages import ITEMS

BYTES_PER_TOKEN = 3  # an estimate: there is no tokenizer here. English takes nearer 4, and Chinese about 3.
PICTURE_TOKENS = 1_000  # another estimate. A picture's bytes say little about its cost.
SHORT = 200  # characters that a shortened result or argument keeps at least


@dataclass(frozen=True)
class Request:
    messages: list[Json]
    trimmed: str = ""  # what was done to them


def fit(messages: list[Json], question: Json, besides: object, max_tokens: int | None) -> Request | None:
    """What to send, given what a request holds `besides` it. None if the least that makes sense is too much."""
    if max_tokens is None:
        return Request(messages)
    window = Window(messages, max_tokens * BYTES_PER_TOKEN - len(to_json(besides)))
    asked = max((place for place, each in enumerate(messages) if each == question), default=-1)
    if asked < 0:  # a hook has replaced it
        asked = max((place for place, each in enumerate(messages) if each["role"] == "user"), default=0)
    for exchange in _exchanges(messages, asked):
        window.add(exchange, is_kept=exchange == [asked])
    if not window.make_the_last_fit():
        return None
    trimmed = _what_was_cut(messages, window.sent)
    return Request([window.sent[place] for place in sorted(window.sent)] if trimmed else messages, trimmed)


def _exchanges(messages: list[Json], question: int) -> list[list[int]]:
    """Places that stay or go together, so that no result loses its call.

    Before the question, an exchange is a user's message and all that answered it. After it, an exchange is a step.
    """
    groups: list[list[int]] = []
    for place, message in enumerate(messages):
        if message["role"] not in ("system", "developer"):
            starts = message["role"] == ("user" if place <= question else "assistant")
            if starts or not groups or groups[-1] == [question]:
                groups.append([])
            groups[-1].append(place)
    return groups


class Window:
    """The messages to send, by their places in the history. Sizes are in bytes."""

    def __init__(self, messages: list[Json], limit: int) -> None:
        self.messages = messages
        self.sent = {place: each for place, each in enumerate(messages) if each["role"] in ("system", "developer")}
        self.free = self.room = limit - sum(map(_size, self.sent.values()))
        self.old: deque[list[int]] = deque()
        self.last: list[int] = []

    def add(self, exchange: list[int], is_kept: bool) -> None:
        self.old += [self.last] if self.last else []
        self.last = [] if is_kept else exchange
        self.sent |= {place: self.messages[place] for place in exchange}
        self.free -= self._size_of(exchange)
        if self.free < 0:
            self._cut_old_to(self.room // 4)

    def make_the_last_fit(self) -> bool:
        keep = self._size_of(self.last)
        while self.free < 0 and keep > SHORT:
            keep = max(keep * 3 // 4, SHORT)
            self._shorten(self.last, keep)
        if self.free < 0:
            self._cut_old_to(0)
        return self.free >= 0

    def _cut_old_to(self, target: int) -> None:
        """Shorten, and then leave out. The oldest go first."""
        excess = sum(map(self._size_of, self.old)) - target
        for exchange in self.old:
            excess -= self._shorten(exchange, SHORT) if excess > 0 else 0
        while excess > 0 and self.old:
            size = sum(_size(self.sent.pop(place)) for place in self.old.popleft())
            excess, self.free = excess - size, self.free + size

    def _shorten(self, exchange: list[int], keep: int) -> int:
        """Returns the bytes that this has saved."""
        before = self._size_of(exchange)
        for place in exchange:
            self.sent[place] = min(self.sent[place], _shortened(self.messages[place], keep), key=_size)
        saved = before - self._size_of(exchange)
        self.free += saved
        return saved

    def _size_of(self, exchange: list[int]) -> int:
        return sum(_size(self.sent[place]) for place in exchange)


def _size(message: Json) -> int:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    pictures = [part for part in parts if part.get("type") in ("image_url", "input_image")]
    twice = [item for item in message.get(ITEMS, {}).get("items", ()) if item.get("type") != "reasoning"]
    uncounted = sum(len(to_json(each)) for each in [*pictures, *twice])
    return len(to_json(message)) + 1 - uncounted + len(pictures) * PICTURE_TOKENS * BYTES_PER_TOKEN


def _shortened(message: Json, keep: int) -> Json:
    if message["role"] == "tool" and isinstance(message["content"], str):
        return message | {"content": capped_again(message["content"], keep)}
    calls = [
        call | {"function": call["function"] | {"arguments": _short_arguments(call["function"]["arguments"], keep)}}
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


def _short_arguments(text: str, keep: int) -> str:
    """They stay valid JSON, since some servers refuse anything else."""

    def short(value: Any) -> Any:
        written = value if isinstance(value, str) else as_json(value)
        return shorten(written, keep) if len(written) > keep else value

    return as_json({name: short(value) for name, value in json.loads(text).items()}) if len(text) > keep else text


def _what_was_cut(messages: list[Json], sent: dict[int, Json]) -> str:
    calls = {call["id"]: call["function"] for each in messages for call in each.get("tool_calls", ())}
    gone, results, arguments = [], [], []
    for place, message in enumerate(messages):
        if place not in sent:
            gone += [f'"{_start(str(message["content"]))}"'] if message["role"] == "user" else []
            gone += [_name(call["function"]) for call in message.get("tool_calls", ())]
        elif sent[place] is not message and message["role"] == "tool":
            results.append(_name(calls[message["tool_call_id"]]))
        elif sent[place] is not message:
            pairs = zip(message["tool_calls"], sent[place]["tool_calls"], strict=True)
            arguments += [_name(call["function"]) for call, short in pairs if call != short]
    left_out = len(messages) - len(sent)
    done = [f"left out {count(left_out, 'message')}{_listed(gone)}"] if left_out else []
    done += [f"shortened {count(len(results), 'result')}{_listed(results)}"] if results else []
    done += [f"shortened the arguments of {count(len(arguments), 'call')}{_listed(arguments)}"] if arguments else []
    return " and ".join(done)


def _name(function: Json) -> str:
    return f"{function['name']} {_start(function['arguments'])}"


def _start(text: str) -> str:
    return text[:50] + "..." * (len(text) > 50)


def _listed(names: list[str]) -> str:
    return f" ({'..., ' * (len(names) > 5)}{', '.join(names[-5:])})" if names else ""
