"""Lesson 12: choose what to send when the history has outgrown the context limit. The history itself is never changed.

In order, and only as far as needed: shorten old results, shorten the newest to half of the limit, leave out
the oldest exchanges, shorten the newest results further.
"""

from dataclasses import dataclass

from pydantic_core import to_json

from agentlab.run import Run
from agentlab.text import Json, count
from agentlab.tools.results import capped_again

BYTES_PER_TOKEN = 3  # an estimate: there is no tokenizer here. English takes nearer 4, and Chinese about 3.
SHORT = 200  # characters that a shortened result keeps at least


@dataclass(frozen=True)
class Request:
    messages: list[Json]
    trimmed: str = ""  # what was done to them


def fit(run: Run, besides: object, max_tokens: int | None) -> Request | None:
    """What to send, given what a request holds `besides` it. None if the least that makes sense is too much."""
    messages = run.messages
    if max_tokens is None:
        return Request(messages)
    sent = dict(enumerate(messages))
    excess = _size(besides) + sum(map(_size, messages)) - max_tokens * BYTES_PER_TOKEN
    old, newest = _exchanges(messages, run.state.question)
    for place in (place for exchange in old for place in exchange):
        if excess > 0:
            excess -= _shorten(sent, place, SHORT, messages[place])
    excess = _squeeze(sent, messages, newest, excess, spare=max_tokens * BYTES_PER_TOKEN // 2)
    for exchange in old:
        if excess > 0:
            excess -= sum(_size(sent.pop(place)) for place in exchange)
    excess = _squeeze(sent, messages, newest, excess, spare=0)
    if excess > 0:
        return None
    dropped, cut = len(messages) - len(sent), sum(sent[place] is not messages[place] for place in sent)
    done = [f"left out {count(dropped, 'message')}"] if dropped else []
    done += [f"shortened {count(cut, 'result')}"] if cut else []
    return Request(list(sent.values()), " and ".join(done))


def _exchanges(messages: list[Json], question: int) -> tuple[list[list[int]], list[int]]:
    """Places that stay or go together, so that no result loses its call: those that may go, and the last step's.

    Before the question, an exchange is a user's message and all that answered it. After it, an exchange is a step.
    """
    groups: list[list[int]] = []
    for place, message in enumerate(messages):
        if place == question or message["role"] in ("system", "developer"):
            continue
        if not groups or message["role"] == ("user" if place < question else "assistant"):
            groups.append([])
        groups[-1].append(place)
    newest = groups.pop() if len(messages) > question + 1 else []
    return groups, newest


def _size(value: object) -> int:
    return len(to_json(value)) + 1  # and a comma


def _squeeze(sent: dict[int, Json], messages: list[Json], places: list[int], excess: int, spare: int) -> int:
    """Shorten the longest of these results until all fits or they take `spare` bytes. Returns the excess left."""
    keep = max((len(str(messages[place].get("content"))) for place in places), default=0)
    while excess > 0 and keep > SHORT and sum(_size(sent[place]) for place in places) > spare:
        keep = max(keep * 3 // 4, SHORT)
        excess -= sum(_shorten(sent, place, keep, messages[place]) for place in places)
    return excess


def _shorten(sent: dict[int, Json], place: int, keep: int, message: Json) -> int:
    """If the whole `message` is a result, send `keep` characters of it and a note. Returns the bytes saved."""
    if message["role"] != "tool" or not isinstance(message["content"], str):
        return 0
    short = message | {"content": capped_again(message["content"], keep)}
    saved = _size(sent[place]) - _size(short)
    if saved > 0:
        sent[place] = short
    return max(saved, 0)
