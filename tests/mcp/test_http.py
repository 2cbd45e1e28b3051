"""MCP over streamable HTTP, on a server that is built with the official SDK."""

import subprocess
import sys

import httpx2
import pytest
from helpers import command, completion, free_port, results, run_script, states, wait_for, wire_call

from agentlab.course import asks_for
from agentlab.mcp import ServerError, mcp_tools

SERVER = """
import asyncio, os, sys, uvicorn
from mcp.server import MCPServer
from starlette.responses import Response

server = MCPServer("test")

@server.tool()
def shout(text: str) -> str:
    return text.upper()

@server.tool()
async def hang() -> str:
    await asyncio.sleep(600)

@server.tool()
def die() -> str:
    os._exit(1)

inner = server.streamable_http_app(json_response=sys.argv[2] == "json", stateless_http=sys.argv[2] == "json")

live, expired = set(), set()

async def app(scope, receive, send):
    headers = dict(scope.get("headers", ()))
    if scope.get("path") == "/mcp/expire":
        ended = live - expired
        expired.update(live)
        return await Response(str(len(ended)))(scope, receive, send)
    if sys.argv[2] == "sessions" and headers.get(b"mcp-method") == b"server/discover":  # as an older server answers
        return await Response(status_code=400)(scope, receive, send)
    if session := headers.get(b"mcp-session-id"):
        live.add(session)
    if session in expired:
        return await Response(status_code=404)(scope, receive, send)
    is_known = scope["type"] != "http" or (b"authorization", b"Bearer key") in scope["headers"]
    await (inner if is_known else Response(status_code=401))(scope, receive, send)

uvicorn.run(app, port=int(sys.argv[1]), log_level="critical")
"""
KEY = {"Authorization": "Bearer key"}


@pytest.fixture
def url(request):
    port = free_port()
    address = f"http://127.0.0.1:{port}/mcp"

    def answers():
        assert server.poll() is None
        try:
            return httpx2.get(address)
        except httpx2.TransportError:
            return None

    with subprocess.Popen([sys.executable, "-c", SERVER, str(port), getattr(request, "param", "events")]) as server:
        try:
            wait_for(answers)
            yield address
        finally:
            server.kill()


@pytest.mark.parametrize("url", ["events", "json"], indirect=True)
def test_calls_work_and_neither_a_hang_nor_a_death_ends_the_run(url):
    shout = asks_for("shout", text="tea 茶")
    with mcp_tools(url, headers=KEY, permission="auto", timeout=3) as tools:
        run = run_script(tools, shout, asks_for("hang"), shout, asks_for("die"), shout, "Done.")
    assert results(run)[0] == results(run)[2] == "TEA 茶" and run.answer == "Done."
    assert [state == "done" for state in states(run)] == [True, False, True, False, False]


def test_a_wrong_key_path_or_port_is_named_and_no_key_is_shown(url):
    for address, headers, words in [
        (url, None, r"refused us \(401\)"),
        (f"{url}x", KEY, "answered 404"),
        (f"http://127.0.0.1:{free_port()}/mcp", KEY, "No MCP server answers"),
    ]:
        with pytest.raises(ServerError, match=words) as caught, mcp_tools(f"{address}?token=secret", headers=headers):
            pass
        assert "secret" not in str(caught.value)


def test_chat_uses_it_and_asks_first(url, http):
    replies = iter([completion(calls=[wire_call("shout", '{"text": "hi"}')]), completion("Shouted.")])
    model = http(lambda path, body: (200, next(replies)))
    settings = {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": model.url}
    done = command("chat", "--mcp", url, "--header", "Authorization: Bearer key", stdin="Go.\ny\n", **settings)
    assert "Shouted." in done.stdout and model.seen[-1]["body"]["messages"][-1]["content"] == "HI"


@pytest.mark.parametrize("url", ["sessions"], indirect=True)
def test_an_expired_session_is_opened_again_and_the_call_is_not_lost(url):
    with mcp_tools(url, headers=KEY, permission="auto") as (shout, *_):
        for word in ("one", "two", "three"):
            assert shout(text=word) == word.upper()
            assert httpx2.post(url + "/expire").text == "1"
