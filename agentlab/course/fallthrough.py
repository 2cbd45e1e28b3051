"""A recording's client: it replays what was recorded, and passes any other request to the local model."""

import asyncio
import json
import os
from collections.abc import Callable

import httpx2
import openai

from agentlab.course import in_notebook, offline
from agentlab.course.local import llama, model, relay, shared
from agentlab.course.recordings import NotRecorded, Origin, Player
from agentlab.drivers.waiting import in_thread
from agentlab.guards.cancel import TICK, Stop, current_stop
from agentlab.text import Json, visible

RECORDED_ONLY = "AGENTLAB_RECORDED_ONLY"
ONLY = "X-Agentlab-Only"  # a header that holds a client to one source: "recorded" or "local"
LIVE = f"live {model.NAME}, the local model"


class FallThrough(httpx2.MockTransport):
    def __init__(self, player: Player, origin: Origin, test_advice: str) -> None:
        self.player, self.origin, self.test_advice = player, origin, test_advice

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        if refusal := offline.refusal(request, responses=True):
            return refusal
        body, only = json.loads(request.content), request.headers.get(ONLY)
        if request.url.path.endswith("/responses"):
            return self._responses(request, body)
        if only != "local" and (exchange := self.player.find(body)):
            if in_notebook.cell.is_local:  # a reply is recorded until a label says otherwise
                in_notebook.label(visible(f"recorded replies of {self.origin.model}"))
            return offline.as_response(exchange["reply"])
        if advice := self._why_not_live(only):
            raise NotRecorded("The local model was asked for." if only == "local" else self._missing(body), advice)
        if not in_notebook.cell.is_local:
            in_notebook.label(LIVE if only == "local" else self._label(body), local=True)
        if self.origin.as_published:
            body["tool_choice"] = "none"  # llama.cpp then offers the tools as ever, but leaves a call as text
        return relay.post(request, body)

    def _responses(self, request: httpx2.Request, body: Json) -> httpx2.Response:
        if advice := self._why_not_live(request.headers.get(ONLY)):
            raise NotRecorded("The recordings hold Chat Completions only, and this request is for Responses.", advice)
        if not in_notebook.cell.is_local:
            in_notebook.label(f"{LIVE}, through Responses", local=True)
        return relay.post(request, body)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await _off_the_loop(lambda: self.handle_request(request))

    def _why_not_live(self, only: str | None) -> str | None:
        if is_held_to_recordings():
            return self.test_advice
        if only == "recorded":
            return (
                "An evaluation never mixes recorded and live replies. Add live=True to run it all on the local model."
            )
        return None if can_go_live() else how_to_go_live()

    def _missing(self, body: Json) -> str:
        return f"No reply was recorded for this request. {self.player.nearest(body) or 'The recording is empty.'}"

    def _label(self, body: Json) -> str:
        standing_in = "" if self.origin.model == model.NAME else f", in place of {visible(self.origin.model)}"
        difference = self.player.nearest(body)
        return f"{LIVE}{standing_in}" + (f" ({difference.path} is new)" if difference else "")


async def _off_the_loop(work: Callable[[], httpx2.Response]) -> httpx2.Response:
    stop = Stop(current_stop.get())
    token = current_stop.set(stop)
    reply = in_thread(work)
    try:
        while not reply.done():  # ipykernel acts on an interrupt only when the event loop next wakes
            await asyncio.sleep(TICK)
        response: httpx2.Response = reply.result()
        return response
    finally:
        stop.request("cancelled")  # if the task was, the relay hangs up
        current_stop.reset(token)


def is_held_to_recordings() -> bool:
    # pytest names its current test in the environment, which the kernels that nbval starts inherit.
    under_nbval = os.environ.get("PYTEST_CURRENT_TEST", "").partition("::")[0].endswith(".ipynb")
    return under_nbval or os.environ.get(RECORDED_ONLY) == "1"


def can_go_live() -> bool:
    return (
        bool(shared.for_a_class()) or (llama.is_installed() and model.is_downloaded())
    ) and not is_held_to_recordings()


def how_to_go_live() -> str:
    if not llama.is_installed():
        return (
            "The local model has no build for this platform. Undo the change, or see what `agentlab doctor` suggests."
        )
    command = "%run -m agentlab download" if in_notebook.offer_download() else "agentlab download"
    return f"For a real answer, download the model once ({model.DOWNLOAD_SIZE}) and run this again:  {command}"


def one_source(client: openai.OpenAI, live: bool) -> openai.OpenAI:
    """The same client, but one that never falls through, or one that always does. Any other kind is unchanged."""
    if client.base_url.host != offline.HOST:
        return client
    return client.with_options(default_headers={ONLY: "local" if live else "recorded"})


def is_always_live(client: openai.OpenAI) -> bool:
    return client.default_headers.get(ONLY) == "local"
