"""A real `openai.OpenAI` client whose requests are answered by a function and never reach the network.

Before the function sees a request, its history is checked the way a hosted API checks it, so that a learner's
mistake has its real consequence. The wording of these 400s is our own.
"""

import asyncio
import json
import re
from collections.abc import Callable, Container
from typing import Any
from weakref import WeakKeyDictionary

import httpx2
import openai

from agentlab.cancel import TICK, CancelToken, current_token, setting
from agentlab.drivers.waiting import in_thread
from agentlab.testing.matching import CHAT
from agentlab.text import Json
from agentlab.wire.errors import NO_KEY, hide_key

Responder = Callable[[Json], Json | list[Json]]  # a request's body -> a completion, or the chunks of a stream
HOST = "offline.invalid"
AUTOMATIC_HEADERS = re.compile(
    r"host|connection|user-agent|accept(-encoding)?|content-\w+|x-stainless-.*|openai-(organization|project)"
)
ONLY = "X-Agentlab-Only"  # a header that holds a client to one source: "recorded" or "local"
# For a client with a transport of its own: how to make the same for its asynchronous twin.
ASYNC_HTTP: WeakKeyDictionary[openai.OpenAI, Callable[[openai.OpenAI], httpx2.AsyncClient]] = WeakKeyDictionary()


class SlowTransport(httpx2.MockTransport):
    """One whose `handle_request` may wait for a model, so an asynchronous client must not call it on its loop."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        with setting(current_token, token := CancelToken(current_token.get())):
            reply = in_thread(lambda: self.handle_request(request))
        try:
            while not reply.done():  # ipykernel acts on an interrupt only when the event loop next wakes
                await asyncio.sleep(TICK)
            response: httpx2.Response = reply.result()
            return response
        finally:
            token.cancel()  # if the task was cancelled, the relay hangs up


def client_for(respond: Responder) -> openai.OpenAI:
    def handle(request: httpx2.Request) -> httpx2.Response:
        return refusal(request) or as_response(respond(json.loads(request.content)))

    return client_on(httpx2.MockTransport(handle))


def client_on(transport: httpx2.MockTransport) -> openai.OpenAI:
    http = openai.DefaultHttpx2Client(transport=transport)
    client = openai.OpenAI(base_url=f"http://{HOST}/v1", api_key=NO_KEY, http_client=http, max_retries=0)
    ASYNC_HTTP[client] = lambda _: openai.DefaultAsyncHttpx2Client(transport=transport)
    return client


def async_twin(client: openai.OpenAI) -> openai.AsyncOpenAI:
    """An asynchronous client on the same source as one from `scripted`, `record`, `replay` or `connect`."""
    http = ASYNC_HTTP[client](client) if client in ASYNC_HTTP else None
    return openai.AsyncOpenAI(
        base_url=client.base_url,
        api_key=client.api_key,
        max_retries=client.max_retries,
        timeout=client.timeout,
        http_client=http,
    )


def one_source(client: openai.OpenAI, live: bool) -> openai.OpenAI:
    """Some clients pass a request that was not recorded to a live model. This one never does, or always does."""
    if client.base_url.host != HOST:
        return client
    return client.with_options(default_headers={ONLY: "local" if live else "recorded"})


def forward(client: openai.OpenAI, request: httpx2.Request) -> httpx2.Response:
    """Pass a request on to another client, with that one's address, key and retries. A stream is read to its end."""
    headers = {name: value for name, value in request.headers.items() if not AUTOMATIC_HEADERS.fullmatch(name)}
    if headers.get("authorization") == f"Bearer {NO_KEY}":
        del headers["authorization"]
    spelled = {name.lower(): name for name in [*client.default_headers, "Authorization"]}  # so that ours replace those
    options: Any = {"headers": {spelled.get(name, name): value for name, value in headers.items()}}
    options["params"] = dict(request.url.params)
    try:
        path = request.url.path.removeprefix("/v1")
        response = client.post(path, body=json.loads(request.read()), options=options, cast_to=httpx2.Response)
    except openai.OpenAIError as error:
        hide_key(error, client)
        raise
    kind = {"content-type": response.headers.get("content-type", "")}
    return httpx2.Response(response.status_code, headers=kind, content=response.read(), request=response.request)


def as_recorded(reply: Json | list[Json]) -> httpx2.Response:
    """The only error that a recording holds is that a request was too long for the context window."""
    return httpx2.Response(400, json=reply) if list(reply) == ["error"] else as_response(reply)


def as_response(reply: Json | list[Json]) -> httpx2.Response:
    if isinstance(reply, dict):
        return httpx2.Response(200, text=json.dumps(reply), headers={"content-type": "application/json"})
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in reply) + "data: [DONE]\n\n"
    return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})


def refusal(request: httpx2.Request, paths: Container[str] = (CHAT,)) -> httpx2.Response | None:
    if request.url.path not in paths or request.method != "POST":
        return _refusal(404, f"This recorded or scripted source does not answer {request.url.path}.")
    problem = malformed(json.loads(request.content)) if request.url.path == CHAT else None
    return _refusal(400, problem) if problem else None


def _refusal(status: int, message: str) -> httpx2.Response:
    return httpx2.Response(status, json={"error": {"message": message, "type": "invalid_request_error"}})


def malformed(body: Json) -> str | None:
    """Why a hosted API would refuse this request, or None."""
    messages, tools = body.get("messages"), body.get("tools")
    if not isinstance(messages, list) or not messages:
        return "messages must be a list with at least one message."
    if tools is not None and (not isinstance(tools, list) or not tools or not all(map(_is_function, tools))):
        return 'tools must be left out, or be a non-empty list of {"type": "function", "function": {"name": ...}}.'
    waiting: list[str] = []
    for index, message in enumerate(messages):
        if problem := _bad_shape(message):
            return f"messages[{index}] {problem}."
        if message["role"] == "tool":
            if (call_id := message.get("tool_call_id")) not in waiting:
                return f"messages[{index}] is a result for the id {call_id!r}, but no call with that id awaits one."
            waiting.remove(call_id)
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
            if len(set(waiting)) < len(waiting):
                return f"messages[{index}] has two calls with the same id."
    return f"The call with the id {waiting[0]!r} has no result. Each call needs a tool message." if waiting else None


def _bad_shape(message: Any) -> str | None:
    if not isinstance(message, dict) or message.get("role") not in ("system", "developer", "user", "assistant", "tool"):
        return "must be an object whose role is system, user, assistant or tool"
    content, calls = message.get("content"), message.get("tool_calls")
    has_parts = isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content)
    if not (isinstance(content, str) or has_parts or (content is None and calls)):
        return f"must have a string as its content, not {type(content).__name__}"
    if calls is not None and (not isinstance(calls, list) or not calls or not all(map(_is_call, calls))):
        return "must have tool_calls left out, or each with a type and a string for its id, name and arguments"
    return None


def _is_function(item: Any) -> bool:
    function = item.get("function") if isinstance(item, dict) and item.get("type") == "function" else None
    return isinstance(function, dict) and isinstance(function.get("name"), str)


def _is_call(item: Any) -> bool:
    return _is_function(item) and isinstance(item.get("id"), str) and isinstance(item["function"].get("arguments"), str)
