"""Pass each new request to a real model, and keep its reply: for `agentlab record`, and for `agentlab.testing`."""

import functools
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from agentlab.testing import offline
from agentlab.testing.matching import CHAT, RESPONSES
from agentlab.testing.recordings import Origin, Player, Recording, exchange
from agentlab.text import Json
from agentlab.wire import chat, responses
from agentlab.wire.errors import BadReply

APIS = {CHAT: chat, RESPONSES: responses}
_one_writer = threading.Lock()


@dataclass(eq=False)
class Recorder(offline.SlowTransport):
    post: Callable[[str, Json], httpx2.Response]  # a path and a body, to the real model
    origin: Origin
    file: Path
    earlier: Path | None = None  # a recording whose replies may be used again
    size: int = -1  # of the file, as this recorder last saw it

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        if refusal := offline.refusal(request, [request.url.path]):
            return refusal
        body, path = json.loads(request.content), request.url.path
        with _one_writer:
            if known := self._as_it_is_now().find(body, path):
                return offline.as_response(known["reply"])
        if not (new := self._reusable.find(body, path)):
            response = self.post(path, body)
            if (reply := _whole_reply(response, path, bool(body.get("stream")))) is None:
                return response  # a fault is not what the model says, and must not be replayed for ever
            new = exchange(body, reply, path)
        with _one_writer:
            if not (known := self._as_it_is_now().find(body, path)):  # another thread may have asked the same
                self.player.add(new)
                self.recording.exchanges.append(new)
                self.recording.save(self.file)
                self.size = self._size()
        return offline.as_response((known or new)["reply"])

    def _as_it_is_now(self) -> Player:
        if self.size != self._size():  # another client, or a script that the lesson runs, has added to the file
            self.recording = self._load(self.file)
            self.player, self.size = Player(self.recording), self._size()
        return self.player

    def _size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0

    @functools.cached_property
    def _reusable(self) -> Player:
        return Player(self._load(self.earlier))

    def _load(self, file: Path | None) -> Recording:
        found = Recording.load(file) if file and file.exists() else None
        return found if found and found.origin == self.origin else Recording(self.origin)


def _whole_reply(response: httpx2.Response, path: str, streamed: bool) -> Json | list[Json] | None:
    if response.is_error:
        return None
    try:
        if not streamed:
            reply: Json = response.json()
            if path in APIS:
                APIS[path].read(reply, "")
            return reply if isinstance(reply, dict) else None
        data = [event.data.strip() for event in httpx2.EventSource(response) if event.data.strip()]
        chunks: list[Any] = [each if each == chat.DONE else json.loads(each) for each in data]
        if path in APIS:
            APIS[path].read(APIS[path].assemble(chunks[:-1] if path == RESPONSES and chat.DONE in data else chunks), "")
        return [chunk for chunk in chunks if chunk != chat.DONE]
    except (BadReply, httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        return None
