"""A failed request names its real cause. Every server here is scripted, and on loopback."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import openai
import pytest
from helpers import certificate

from agentlab import Agent, AgentError, tool
from agentlab.toolbox.calculator import calculate

KEY = "sk-Zq81xWv7Lp03Kd55"


def failure(url):
    with pytest.raises(AgentError) as caught:
        Agent([tool(calculate)], openai.OpenAI(base_url=url, api_key=KEY, max_retries=0), "m").run("?")
    return f"{caught.value}\n{caught.value.__cause__}"


@pytest.mark.parametrize("words", ["This service is not offered in your country.", "账户余额不足"])
def test_a_403_keeps_its_words_and_loses_the_key(http, words):
    said = failure(http(lambda path, body: (403, {"error": {"message": f"{words} Key: sk-Zq8***Kd55"}})).url)
    assert words in said and "Kd55" not in said and "key was refused" not in said


def test_zhipus_overflow_is_an_overflow(http):
    server = http(lambda path, body: (400, {"error": {"code": "1261", "message": "Prompt 超长"}}))
    assert "max_context_tokens" in failure(server.url)


def test_a_502_from_a_proxy_names_the_proxy(http, monkeypatch):
    proxy, server = http(lambda path, body: (502, "Bad Gateway")), http(lambda path, body: (200, {}))
    for name in ("no_proxy", "NO_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
    assert "HTTP_PROXY" in failure(server.url) and proxy.seen and not server.seen


def test_an_untrusted_certificate_is_not_a_server_that_is_down(tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate(tmp_path, "own"), tmp_path / "own.key")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        said = failure(f"https://127.0.0.1:{server.server_port}/v1")
    assert "does not trust" in said and "cannot be reached" not in said
