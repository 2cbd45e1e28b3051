"""Scripted replies, for faults that a real model will not produce on demand. No model is involved."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import openai

from agentlab.errors import UserError
from agentlab.testing.offline import client_for
from agentlab.text import Json


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str


Line = str | ScriptedCall | list[ScriptedCall]  # an answer, one call, or several calls in one reply


class ScriptEnded(UserError, openai.OpenAIError):
    """A request came after the script's last reply."""


def asks_for(name: str, raw: str | None = None, /, **arguments: Any) -> ScriptedCall:
    """A call for a script. Give its arguments by keyword, or as one raw string if they are to be broken."""
    return ScriptedCall(name, json.dumps(arguments, ensure_ascii=False) if raw is None else raw)


def scripted(replies: Iterable[Line]) -> openai.OpenAI:
    """A client that gives these replies in order, whatever it is asked."""
    return Script(replies).client


class Script:
    """A scripted client, and the requests that it has accepted."""

    def __init__(self, replies: Iterable[Line], after_calls: str = "tool_calls") -> None:
        self._after_calls = after_calls  # the finish_reason of a reply that has calls
        self._replies = iter([replies] if isinstance(replies, str | ScriptedCall) else replies)
        self._ids = (f"call_{number}" for number in itertools.count(1))
        self.requests: list[Json] = []
        self.client = client_for(self.respond)

    def respond(self, body: Json) -> Json | list[Json]:
        self.requests.append(body)
        line = next(self._replies, None)
        if line is None:
            raise ScriptEnded(f"Request {len(self.requests)} came after the script's last reply. Make a new script.")
        message: Json = {"role": "assistant", "content": line if isinstance(line, str) else None}
        if not isinstance(line, str):
            calls = line if isinstance(line, list) else [line]
            message["tool_calls"] = [{"id": next(self._ids), "type": "function", "function": vars(c)} for c in calls]
        head = {"id": f"scripted-{len(self.requests)}", "created": 0, "model": "scripted"}
        choice = {"index": 0, "finish_reason": "stop" if isinstance(line, str) else self._after_calls}
        if not body.get("stream"):
            return {**head, "object": "chat.completion", "choices": [{**choice, "message": message}]}
        for index, item in enumerate(message.get("tool_calls", ())):
            item["index"] = index
        return [{**head, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}]
