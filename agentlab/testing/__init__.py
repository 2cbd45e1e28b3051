"""Test your own agent on scripted replies or on a real model's, without the model. docs/testing.md is the manual."""

import functools
import json
import os
from pathlib import Path

import httpx2
import openai

from agentlab.testing import offline
from agentlab.testing.offline import async_twin
from agentlab.testing.recorder import Recorder
from agentlab.testing.recordings import NotRecorded, Origin, Player, Recording
from agentlab.testing.scripts import asks_for, scripted
from agentlab.wire import errors

__all__ = ["NotRecorded", "asks_for", "async_twin", "record", "replay", "scripted"]
ADVICE = "If the change is meant, record it: use record() in place of replay() once."


def record(path: str | os.PathLike[str], client: openai.OpenAI) -> openai.OpenAI:
    """A client that replays what the file holds. It puts any other request to `client`, and adds the reply."""
    if not isinstance(client, openai.OpenAI):
        raise TypeError("record needs an openai.OpenAI. For an asynchronous one, use async_twin(record(path, client)).")
    file = Path(path).expanduser().resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        Recording.load(file)  # if it is something else, say so before anything is paid for
    origin = Origin("", "unknown", errors.address(client), as_published=True)  # the model is the one that is asked for
    return offline.client_on(Recorder(functools.partial(offline.forward, client), origin, file))


def replay(path: str | os.PathLike[str]) -> openai.OpenAI:
    """A client that answers from the file alone. It needs no key, and raises NotRecorded at any other request."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise NotRecorded(f"There is no recording {file}.", "Make it with record(path, client).")
    player = Player(Recording.load(file).exchanges)

    def handle(request: httpx2.Request) -> httpx2.Response:
        if refusal := offline.refusal(request, [request.url.path]):
            return refusal
        body = json.loads(request.content)
        if exchange := player.find(body, request.url.path):
            return offline.as_recorded(exchange["reply"])
        raise NotRecorded(player.missing(body, request.url.path), ADVICE)

    return offline.client_on(httpx2.MockTransport(handle))
