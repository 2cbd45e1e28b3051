"""The learner's own endpoint, as the environment describes it."""

import json
import os
from typing import Literal
from urllib.parse import urlsplit

import httpx2
import openai

from agentlab.course.endpoint_http import AsyncHttp, Http
from agentlab.course.errors import CourseError
from agentlab.evaluation.setting import DETAILS
from agentlab.local import network, serving
from agentlab.testing import offline
from agentlab.text import Json
from agentlab.wire import errors

API, OPTIONS = "AGENTLAB_API", "AGENTLAB_OPTIONS"
EXAMPLE = '{"reasoning_effort": "none"}'
OPTIONS_CURE = f"If it wants a request option, set {OPTIONS} to JSON, such as {EXAMPLE}."
RESPONSES_CURE = f"This model wants the Responses API. Set {API}=responses."
TIMEOUT, DEFAULT_TIMEOUT = "AGENTLAB_TIMEOUT", 120  # seconds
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
    http = Http(follow_redirects=True, trust_env=trust_env)
    made = http.owner = openai.OpenAI(base_url=url, api_key=key or errors.NO_KEY, http_client=http, timeout=_timeout())
    DETAILS[made] = {"options": request_options(), "api": api()}
    if (local := setting(serving.NAME).partition(" "))[0] == url:
        DETAILS[made]["address"] = local[2]
    offline.ASYNC_HTTP[made] = _async_http
    return made


def _timeout() -> httpx2.Timeout:
    seconds = setting(TIMEOUT) or str(DEFAULT_TIMEOUT)
    if not seconds.isdecimal() or not 0 < int(seconds) <= 86_400:
        raise CourseError(f"{TIMEOUT} must be a whole number of seconds from 1 to 86400, not {seconds!r}.")
    return httpx2.Timeout(int(seconds), connect=10)


def _async_http(owner: openai.OpenAI) -> httpx2.AsyncClient:
    http = AsyncHttp(follow_redirects=True, trust_env=_may_use_proxy(owner.base_url.host))
    http.owner = owner
    return http


def explain(error: openai.OpenAIError, client: openai.OpenAI) -> str:
    """The package's account of a failed request, with the cures that only the course has."""
    if client.base_url.host == offline.HOST:  # the course's own check or the local model: there is no setting to blame
        body = getattr(error, "body", None)
        return str(body.get("message") if isinstance(body, dict) else error.__cause__ or error)
    explanation = errors.explain(error, client).replace(errors.WANTS_RESPONSES, RESPONSES_CURE)
    explanation = explanation.replace(errors.WAIT_LONGER, f"set {TIMEOUT} to more seconds")
    return f"{explanation}\n{OPTIONS_CURE}" if errors.CURES[400] in explanation else explanation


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
