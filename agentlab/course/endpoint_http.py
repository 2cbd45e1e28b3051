"""The HTTP client under a learner's endpoint. It adds their options to each request, and checks each reply."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import httpx2
import openai

from agentlab.course import bridge
from agentlab.evaluation.setting import DETAILS
from agentlab.text import shorten
from agentlab.wire import errors, responses


class NoMessage(errors.BadReply):
    def __init__(self, message: str, request: httpx2.Request) -> None:
        super().__init__(message)
        self.request = request


class Http(httpx2.Client):
    """Every request passes through here, whether a lesson, the package or a framework makes it."""

    owner: openai.OpenAI

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        with _no_retry_after_a_timeout(request):
            response = super().send(sent := _as_configured(request, self.owner), **options)
            if not _is_a_stream(response):
                response.read()
        return _checked(response, request, sent, self.owner)


class AsyncHttp(httpx2.AsyncClient):
    owner: openai.OpenAI

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        with _no_retry_after_a_timeout(request):
            response = await super().send(sent := _as_configured(request, self.owner), **options)
            if not _is_a_stream(response):
                await response.aread()
        return _checked(response, request, sent, self.owner)


@contextlib.contextmanager
def _no_retry_after_a_timeout(request: httpx2.Request) -> Iterator[None]:
    """The SDK would wait three times as long. It lets its own errors through."""
    try:
        yield
    except httpx2.ReadTimeout as error:
        raise openai.APITimeoutError(request) from error


def _is_a_stream(response: httpx2.Response) -> bool:
    return not response.is_error and "text/event-stream" in response.headers.get("content-type", "")


def _checked(
    response: httpx2.Response, request: httpx2.Request, sent: httpx2.Request, client: openai.OpenAI
) -> httpx2.Response:
    """The SDK does not validate replies, so a cell would meet a web page or an error object as an AttributeError."""
    if response.is_error:
        return _without_key(response, client)
    if sent.url != request.url:
        response = bridge.chat_response(response, errors.address(client))
    if request.url.path.endswith("/chat/completions") and not _is_a_stream(response) and not _has_a_message(response):
        text = shorten(errors.without_key(response.text, client), 300)
        raise NoMessage(f"its reply holds no message: {text}", request)
    return response


def _has_a_message(response: httpx2.Response) -> bool:
    try:
        return isinstance(response.json()["choices"][0]["message"], dict)
    except (ValueError, LookupError, TypeError, RecursionError):
        return response.text.lstrip().startswith(("data:", ":"))  # a stream, whatever a proxy has called it


def _as_configured(request: httpx2.Request, client: openai.OpenAI) -> httpx2.Request:
    """With the options and in the API that the environment names. An option that the request sets itself wins."""
    options, translates, url = DETAILS[client]["options"], DETAILS[client]["api"] == "responses", request.url
    if not (options or translates) or not url.path.endswith(("/chat/completions", "/responses")):
        return request
    body, headers = json.loads(request.content), request.headers.copy()
    if translates and url.path.endswith("/chat/completions"):
        url = url.copy_with(path=url.path.removesuffix("/chat/completions") + "/responses")
        body = bridge.responses_body(body, errors.address(client))
    is_responses = url.path.endswith("/responses")
    body = responses.merged(responses.translated(options), body) if is_responses else options | body
    del headers["Content-Length"]
    return httpx2.Request(request.method, url, headers=headers, json=body, extensions=request.extensions)


def _without_key(response: httpx2.Response, client: openai.OpenAI) -> httpx2.Response:
    """A notebook's outputs are saved and handed in, so no error may quote the key, even one that a cell prints."""
    text = errors.without_key(response.content.decode("utf-8", errors="replace"), client)
    if response.status_code in (401, 403):
        text = json.dumps({"error": {"message": errors.refusal(response.status_code, text, client)}})
    headers = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    return httpx2.Response(response.status_code, headers=headers, text=text, request=response.request)
