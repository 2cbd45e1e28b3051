"""One request, through the SDK's own `create`, which is where tracing tools listen."""

import contextlib
import inspect
import json
import math
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any

import httpx2
import openai

from agentlab.drivers.waiting import drive
from agentlab.text import Json, sendable
from agentlab.wire import chat, responses
from agentlab.wire.errors import BadReply, Stalled, address
from agentlab.wire.messages import Reply

APIS = {"chat": chat, "responses": responses}
LARGEST_EVENT = 64_000_000  # bytes. The last event of a Responses stream holds the whole reply.
OnDelta = Callable[[str, str], None]  # "text" or "reasoning", and the next piece of it


class Endpoint:
    """A client, the API to speak through it, and what every request holds beside the history."""

    def __init__(self, client: Any, api: str, options: Json, extra_body: Json | None = None) -> None:
        if api not in APIS:
            raise ValueError(f'api must be "chat" or "responses", not {api!r}')
        if not hasattr(client, "post"):
            raise TypeError(f"client must be an openai.OpenAI or AsyncOpenAI, not a {type(client).__name__}")
        json.dumps([options, extra_body])  # a value that cannot be sent should fail here, not in the first run
        self.client, self.api, self.options, self.extra_body = client, APIS[api], options, extra_body or {}
        self.is_async = inspect.iscoroutinefunction(client.post)
        self.server = address(client)
        limit = responses.translated(self.extra_body).get("max_output_tokens") if api == "responses" else None
        self.max_tokens = limit or math.inf

    @property
    def max_retries(self) -> int:
        """We retry in the SDK's place, since its retries cannot be stopped. That takes a copy of the client.

        Some tracing tools replace `create` on one client, which a copy would lose. Such a client does its own retries.
        """
        return 0 if "create" in vars(self._resource(self.client)) else int(self.client.max_retries)

    def create(self, messages: list[Json], options: Json) -> Any:
        client = self.client.with_options(max_retries=0) if self.max_retries else self.client
        request = self.api.request(messages, self.options | options, self.extra_body, self.server)
        return self._resource(client).create(**request)

    def _resource(self, client: Any) -> Any:
        return client.responses if self.api is responses else client.chat.completions


class Exchange:
    """A request and its reply. A stream is read with httpx2, since the SDK hides whether it came to its end."""

    def __init__(
        self, endpoint: Endpoint, messages: list[Json], on_delta: OnDelta = lambda *_: None, options: Json | None = None
    ) -> None:
        self.endpoint, self.api, self.messages, self.on_delta = endpoint, endpoint.api, messages, on_delta
        self.options, self.shown = options or {}, False

    def send_and_wait(self) -> Reply:
        """With a synchronous client, `send` never suspends."""
        return drive(self.send())

    async def send(self) -> Reply:
        with _as_expected():
            answer = await _resolved(self.endpoint.create(self.messages, self.options))
            if self.endpoint.options.get("stream"):
                stream = answer
                try:
                    answer = await self._read_stream(stream.response)
                finally:
                    await _resolved(stream.close())
            data = answer.to_dict(warnings=False) if isinstance(answer, openai.BaseModel) else answer
            reply: Reply = self.api.read(data, self.endpoint.server)
        if reply.usage.completion_tokens >= self.endpoint.max_tokens:  # llama.cpp's /responses does not say so
            reply = replace(reply, finish_reason=reply.cut_off or "length")
        if not self.shown:
            self.on_delta("text", reply.text)  # so that one hook serves streamed replies and whole ones
        return reply

    async def _read_stream(self, response: httpx2.Response) -> Any:
        """A stream may be complete when it drops or stalls, so `assemble` has the last word."""
        chunks: list[Any] = []
        try:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                content = await response.aread() if self.endpoint.is_async else response.read()
                if content.lstrip().startswith(b"{"):
                    return response.json()
            await self._read_events(response, chunks)
        except httpx2.TimeoutException:
            with contextlib.suppress(BadReply):
                return self.api.assemble(chunks)
            raise Stalled("its stream stalled until the client's timeout") from None
        except httpx2.RequestError:
            pass
        return self.api.assemble(chunks)

    async def _read_events(self, response: httpx2.Response, chunks: list[Any]) -> None:
        response.headers["content-type"] = "text/event-stream"  # whatever a proxy has called it
        events = httpx2.EventSource(response, LARGEST_EVENT)
        commentary: set[object] = set()
        async for event in events if self.endpoint.is_async else _as_async(iter(events)):
            self.on_delta("text", "")  # a chance to stop, also while only arguments arrive
            if not (data := event.data.strip()):
                continue
            chunks.append(chunk := chat.DONE if data == chat.DONE else json.loads(data))
            if chunk == chat.DONE or self.api.is_last(chunk):
                return
            for kind, text in self.api.pieces(chunk, commentary):
                self.shown = self.shown or kind == "text"
                self.on_delta(kind, sendable(text))


async def _resolved(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


async def _as_async(items: Iterator[Any]) -> AsyncIterator[Any]:
    for item in items:
        yield item


@contextlib.contextmanager
def _as_expected() -> Iterator[None]:
    """The SDK does not validate replies, so any part may be missing or of another type."""
    try:
        yield
    except (json.JSONDecodeError, UnicodeError, RecursionError, AttributeError, LookupError, TypeError) as error:
        raise BadReply(f"its reply does not have the expected form ({error})") from error
