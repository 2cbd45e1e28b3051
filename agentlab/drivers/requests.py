"""One request, through the SDK's own `create`, which is where tracing tools listen."""

import contextlib
import inspect
import json
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import httpx2
import openai

from agentlab.guards.cancel import Stop, current_stop
from agentlab.guards.threads import setting
from agentlab.text import Json, sendable
from agentlab.wire import chat, responses
from agentlab.wire.errors import BadReply, Stalled, address
from agentlab.wire.messages import Reply

APIS = {"chat": chat, "responses": responses}
LARGEST_EVENT = 64_000_000  # bytes. The last event of a Responses stream holds the whole reply.
_sending_for: ContextVar[Stop | None] = ContextVar("sending_for", default=None)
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
        self.resource = client.responses if api == "responses" else client.chat.completions
        self.is_async = inspect.iscoroutinefunction(client.post)
        self.server = address(client)
        before_each_try = client._client.event_hooks["request"]  # the SDK has no public way to end its retries
        if not self.is_async and _unless_stopped not in before_each_try:
            before_each_try.append(_unless_stopped)
        limit = responses.translated(self.extra_body).get("max_output_tokens") if api == "responses" else None
        self.most_tokens = limit or math.inf

    def create(self, messages: list[Json], options: Json) -> Any:
        return self.resource.create(**self.api.request(messages, self.options | options, self.extra_body, self.server))


class Exchange:
    """A request and its reply. A stream is read with httpx2, since the SDK hides whether it came to its end."""

    def __init__(
        self, endpoint: Endpoint, messages: list[Json], on_delta: OnDelta = lambda *_: None, options: Json | None = None
    ) -> None:
        self.endpoint, self.api, self.messages, self.on_delta = endpoint, endpoint.api, messages, on_delta
        self.chunks: list[Any] = []
        self.options, self.shown = options or {}, False

    def send(self) -> Reply:
        with _as_expected(), setting(_sending_for, current_stop.get()):
            answer = self.endpoint.create(self.messages, self.options)
            if not self.endpoint.options.get("stream"):
                return self.read(answer)
            with answer, self._streaming():
                if not _is_a_stream(answer.response) and answer.response.read().lstrip().startswith(b"{"):
                    return self.read(answer.response.json())
                for event in _events(answer.response):
                    if not self.take(event.data):
                        break
            return self.read(self.api.assemble(self.chunks))

    async def asend(self) -> Reply:
        with _as_expected():
            answer = await self.endpoint.create(self.messages, self.options)
            if not self.endpoint.options.get("stream"):
                return self.read(answer)
            async with answer:
                with self._streaming():
                    if not _is_a_stream(answer.response) and (await answer.response.aread()).lstrip().startswith(b"{"):
                        return self.read(answer.response.json())
                    async for event in _events(answer.response):
                        if not self.take(event.data):
                            break
            return self.read(self.api.assemble(self.chunks))

    @contextlib.contextmanager
    def _streaming(self) -> Iterator[None]:
        """A stream may be complete when it drops or stalls, so `assemble` has the last word."""
        try:
            yield
        except httpx2.TimeoutException:
            try:
                self.api.assemble(self.chunks)
            except BadReply:
                raise Stalled("its stream stalled until the client's timeout") from None
        except httpx2.RequestError:
            pass

    def take(self, data: str) -> bool:
        """Keep an event of the stream, and say whether more are to come."""
        self.on_delta("text", "")  # a chance to stop, also while only arguments arrive
        if not data.strip():
            return True
        chunk = chat.DONE if data.strip() == chat.DONE else json.loads(data)
        self.chunks.append(chunk)
        if chunk == chat.DONE or self.api.is_last(chunk):
            return False
        for kind, text in self.api.pieces(chunk):
            self.shown = self.shown or kind == "text"
            self.on_delta(kind, sendable(text))
        return True

    def read(self, answer: Any) -> Reply:
        data = answer.to_dict(warnings=False) if isinstance(answer, openai.BaseModel) else answer
        reply: Reply = self.api.read(data, self.endpoint.server)
        if reply.usage.completion_tokens >= self.endpoint.most_tokens:  # llama.cpp's /responses does not say so
            reply = replace(reply, finish_reason=reply.cut_off or "length")
        if not self.shown:
            self.on_delta("text", reply.text)  # so that one hook serves streamed replies and whole ones
        return reply


def _unless_stopped(request: httpx2.Request) -> None:
    """A thread that nobody waits for any more must not try again, and be paid for."""
    if (stop := _sending_for.get()) and stop.requested:
        raise openai.OpenAIError("the run was stopped")


def _is_a_stream(response: httpx2.Response) -> bool:
    return "text/event-stream" in response.headers.get("content-type", "")


def _events(response: httpx2.Response) -> httpx2.EventSource:
    response.headers["content-type"] = "text/event-stream"  # whatever a proxy has called it
    return httpx2.EventSource(response, LARGEST_EVENT)


@contextlib.contextmanager
def _as_expected() -> Iterator[None]:
    """The SDK does not validate replies, so any part may be missing or of another type."""
    try:
        yield
    except (json.JSONDecodeError, UnicodeError, RecursionError, AttributeError, LookupError, TypeError) as error:
        raise BadReply(f"its reply does not have the expected form ({error})") from error
