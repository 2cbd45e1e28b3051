"""The two ways to reach a server: a program that we start, or a URL."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from agentlab.drivers.keeper import kept


@dataclass(frozen=True)
class Program:
    command: list[str]
    env: Mapping[str, str]
    cwd: str | Path | None

    def open(self, log: TextIO) -> Any:
        program, *arguments = kept(self.command)
        return stdio_client(
            StdioServerParameters(command=program, args=arguments, env=dict(self.env), cwd=self.cwd), log
        )

    def no_start(self, why: str, log: str) -> str:
        said = f"Its error output ends:\n{log}" if log else "Check that it is an MCP server that uses stdio."
        return f"The MCP server {self.command[0]} did not start: {why}. {said}"


@dataclass
class Remote:
    url: str
    headers: Mapping[str, str] = field(repr=False)
    status: int = 0  # of its last reply, which the SDK's errors leave out

    @contextlib.asynccontextmanager
    async def open(self, log: TextIO) -> AsyncIterator[Any]:
        async def note(response: httpx2.Response) -> None:
            self.status = response.status_code

        is_here = httpx2.URL(self.url).host in ("127.0.0.1", "localhost", "::1")  # where no proxy can reach
        options: dict[str, Any] = {"timeout": None, "trust_env": not is_here}  # our own timeouts apply
        async with (
            httpx2.AsyncClient(headers=self.headers, event_hooks={"response": [note]}, **options) as http,
            streamable_http_client(self.url, http_client=http, keep_open_on_network_error=True) as streams,
        ):
            yield streams

    def no_start(self, why: str, log: str) -> str:
        shown = httpx2.URL(self.url).copy_with(userinfo=b"", query=None)  # either may hold a key
        if self.status in (401, 403):
            return f"The MCP server at {shown} refused us ({self.status}). Pass its key in headers=."
        why = f"it answered {self.status}" if self.status >= 300 else why.replace(self.url, str(shown))
        return f"No MCP server answers at {shown}: {why}. Check that it runs, and the path, which is often /mcp."
