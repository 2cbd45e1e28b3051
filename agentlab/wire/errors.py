"""When a request fails, say what went wrong and how to cure it, and keep the key out of the message."""

import re
import ssl
import urllib.request

import httpx2
import openai

from agentlab.text import shorten, visible

Client = openai.OpenAI | openai.AsyncOpenAI
NO_KEY = "not-needed"  # what a client is given where there is no key, since the SDK refuses to go without
CURES = {
    400: "Check that the model and the server support tool calls and the request options that you set.",
    401: "The key was refused. Check the client's api_key, or OPENAI_API_KEY.",
    402: "The account is out of credit. Top it up, or use a local model.",
    403: "The request is not allowed. The cause may be the key's permissions, the account's balance, or your region.",
    404: "Check the model's name, and that the base URL ends where /chat/completions begins (usually in /v1).",
    422: "It does not accept a field of the request. Check the options that you set, and the tools' schemas.",
    429: "The account is over its rate limit or out of credit. Wait, or check its quota.",
    502: "A proxy or a gateway on the way could not reach the model's server. Check both.",
}
# Servers have no common code for this, so it is known by its words.
TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|max_(model|seq)_len|maximum (model|prompt) length|"
    r"(prompt|input|context|messages?) (is |was )?too (long|large)|(prompt|input)( length| token count)?.{0,20} exceed|"
    r"prompt ?超长",
    re.IGNORECASE,
)
# Some servers parse a model's call themselves, and answer with an error if they cannot.
BROKEN_CALL = re.compile(
    r"tool_use_failed|failed_generation|malformed_function_call|"
    r"(fail\w* to|error|could not|unable to) pars\w* (the )?(tool|function)[ _]call",
    re.IGNORECASE,
)
WANTS_RESPONSES = 'This model wants the Responses API: pass api="responses" to the Agent.'
WAIT_LONGER = "raise the client's timeout"
NO_RESPONSES = 'Check the model\'s name and the base URL. A server that lacks /responses needs api="chat".'
REFUSED = "The key was refused. The server's own words are left out, since they may quote it."
TRUST = "Check the address. If your network has a certificate authority of its own, name its file in SSL_CERT_FILE."
SHORTEN = (
    "It is too long for the model's context. Set Agent(max_context_tokens=...) to well under the model's "
    "limit, or lower it if it is set."
)


class BadReply(openai.OpenAIError):
    """The server said that all was well, but sent no usable reply."""

    def __init__(self, message: str, retry: bool = True) -> None:
        super().__init__(message)
        self.retry = retry


class Stalled(BadReply):
    """A stream began, and then nothing came for the length of the client's timeout."""


def is_a_broken_call(error: openai.OpenAIError) -> bool:
    """Then the fault is the model's, not the set-up's."""
    return bool(BROKEN_CALL.search(f"{error} {getattr(error, 'body', '')}"))


def is_untrusted(error: BaseException | None) -> bool:
    """Whether a certificate that could not be verified is among the error's causes."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _proxy_variable(url: httpx2.URL) -> str | None:
    proxies = {} if urllib.request.proxy_bypass(url.host) else urllib.request.getproxies()
    return next((f"{scheme.upper()}_PROXY" for scheme in (url.scheme, "all") if scheme in proxies), None)


def address(client: Client) -> str:
    """The client's base URL, without the parts that can hold a secret."""
    url = client.base_url.copy_with(username=None, password=None, query=None)
    return without_key(str(url).rstrip("/"), client)


def without_key(text: str, client: Client) -> str:
    for secret in filter(None, (client.api_key, client.base_url.password)):
        # A placeholder key such as "x" would otherwise be found inside ordinary words.
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "[key]", text)
    return text


def refusal(status: int, said: str, client: Client) -> str:
    """A refusal often quotes a part of the key. A 401 says nothing else. A 403 does, so it loses only that part."""
    if status == 401:
        return REFUSED
    key = client.api_key
    parts = {"**", *(key[start : start + 4] for start in range(len(key) - 3))}
    words = re.split(r"""([\s"',]+)""", without_key(said[:2000], client))
    return "".join("[key]" if any(part in word for part in parts) else word for word in words)


def hide_key(error: BaseException | None, client: Client) -> None:
    """Take the key out of an error and its causes, since a traceback prints them all."""
    while error:
        if (status := getattr(error, "status_code", None)) in (401, 403):
            error.args = (refusal(status, str(error), client),)
        error.args = tuple(without_key(arg, client) if isinstance(arg, str) else arg for arg in error.args)
        error = error.__cause__


def explain(error: openai.OpenAIError, client: Client) -> str:
    server = "The server" if client.base_url.host.endswith(".invalid") else f"The server at {address(client)}"
    said = visible(shorten(without_key(str(error), client), 500))
    if isinstance(error, openai.APITimeoutError):
        return f"{server} did not answer in time. Check its load, or {WAIT_LONGER}."
    if isinstance(error, Stalled):
        return f"{server} stalled in the middle of its reply. Check its load, or {WAIT_LONGER}."
    if is_untrusted(error):
        return f"{server} has a certificate that this computer does not trust. {TRUST}"
    if isinstance(error, openai.APIConnectionError):
        return f"{server} cannot be reached. Start it, or correct the base URL (OPENAI_BASE_URL) or the proxy."
    status = getattr(error, "status_code", None)
    from_server = isinstance(error, BadReply | openai.APIError) and status not in (401, 403, 429)
    if from_server and (status == 413 or TOO_LONG.search(f"{error} {getattr(error, 'body', '')}")):
        return f"{server} refused a request. {SHORTEN}\n{said}"
    if isinstance(error, openai.APIStatusError):
        if error.status_code in (401, 403):
            said = "" if status == 401 else visible(shorten(refusal(403, str(error), client), 500))
            if client.api_key == NO_KEY:
                return f"{server} wants a key, and no key is set. Set OPENAI_API_KEY.\n{said}".rstrip()
        cure = CURES.get(error.status_code, "Try again later, or look at the server's log.")
        if error.status_code in (407, 502, 503, 504) and (variable := _proxy_variable(error.request.url)):
            cure = f"That may be the answer of the proxy in {variable}. To bypass it, add this host to NO_PROXY."
        elif error.request.url.path.endswith("/responses"):
            cure = NO_RESPONSES if error.status_code == 404 else cure
        elif "/responses" in str(error):
            cure = WANTS_RESPONSES
        return f"{server} answered with status {error.status_code}. {cure}\n{said}".rstrip()
    if isinstance(error, BadReply | openai.APIError):
        return f"{server} failed: {said}\nCheck that the base URL is that of an OpenAI-compatible API, then try again."
    return str(error)
