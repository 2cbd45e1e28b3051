"""Lesson 01's format, Chat Completions: what is sent, and what comes back."""

import json
from typing import Any

from agentlab.events import ToolCall, Usage
from agentlab.text import Json, sendable, shorten
from agentlab.wire.chat_stream import DONE, assemble, is_last, pieces
from agentlab.wire.errors import BROKEN_CALL, BadReply
from agentlab.wire.messages import ITEMS, Reply, is_text, text_of

__all__ = ["DONE", "assemble", "is_last", "pieces", "read", "request"]


def request(messages: list[Json], options: Json, extra_body: Json, server: str) -> Json:
    """The arguments of `create`."""
    messages = [{key: value for key, value in message.items() if key != ITEMS} for message in messages]
    counting = {"stream_options": {"include_usage": True}} if options.get("stream") else {}
    return {"messages": messages, **options, **counting, **({"extra_body": extra_body} if extra_body else {})}


def read(completion: Any, server: str) -> Reply:
    if not isinstance(completion, dict) or not completion.get("choices"):  # an error object, or a proxy's HTML page
        raise BadReply(f"its reply holds no message: {shorten(str(completion), 300)}")
    choice = completion["choices"][0]
    if (reason := str(choice.get("finish_reason"))) == "error" or BROKEN_CALL.search(reason):
        raise BadReply(f"it broke off its reply ({reason}): {shorten(str(choice), 300)}")
    message, calls = assistant(choice["message"])
    if choice.get("finish_reason") == "tool_calls" and not calls and not text_of(message["content"]).strip():
        raise BadReply("its reply announces tool calls, but holds none")
    usage = Usage.from_server(completion.get("usage") or {})
    finish_reason, model = str(choice.get("finish_reason") or ""), str(completion.get("model") or "")
    return Reply(message, calls, finish_reason, usage, model)


def assistant(sent: Json) -> tuple[Json, list[ToolCall]]:
    """A message and its calls. Fields that we do not know stay: some servers insist on seeing their reasoning again."""
    message = {key: value for key, value in sent.items() if value is not None}
    old_style = message.pop("function_call", None)
    calls = [_call(each) for each in message.pop("tool_calls", []) or ([{"function": old_style}] if old_style else [])]
    content = message.get("content") or message.get("refusal") or ""
    if not isinstance(content, list) or all(map(is_text, content)):
        content = text_of(content) or (None if calls else "")
    return sendable_fields(message | {"role": "assistant", "content": content}), calls


def sendable_fields(fields: Json) -> Json:
    """With no lone surrogates and no NaN, which no request can hold."""
    encoded = json.dumps(fields, ensure_ascii=False).encode("utf-8", "replace")
    return dict(json.loads(encoded, parse_constant=lambda name: None))


def _call(sent: Json) -> ToolCall:
    call_id, function = sent.get("id"), sent.get("function") or {}
    given = function.get("arguments")
    text = given if isinstance(given, str) else "" if given is None else json.dumps(given)
    fields = sendable_fields({key: value for key, value in sent.items() if key != "index" and value is not None})
    call_id = call_id if isinstance(call_id, str) and call_id.isprintable() else ""
    return ToolCall(call_id, sendable(str(function.get("name") or "")), text, fields)
