"""From whatever history a caller passes to one that the strictest server accepts. The caller's own is not changed."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from agentlab.text import Json, as_json
from agentlab.wire.chat import assistant, sendable_fields
from agentlab.wire.messages import add, tool_message, user_message, with_calls, with_new_ids

NO_RESULT = "Error: the result of this call is missing from the history. It may or may not have run."


def opening(question: str, history: Iterable[Any], system: str | None) -> tuple[list[Json], int]:
    """The system prompt, the history and the question; and how many results were left out for having no call."""
    given = _as_dicts(history)
    if system:
        had_one = bool(given) and given[0]["role"] == "system"
        given = [{"role": "system", "content": system}, *(given[1:] if had_one else given)]
    return well_formed([*given, user_message(question)])


def _as_dicts(history: Iterable[Any]) -> list[Json]:
    given: list[Json] = json.loads(json.dumps(list(history), default=_as_dict))
    if not all(isinstance(message, dict) and "role" in message for message in given):
        raise TypeError("history must be a list of messages, such as an earlier run's `messages`")
    return given


def well_formed(history: Iterable[Any]) -> tuple[list[Json], int]:
    try:
        turns, strays = _turns(map(sendable_fields, _as_dicts(history)))
    except AttributeError:
        raise TypeError("in history, a message's tool_calls and the parts of its content must be dicts") from None
    messages: list[Json] = []
    taken: set[str] = set()
    for message, results in turns:
        if message["role"] == "assistant":
            messages += _step(message, results, taken)
        else:
            add(messages, message | {"content": message.get("content") or ""})
    return messages, strays


Results = dict[str, deque[Json]]  # by the id of their call


def _turns(messages: Iterable[Json]) -> tuple[list[tuple[Json, Results]], int]:
    """Each message but the results, with the results that answer it, wherever after it those stand."""
    turns: list[tuple[Json, Results]] = []
    waiting: dict[str, list[Results]] = defaultdict(list)
    strays = 0
    for message in messages:
        if message["role"] not in ("tool", "function"):
            turns.append((message, defaultdict(deque)))
            for call in assistant(message)[1] if message["role"] == "assistant" else ():
                waiting[call.id].append(turns[-1][1])
        elif waiting[call_id := message.get("tool_call_id") or ""]:
            waiting[call_id].pop()[call_id].append(message)
        else:
            strays += 1
    return turns, strays


def _step(sent: Json, results: Results, taken: set[str]) -> list[Json]:
    message, calls = assistant(sent)
    step = [with_calls(message, renamed := with_new_ids(calls, taken))]
    for call, under_new_id in zip(calls, renamed, strict=True):
        result = results[call.id].popleft() if results[call.id] else {"content": NO_RESULT}
        content = result.get("content")
        is_parts = isinstance(content, list) and content and all(isinstance(p, dict) and "type" in p for p in content)
        step.append(
            result | tool_message(under_new_id, content if isinstance(content, str) or is_parts else as_json(content))
        )
    return step


def _as_dict(item: Any) -> Any:
    if hasattr(item, "to_dict"):  # the SDK's own objects, at any depth
        return item.to_dict()
    raise TypeError(f"history must be a list of messages, but it holds a {type(item).__name__}")
