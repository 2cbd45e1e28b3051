"""The history is a list of Chat Completions messages, whichever API carries it. These make its parts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agentlab.events import ToolCall, Usage
from agentlab.text import Json, sendable
from agentlab.wire import arguments


@dataclass(frozen=True)
class Reply:
    message: Json  # fit to send back, but for its calls
    calls: list[ToolCall]
    finish_reason: str
    usage: Usage
    model: str
    recovery: str = ""  # what was done about calls that are written as text
    correction: str = ""  # what the model must be told about a call that cannot be read

    @property
    def text(self) -> str:
        return self.message["content"] or ""

    @property
    def cut_off(self) -> str | None:
        """Why the model could not finish, if it could not."""
        return self.finish_reason if self.finish_reason in ("length", "content_filter") else None


def opening(question: str, history: Iterable[Any], system: str | None) -> list[Json]:
    """A new list that holds the system prompt, the history and the question."""
    messages = [item.to_dict() if hasattr(item, "to_dict") else item for item in history]  # the SDK's own objects
    if not all(isinstance(message, dict) and "role" in message for message in messages):
        raise TypeError("history must be a list of messages, such as an earlier run's `messages`")
    if system:
        had_one = bool(messages) and messages[0]["role"] == "system"
        messages = [{"role": "system", "content": system}, *(messages[1:] if had_one else messages)]
    return [*messages, user_message(question)]


def user_message(text: str) -> Json:
    return {"role": "user", "content": sendable(text)}


def tool_message(call: ToolCall, result: str) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "content": result}


def with_calls(message: Json, calls: Iterable[ToolCall]) -> Json:
    cleaned = [_clean(call) for call in calls]
    return message | {"tool_calls": cleaned} if cleaned else message


def text_of(content: Any) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else str(content)


def _clean(call: ToolCall) -> Json:
    """The call as the history keeps it. Servers refuse a history with an odd name or with broken JSON in it."""
    try:
        arguments.decode(call.arguments)
        text = call.arguments
    except ValueError:
        text = "{}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    return {**call.fields, "id": call.id, "type": "function", "function": {"name": name, "arguments": text}}
