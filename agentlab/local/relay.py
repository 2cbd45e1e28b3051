"""Send a request to the shared server, and hang up as soon as nobody waits for the reply. That stops the model.

This uses http.client, whose socket can be watched while the model works. A call through httpx2 cannot be given up.
"""

import asyncio
import http.client
import json
import math
import select
import time
import weakref
from collections.abc import AsyncIterator, Iterator

import httpx2

from agentlab.cancel import TICK, cancelled
from agentlab.local import shared, warming
from agentlab.local.errors import LocalModelError
from agentlab.text import Json

DIED = "The local model's server stopped before it had replied. It may have run out of memory. Try again."
CLASS_IS_DOWN = "The class's model server does not answer. Try again in a moment, or tell your instructor."
_unfinished: "weakref.WeakSet[Body]" = weakref.WeakSet()


def post(request: httpx2.Request, body: Json) -> httpx2.Response:
    """If the server has died, or dies before it replies, a new one is asked."""
    server = None
    for _ in range(2):
        server = shared.address(broken=server)
        warming.make_way(server, body)
        try:
            return _post(server, request.url.path, body, request.extensions.get("timeout", {}).get("read"))
        except (ConnectionError, http.client.HTTPException):
            continue
    raise LocalModelError(CLASS_IS_DOWN if shared.for_a_class() else DIED)


def hang_up() -> None:
    """Give up every stream that is still being written."""
    for body in list(_unfinished):
        body.close()


def _post(server: shared.Address, path: str, body: Json, timeout: float | None) -> httpx2.Response:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=timeout)
    headers = {"Authorization": f"Bearer {server.key}", "Content-Type": "application/json", "Connection": "close"}
    end = time.monotonic() + (timeout or math.inf)
    try:
        connection.request("POST", path, json.dumps(body).encode("utf-8"), headers)
        while not select.select([connection.sock], [], [], TICK)[0]:
            if cancelled() or time.monotonic() > end:
                raise httpx2.ReadTimeout("gave up waiting for the local model")
        reply = connection.getresponse()
    except BaseException:
        connection.close()
        raise
    kind = {"Content-Type": reply.getheader("Content-Type", "")}
    return httpx2.Response(reply.status, headers=kind, stream=Body(connection, reply))


class Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A reply's bytes, as they arrive."""

    def __init__(self, connection: http.client.HTTPConnection, reply: http.client.HTTPResponse) -> None:
        self.connection, self.reply = connection, reply
        _unfinished.add(self)

    def __iter__(self) -> Iterator[bytes]:
        while piece := self._read():
            yield piece

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await asyncio.to_thread(self._read):
            yield piece

    def _read(self) -> bytes:
        try:
            return self.reply.read1()
        except (OSError, http.client.HTTPException):
            raise httpx2.ReadError(DIED) from None

    def close(self) -> None:
        self.reply.close()
        self.connection.close()

    async def aclose(self) -> None:
        self.close()
