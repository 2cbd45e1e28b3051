"""The learner's own endpoint, as the environment describes it."""

import json
import os
import weakref
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx2
import openai

from agentlab.course import offline
from agentlab.course.errors import CourseError
from agentlab.text import Json
from agentlab.wire import errors, responses

API, OPTIONS = "AGENTLAB_API", "AGENTLAB_OPTIONS"
EXAMPLE = '{"reasoning_effort": "none"}'
OPTIONS_CURE = f"If it wants a request option, set {OPTIONS} to JSON, such as {EXAMPLE}."
RESPONSES_CURE = f"This model wants the Responses API. Set {API}=responses. Loops written by hand cannot use it."
SET_BY_LESSONS = {"model", "messages", "input", "tools", "stream"}
OPTIONS_OF: weakref.WeakKeyDictionary[openai.OpenAI, Json] = weakref.WeakKeyDictionary()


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
    http = _Http(follow_redirects=True, trust_env=_may_use_proxy(_host(url)))
    made = http.owner = openai.OpenAI(base_url=url, api_key=key or errors.NO_KEY, http_client=http)
    OPTIONS_OF[made] = _options()
    vars(made)["agentlab_api"] = api()  # an Agent that is not told which API to use looks here
    return made


def async_http(owner: openai.OpenAI) -> httpx2.AsyncClient:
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
        response = super().send(_with_options(request, self.owner), **options)
        return _without_key(response, response.read(), self.owner) if response.is_error else response


class _AsyncHttp(httpx2.AsyncClient):
    owner: openai.OpenAI

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(_with_options(request, self.owner), **options)
        return _without_key(response, await response.aread(), self.owner) if response.is_error else response


def _with_options(request: httpx2.Request, client: openai.OpenAI) -> httpx2.Request:
    """An option that the request sets itself wins."""
    options = OPTIONS_OF.get(client)
    if not options or not request.url.path.endswith(("/chat/completions", "/responses")):
        return request
    if request.url.path.endswith("/responses"):
        options = responses.translated(options)
    body, headers = options | json.loads(request.content), request.headers.copy()
    del headers["Content-Length"]
    return httpx2.Request(request.method, request.url, headers=headers, json=body, extensions=request.extensions)


def _without_key(response: httpx2.Response, content: bytes, client: openai.OpenAI) -> httpx2.Response:
    """A notebook's outputs are saved and handed in, so no error may quote the key, even one that a cell prints."""
    text = errors.without_key(content.decode("utf-8", errors="replace"), client)
    if response.status_code in (401, 403):
        text = json.dumps({"error": {"message": errors.REFUSED}})
    headers = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    return httpx2.Response(response.status_code, headers=headers, text=text, request=response.request)


def _options() -> Json:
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
