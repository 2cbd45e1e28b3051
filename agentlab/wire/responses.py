"""The Responses API, as a translation: the history goes out as items, and a reply comes back as a message.

Nothing is stored on the server. So a message keeps the items that it was made from, reasoning too, to send them again.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agentlab.text import Json, shorten
from agentlab.wire import chat
from agentlab.wire.errors import BadReply
from agentlab.wire.messages import ITEMS, Reply, text_of

RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}
PASSING = ("server_error", "rate_limit_exceeded", None)  # failures that are worth another try
ENDINGS = ("response.completed", "response.incomplete", "response.failed")
SHOWN = {"output_text": "text", "refusal": "text", "reasoning_text": "reasoning", "reasoning_summary_text": "reasoning"}


def request(messages: list[Json], options: Json, extra_body: Json, server: str) -> Json:
    """The arguments of `create`."""
    options, extra = translated(options), translated(extra_body)
    body = {"input": [item for message in messages for item in _items(message, server)], **options}
    if "tools" in options:  # not strict, or optional parameters would become required
        body["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in options["tools"]]
    extra = {name: merged(options, extra)[name] for name in extra}  # the SDK would put each in the place of ours
    return body | {"store": False, "include": ["reasoning.encrypted_content"], "extra_body": extra}


def merged(options: Json, others: Json) -> Json:
    """`others` win, but `reasoning` and `text` are groups of options, so those are merged too."""
    groups = [name for name in ("reasoning", "text") if isinstance(options.get(name), dict) and others.get(name)]
    return options | others | {name: options[name] | others[name] for name in groups}


def translated(options: Json) -> Json:
    """Chat Completions' request options, under this API's names. It has no seed."""
    options = {RENAMED.get(name, name): value for name, value in options.items() if name != "seed"}
    if effort := options.pop("reasoning_effort", None):
        options["reasoning"] = {"effort": effort, **options.get("reasoning", {})}
    if wanted := options.pop("response_format", None):
        options["text"] = {
            "format": {"type": wanted["type"], **wanted.get("json_schema", {})},
            **options.get("text", {}),
        }
    return options


def _items(message: Json, server: str) -> Iterator[Json]:
    content = message.get("content") or ""
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text_of(content)}
    elif message["role"] == "assistant":
        yield from _assistant_items(message, text_of(content), server)
    else:
        content = content if isinstance(content, str) else [_part(part) for part in content]
        yield {"type": "message", "role": message["role"], "content": content}


def _part(part: Json) -> Json:
    if part["type"] == "image_url":
        image = part["image_url"]
        return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    return part | {"type": "input_text"} if part["type"] == "text" else part


def _assistant_items(message: Json, text: str, server: str) -> Iterator[Json]:
    """The items as they came, but with the text and the calls of the history, which may have been repaired."""
    kept = message.get(ITEMS, {})
    items = kept["items"] if kept.get("server") == server else []  # no other server can read its reasoning
    calls = (
        {"type": "function_call", "call_id": each["id"], **each["function"]} for each in message.get("tool_calls") or ()
    )
    same_text = text == _text(items)
    if any(map(_is_only_an_id, items)):  # the ids of the other items tie them to it, so those go too
        items = [item for item in items if not _is_only_an_id(item)]
        items = [{key: item[key] for key in item if key != "id" or item.get("type") == "reasoning"} for item in items]
    for item in items:
        if item.get("type") == "function_call":
            yield item | next(calls, {})
        elif same_text or not _is_answer(item):
            yield item
    if text and not same_text:
        yield {"type": "message", "role": "assistant", "content": text}
    yield from calls


def _is_only_an_id(item: Json) -> bool:
    """Nothing is stored on the server, so it could not look such reasoning up."""
    return item.get("type") == "reasoning" and not (item.get("encrypted_content") or item.get("content"))


def _is_answer(item: Json) -> bool:
    return item.get("type") == "message" and item.get("phase") != "commentary"


def _text(items: list[Json]) -> str:
    parts = (item.get("content") or [] for item in items if _is_answer(item))
    return "\n\n".join("".join(part.get("text") or part.get("refusal") or "" for part in each) for each in parts)


def read(response: Any, server: str) -> Reply:
    if isinstance(response, dict) and response.get("status") == "failed":
        error = response.get("error") or {}
        raise BadReply(f"it gave up on its reply: {shorten(str(error), 300)}", error.get("code") in PASSING)
    if not isinstance(response, dict) or not isinstance(response.get("output"), list):
        raise BadReply(f"its reply holds no message: {shorten(str(response), 300)}")
    if (status := response.get("status") or "completed") not in ("completed", "incomplete"):
        raise BadReply(f"its reply has the status {shorten(str(status), 80)}")
    items = [{key: value for key, value in item.items() if value is not None} for item in response["output"]]
    sent = [item for item in items if item.get("type") == "function_call"]
    message: Json = {"content": _text(items), ITEMS: {"server": server, "items": items}}
    parts = [part for item in items if _is_answer(item) for part in item.get("content") or []]
    message["refusal"] = "".join(part.get("refusal") or "" for part in parts) or None
    message["tool_calls"] = [{"id": item.get("call_id"), "function": item} for item in sent]
    finish_reason = "tool_calls" if sent else "stop"
    if status == "incomplete":
        filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
        finish_reason = "content_filter" if filtered else "length"
    choice = {"message": message, "finish_reason": finish_reason}
    reply = chat.read({"choices": [choice], "usage": response.get("usage"), "model": response.get("model")}, server)
    # A call with no status of its own is as whole as the reply, unless something came after it.
    whole = [item.get("status", status if item is items[-1] else "completed") == "completed" for item in sent]
    return replace(
        reply, calls=[replace(call, whole=is_whole) for call, is_whole in zip(reply.calls, whole, strict=True)]
    )


def pieces(event: Json, commentary: set[object]) -> Iterator[tuple[str, str]]:
    """`commentary` collects the places of the items that are no part of the answer. Those are shown as reasoning."""
    if (event.get("item") or {}).get("phase") == "commentary":
        commentary.add(event.get("output_index"))
    part = event.get("type", "").removeprefix("response.").removesuffix(".delta")
    if part in SHOWN and event.get("delta"):
        yield "reasoning" if event.get("output_index") in commentary else SHOWN[part], str(event["delta"])


def is_last(event: Json) -> bool:
    return event.get("type") in (*ENDINGS, "error") or bool(event.get("error"))


def assemble(events: list[Any]) -> Json:
    """The pieces were only for show: the last event holds the reply, or else the items were sent whole before it."""
    if not events or events[-1] == chat.DONE or not is_last(events[-1]):
        raise BadReply("its stream ended before the reply was complete")
    if events[-1].get("type") not in ENDINGS:
        raise BadReply(f"it broke off its reply: {shorten(str(events[-1]), 300)}")
    response = {"status": events[-1]["type"].removeprefix("response."), **events[-1]["response"]}
    done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    return response | {"output": response.get("output") or done}
