"""Pass each new request to a real model, and keep its reply: for `agentlab record`, and for `agentlab.testing`."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx2

from agentlab.testing import offline
from agentlab.testing.matching import CHAT, RESPONSES
from agentlab.testing.recording_file import RecordingFile
from agentlab.testing.recordings import NotRecorded, Origin, Player, Recording, exchange
from agentlab.text import Json
from agentlab.wire import chat, responses
from agentlab.wire.errors import TOO_LONG, BadReply

APIS = {CHAT: chat, RESPONSES: responses}


class Recorder(offline.SlowTransport):
    def __init__(
        self, post: Callable[[httpx2.Request], httpx2.Response], origin: Origin, file: Path, earlier: Path | None = None
    ) -> None:
        """`post` reaches the real model. `earlier` is a recording whose replies may be used again."""
        self.post, self.origin, self.file = post, origin, RecordingFile(file)
        old = Recording.load(earlier) if earlier and earlier.exists() else None
        self.reusable = Player(old.exchanges if old and old.origin == origin else [])

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        if refusal := offline.refusal(request, [request.url.path]):
            return refusal
        body, path = json.loads(request.content), request.url.path
        origin = self.origin if self.origin.model else replace(self.origin, model=str(body.get("model")))
        if known := self._find(body, path, origin):
            return offline.as_recorded(known["reply"])
        if not (new := self.reusable.find(body, path)):
            response = self.post(request)
            if (reply := _whole_reply(response, path, bool(body.get("stream")))) is None:
                return response  # a fault is not what the model says, and must not be replayed forever
            new = exchange(body, reply, path)
        with self.file.lock:
            return offline.as_recorded((self._find(body, path, origin) or self.file.add(new, origin))["reply"])

    def _find(self, body: Json, path: str, origin: Origin) -> Json | None:
        known, held = self.file.find(body, path), self.file.origin
        if held and held.model != origin.model:
            raise NotRecorded(
                f"{self.file.path} holds {held.model}, not {origin.model}.", "Give each model its own file."
            )
        return known


def _whole_reply(response: httpx2.Response, path: str, streamed: bool) -> Json | list[Json] | None:
    try:
        if response.is_error:  # a request that is too long will always be, so that refusal is kept
            is_too_long = response.status_code == 400 and TOO_LONG.search(response.text)
            return {"error": response.json()["error"]} if is_too_long else None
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
