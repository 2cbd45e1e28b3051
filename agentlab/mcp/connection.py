"""One server, behind calls that block. The official SDK is asynchronous, so it runs on a thread of its own."""

import contextlib
import contextvars
import functools
import tempfile
import threading
from collections.abc import Iterator
from concurrent import futures
from typing import Any, TextIO

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types

from agentlab import progress as tell_hooks
from agentlab.cancel import CancelToken, TimedOut, current_token
from agentlab.errors import ToolError
from agentlab.mcp.transports import Program, Remote
from agentlab.text import shorten, visible
from agentlab.tools.results import as_text

MAX_PAGES = 1_000


class ServerError(ToolError):
    """An MCP server did not start, has stopped, or says that a call failed."""


class Connection:
    """A session with the server, which is opened again if the server has let it expire."""

    def __init__(self, portal: BlockingPortal, server: Program | Remote, log: TextIO, start_timeout: float) -> None:
        self.portal, self.server, self.log, self.start_timeout = portal, server, log, start_timeout
        self.closed, self.one_opening = False, threading.Lock()
        self.client, self.tools = self._open()

    def _open(self) -> tuple[Client, list[types.Tool]]:
        ready: futures.Future[tuple[Client, list[types.Tool]]] = futures.Future()
        session = self.portal.start_task_soon(_hold_open, self.server, self.log, ready)
        if not futures.wait([ready, session], self.start_timeout, futures.FIRST_COMPLETED).done:
            session.cancel()
            raise _no_start(self.server, f"it gave no list of tools in {self.start_timeout:g} s", self.log)
        if not ready.done():
            raise _no_start(self.server, _cause(session.exception()), self.log)
        return ready.result()

    def call(self, name: str, arguments: dict[str, Any], timeout: float) -> types.CallToolResult:
        if self.closed:
            raise ServerError("the server was stopped at the end of its `with` block")
        client = self.client
        try:
            try:
                return self._call(client, name, arguments, timeout)
            except SessionNotFoundError:  # the server has not run the call, so it is safe to send again
                with self.one_opening:
                    if self.client is client:
                        self.client, _ = self._open()
                return self._call(self.client, name, arguments, timeout)
        except TimedOut:
            raise TimedOut(f"{name} did not finish in {timeout:g} s. Its work may still be going on.") from None
        except ConnectionClosedError:
            raise ServerError("the server has stopped. If that was during this call, it may have run.") from None
        except MCPError as error:
            raise ServerError(str(error)) from None

    def _call(self, client: Client, name: str, arguments: dict[str, Any], timeout: float) -> types.CallToolResult:
        caller = contextvars.copy_context()

        async def report(progress: float, total: float | None, message: str | None) -> None:
            caller.run(tell_hooks, min(max(progress / total, 0), 1) if total else None, message or "")

        future = self.portal.start_task_soon(
            functools.partial(client.call_tool, name, arguments, progress_callback=report)
        )
        try:
            ticks = CancelToken(current_token.get()).ticks(timeout)
            while not future.done():
                futures.wait([future], next(ticks))
            return future.result()
        finally:
            future.cancel()  # if it is still under way, the SDK tells the server


@contextlib.contextmanager
def connected(server: Program | Remote, timeout: float) -> Iterator[Connection]:
    """However the block ends, a program and what it started end too."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log, start_blocking_portal() as portal:
        try:
            connection = Connection(portal, server, log, timeout)
            try:
                yield connection
            finally:
                connection.closed = True
        finally:
            portal.call(portal.stop, True)  # cancels the sessions and any call. Leaving the portal waits for them.


async def _hold_open(server: Program | Remote, log: TextIO, ready: "futures.Future[Any]") -> None:
    try:
        await _session(server, log, ready, "auto")
    except Exception:  # some older servers quit when they meet the newest handshake
        if ready.done():
            raise
        await _session(server, log, ready, "legacy")


async def _in_todays_form(message: Any, call_next: Any) -> Any:
    """The SDK refuses a whole list for one odd schema, and a whole result for one part that it does not know."""
    result = await call_next(message)
    for tool in result.get("tools", ()) if message.method == "tools/list" else ():
        schema = {key: value for key, value in (tool.get("inputSchema") or {}).items() if value is not None}
        tool["inputSchema"] = {"properties": {}} | schema | {"type": "object"}  # OpenAI wants both
        tool.pop("outputSchema", None)  # we do not use it
    if message.method == "tools/call" and result.get("resultType", "complete") == "complete":
        parts = result.get("content") or ([result["toolResult"]] if "toolResult" in result else [])
        result["content"] = [part if _is_known(part) else {"type": "text", "text": as_text(part)} for part in parts]
    return result


def _is_known(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "image", "audio", "resource", "resource_link")


async def _session(server: Program | Remote, log: TextIO, ready: "futures.Future[Any]", mode: str) -> None:
    # A result that does not fit the server's own schema is still the result of work that has been done.
    options: dict[str, Any] = {"mode": mode, "middleware": [_in_todays_form], "validate_tool_results": False}
    async with Client(server.open(log), **options) as client:
        tools, cursor = [], None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if (cursor := page.next_cursor) is None:  # an empty one is a cursor like any other
                ready.set_result((client, tools))
                await anyio.sleep_forever()
        raise ServerError(f"its list of tools goes on past {MAX_PAGES:,} pages")


def _cause(error: BaseException | None) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else shorten(str(error), 300)


def _no_start(server: Program | Remote, why: str, log: TextIO) -> ServerError:
    log.seek(0)
    return ServerError(visible(server.no_start(why, log.read()[-1000:].strip())))
