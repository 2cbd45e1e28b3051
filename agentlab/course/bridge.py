"""AGENTLAB_API=responses: a lesson speaks Chat Completions as ever, and its client translates on the way."""

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2

from agentlab.drivers.requests import LARGEST_EVENT
from agentlab.text import Json
from agentlab.wire import chat, responses
from agentlab.wire.errors import BadReply
from agentlab.wire.messages import ITEMS

CARRIED = "carried_items"  # a message's reasoning, under a name that a Chat Completions client sends back


def responses_body(body: Json, server: str) -> Json:
    given = {name: value for name, value in body.items() if value is not None}
    options = {name: value for name, value in given.items() if name not in ("messages", "stream_options")}
    messages = [each | {ITEMS: each[CARRIED]} if each.get(CARRIED) else each for each in body["messages"]]
    translated = responses.request(messages, options, {}, server)
    del translated["extra_body"]
    return translated


def chat_response(response: httpx2.Response, server: str) -> httpx2.Response:
    if json.loads(response.request.content).get("stream"):
        response.headers["content-type"] = "text/event-stream"
        kind = {"content-type": "text/event-stream"}
        return httpx2.Response(200, headers=kind, stream=_Chunks(response, server), request=response.request)
    try:
        return httpx2.Response(200, json=_completion(response.json(), server), request=response.request)
    except (ValueError, BadReply):  # as it came, since that says most about what is wrong
        return response


def _completion(response: Any, server: str) -> Json:
    reply = responses.read(response, server)
    # A call that was cut off gets arguments that nothing can read.
    functions = [{"name": call.name, "arguments": call.arguments if call.whole else "{"} for call in reply.calls]
    calls = [{"id": call.id, "type": "function", "function": f} for call, f in zip(reply.calls, functions, strict=True)]
    message = {CARRIED if key == ITEMS else key: value for key, value in reply.message.items()}
    choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {})}
    usage = vars(reply.usage) | {"total_tokens": reply.usage.total_tokens}
    head = {"id": response.get("id", ""), "object": "chat.completion", "created": 0, "model": reply.model}
    return head | {"choices": [choice | {"finish_reason": reply.finish_reason}], "usage": usage}


class _Chunks(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Text is passed on as it arrives. The last chunk has all the rest."""

    def __init__(self, response: httpx2.Response, server: str) -> None:
        self.response, self.server, self.has_text = response, server, False
        self.events: list[Json] = []
        self.commentary: set[object] = set()

    def __iter__(self) -> Iterator[bytes]:
        for event in httpx2.EventSource(self.response, LARGEST_EVENT):
            yield self._translated(event.data.strip())

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for event in httpx2.EventSource(self.response, LARGEST_EVENT):
            yield self._translated(event.data.strip())

    def _translated(self, data: str) -> bytes:
        if data in ("", chat.DONE):
            return b""
        self.events.append(event := json.loads(data))
        if responses.is_last(event):
            return f"data: {json.dumps(self._last_chunk())}\n\ndata: {chat.DONE}\n\n".encode()
        text = "".join(piece for kind, piece in responses.pieces(event, self.commentary) if kind == "text")
        self.has_text = self.has_text or bool(text)
        chunk = {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"content": text}}]}
        return f"data: {json.dumps(chunk)}\n\n".encode() if text else b""

    def _last_chunk(self) -> Json:
        whole = _completion(responses.assemble(self.events), self.server)
        choice = whole["choices"][0]
        choice["delta"] = choice.pop("message") | ({"content": None} if self.has_text else {})
        for index, call in enumerate(choice["delta"].get("tool_calls", ())):
            call["index"] = index
        return whole | {"object": "chat.completion.chunk"}

    def close(self) -> None:
        self.response.close()

    async def aclose(self) -> None:
        await self.response.aclose()
