"""The history is a list of Chat Completions messages, whichever API carries it. These make its parts."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from agentlab.events import StopReason, ToolCall, Usage
from agentlab.text import Json, sendable
from agentlab.wire import arguments

# Servers' own words for why a reply ended. After any other, it is not known to be whole.
FINISHED = {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"}
FINISHED |= {"tool_calls", "tool_call", "tool_use", "function_call"}
TOO_LONG = {"length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
FILTERED = {"content_filter", "safety", "sensitive", "recitation", "prohibited_content", "blocklist", "refusal"}
NO_REPLY = "(no reply)"  # strict servers refuse an empty message, and a user's message straight after a result

ITEMS = "response_items"  # where a message keeps what only the Responses API understands


@dataclass(frozen=True)
class Reply:
    message: Json  # fit to send back, but for its calls
    calls: list[ToolCall]
    finish_reason: str
    usage: Usage
    model: str
    has_broken_call: bool = False  # the server could not parse the model's call, and sent an error in its place

    @property
    def text(self) -> str:
        return text_of(self.message["content"])

    @property
    def is_refusal(self) -> bool:
        return bool(self.message.get("refusal"))

    @property
    def cut_off(self) -> StopReason | None:
        """Why the model could not finish, if it could not."""
        if (reason := self.finish_reason.lower()) in FINISHED:
            return None
        return "length" if reason in TOO_LONG else "content_filter" if reason in FILTERED else "unfinished"


def add(messages: list[Json], message: Json) -> None:
    """Add a message that is neither the model's nor a result."""
    if messages and messages[-1]["role"] == "tool":
        messages.append({"role": "assistant", "content": NO_REPLY})
    messages.append(message)


def user_message(text: str) -> Json:
    return {"role": "user", "content": sendable(text)}


def tool_message(call: ToolCall, result: Any) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "content": result}


def with_calls(message: Json, calls: Iterable[ToolCall]) -> Json:
    """An assistant's message as the history keeps it."""
    if cleaned := [_clean(call) for call in calls]:
        return message | {"tool_calls": cleaned}
    return message if text_of(message.get("content")).strip() else with_text(message, NO_REPLY)


def with_text(message: Json, text: str) -> Json:
    """With other text, and with whatever parts it has beside that, such as reasoning."""
    content = message.get("content")
    if others := [part for part in content if not is_text(part)] if isinstance(content, list) else []:
        return message | {"content": [*others, {"type": "text", "text": text}] if text else others}
    return message | {"content": text or None}


def is_text(part: Json) -> bool:
    return part.get("type", "text") in ("text", "output_text", "input_text")


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content if is_text(part))
    return "" if content is None else str(content)


def with_new_ids(calls: Iterable[ToolCall], taken: set[str]) -> list[ToolCall]:
    """An id that is missing or taken gives way to nine letters and digits, the one form that all servers accept."""
    renamed = []
    for call in calls:
        renamed.append(call if call.id and call.id not in taken else replace(call, id=uuid.uuid4().hex[:9]))
        taken.add(renamed[-1].id)
    return renamed


def _clean(call: ToolCall) -> Json:
    """The call as the history keeps it. Servers refuse a history with an odd name or with broken JSON in it."""
    try:
        arguments.decode(call.arguments)
        text = call.arguments
    except ValueError:
        text = "{}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    return {**call.fields, "id": call.id, "type": "function", "function": {"name": name, "arguments": text}}
