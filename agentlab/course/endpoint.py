"""The learner's own endpoint, as the environment describes it."""

import json
import os
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx2
import openai

from agentlab.course import bridge
from agentlab.course.errors import CourseError
from agentlab.evaluation.setting import DETAILS
from agentlab.local import network, serving
from agentlab.testing import offline
from agentlab.text import Json
from agentlab.wire import errors, responses

API, OPTIONS = "AGENTLAB_API", "AGENTLAB_OPTIONS"
EXAMPLE = '{"reasoning_effort": "none"}'
OPTIONS_CURE = f"If it wants a request option, set {OPTIONS} to JSON, such as {EXAMPLE}."
RESPONSES_CURE = f"This model wants the Responses API. Set {API}=responses."
SET_BY_LESSONS = {"model", "messages", "input", "tools", "stream"}


def setting(name: str) -> str:
    return os.environ.get(name, "").strip().strip("\"'")  # cmd.exe keeps the quotes of set NAME="value"


def api() -> Literal["chat", "responses"]:
    chosen = setting(API).lower()
    if chosen not in ("", "chat", "responses"):
        raise CourseError(f"{API} must be chat or responses, not {chosen!r}.")
    return "responses" if chosen == "responses" else "chat"


def client() -> openai.OpenAI:
    url, key = setting("OPENAI_BASE_URL"), setting("OPENAI_API_KEY")
    if not url and not key:
        raise CourseError(
            "AGENTLAB_MODEL is set, but not where to find it. Set OPENAI_BASE_URL for your server, or "
            "OPENAI_API_KEY for OpenAI's. To go back to the recordings, unset AGENTLAB_MODEL."
        )
    if not (key.isascii() and key.isprintable()):
        raise CourseError("OPENAI_API_KEY holds a character that no key has. Copy the key again.")
    url = url or "https://api.openai.com/v1"
    if trust_env := _may_use_proxy(_host(url)):
        network.check_settings()
    http = _Http(follow_redirects=True, trust_env=trust_env)
    made = http.owner = openai.OpenAI(base_url=url, api_key=key or errors.NO_KEY, http_client=http)
    DETAILS[made] = {"options": request_options(), "api": api()}
    if (local := setting(serving.NAME).partition(" "))[0] == url:
        DETAILS[made]["address"] = local[2]
    offline.ASYNC_HTTP[made] = _async_http
    return made


def _async_http(owner: openai.OpenAI) -> httpx2.AsyncClient:
    http = _AsyncHttp(follow_redirects=True, trust_env=_may_use_proxy(owner.base_url.host))
    http.owner = owner
    return http


def explain(error: openai.OpenAIError, client: openai.OpenAI) -> str:
    """The package's account of a failed request, with the cures that only the course has."""
    if client.base_url.host == offline.HOST:  # the course's own check or the local model: there is no setting to blame
        body = getattr(error, "body", None)
        return str(body.get("message") if isinstance(body, dict) else error.__cause__ or error)
    explanation = errors.explain(error, client).replace(errors.WANTS_RESPONSES, RESPONSES_CURE)
    return f"{explanation}\n{OPTIONS_CURE}" if errors.CURES[400] in explanation else explanation


class _Http(httpx2.Client):
    """Every request passes through here, whether a lesson, the package or a framework makes it."""

    owner: openai.OpenAI

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = super().send(sent := _as_configured(request, self.owner), **options)
        if response.is_error:
            return _without_key(response, response.read(), self.owner)
        return response if sent.url == request.url else bridge.chat_response(response, errors.address(self.owner))


class _AsyncHttp(httpx2.AsyncClient):
    owner: openai.OpenAI

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(sent := _as_configured(request, self.owner), **options)
        if response.is_error:
            return _without_key(response, await response.aread(), self.owner)
        return response if sent.url == request.url else bridge.chat_response(response, errors.address(self.owner))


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


def _without_key(response: httpx2.Response, content: bytes, client: openai.OpenAI) -> httpx2.Response:
    """A notebook's outputs are saved and handed in, so no error may quote the key, even one that a cell prints."""
    text = errors.without_key(content.decode("utf-8", errors="replace"), client)
    if response.status_code in (401, 403):
        text = json.dumps({"error": {"message": errors.refusal(response.status_code, text, client)}})
    headers = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    return httpx2.Response(response.status_code, headers=headers, text=text, request=response.request)


def request_options() -> Json:
    try:
        options = json.loads(setting(OPTIONS) or "{}")
    except (ValueError, RecursionError):
        options = None
    if not isinstance(options, dict):
        raise CourseError(f"{OPTIONS} is not a JSON object. In a shell, keep its double quotes like this: '{EXAMPLE}'")
    if taken := SET_BY_LESSONS & set(options):
        raise CourseError(f"{OPTIONS} cannot set {min(taken)!r}, which each request sets for itself.")
    return options


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.hostname
    except ValueError:
        pass
    raise CourseError("OPENAI_BASE_URL is not a URL. Write it like http://localhost:8000/v1.")


def _may_use_proxy(host: str) -> bool:
    """A proxy from the environment cannot reach this computer's own servers."""
    return host not in ("127.0.0.1", "localhost", "::1")
