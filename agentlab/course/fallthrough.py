"""A recording's client: it replays what was recorded, and passes any other request to the local model."""

import json

import httpx2

from agentlab.course import endpoint, in_notebook
from agentlab.course.folders import is_held_to_recordings
from agentlab.local import embedding, llama, model, relay, shared
from agentlab.notebook import someone_is_there
from agentlab.testing import offline
from agentlab.testing.matching import CHAT, EMBEDDINGS, RESPONSES
from agentlab.testing.recordings import NotRecorded, Origin, Player
from agentlab.text import Json, visible

CHAT_MODELS_PATHS = (
    CHAT,
    RESPONSES,
    "/v1/completions",
    "/apply-template",
    "/tokenize",
)  # lesson 15 uses the last three
TEST_ADVICE = "Tests stay on the recordings. Undo the change, or run the lesson in JupyterLab."
LIVE = f"live {model.NAME}, the local model"


class FallThrough(offline.SlowTransport):
    def __init__(self, player: Player, origin: Origin) -> None:
        self.player, self.origin = player, origin
        self.embeds = origin.model == embedding.NAME
        self.paths = (EMBEDDINGS,) if self.embeds else CHAT_MODELS_PATHS

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        if refusal := offline.refusal(request, self.paths):
            return refusal
        body, path, only = json.loads(request.content), request.url.path, request.headers.get(offline.ONLY)
        if only != "local" and (exchange := self.player.find(body, path)):
            if in_notebook.cell.is_local:  # a reply is recorded until a label says otherwise
                in_notebook.label(visible(f"recorded replies of {self.origin.model}"))
            if path == CHAT and not only and _may_warm():
                in_notebook.cell.replayed = for_local_model(_opening(body), path, self.origin)
            return offline.as_recorded(exchange["reply"])
        if advice := self._why_not_live(only):
            missing = "The local model was asked for." if only == "local" else self.player.missing(body, path)
            raise NotRecorded(missing, advice)
        if not in_notebook.cell.is_local:
            in_notebook.label(self._label(body, path, only), local=True)
        if self.embeds:
            return embedding.respond(body)
        return relay.post(request, for_local_model(body, path, self.origin))

    def _why_not_live(self, only: str | None) -> str | None:
        if is_held_to_recordings():
            return TEST_ADVICE
        if only == "recorded":
            return (
                "An evaluation never mixes recorded and live replies. Add live=True to run it all on the local model."
            )
        if self.embeds and not embedding.is_installed():
            return embedding.NO_BUILD
        if self.embeds:
            is_there = embedding.is_downloaded()
            return None if is_there else in_notebook.how_to_download(embedding.DOWNLOAD_SIZE, "--embeddings")
        return None if can_go_live() else how_to_go_live()

    def _label(self, body: Json, path: str, only: str | None) -> str:
        if self.embeds:
            return f"live {embedding.NAME}, on this computer"
        if path == RESPONSES:
            return f"{LIVE}, through Responses"
        standing_in = "" if self.origin.model == model.NAME else f", in place of {visible(self.origin.model)}"
        difference = None if only else self.player.nearest(body, path)
        return f"{LIVE}{standing_in}" + (f" ({difference.path} is new)" if difference else "")


def for_local_model(body: Json, path: str, origin: Origin) -> Json:
    """With tool_choice "none", llama.cpp offers the tools as ever, but leaves a call as text."""
    return body | {"tool_choice": "none"} if origin.as_published and path == CHAT else body


def _opening(body: Json) -> Json:
    """The request as far as its first question. What follows will differ as soon as that is changed."""
    roles = [message.get("role") for message in body["messages"]]
    return body | {"messages": body["messages"][: roles.index("user") + 1]} if "user" in roles else body


def _may_warm() -> bool:
    """Only for a person, whose changes would go to a server of their own."""
    return someone_is_there() and can_go_live() and not shared.for_a_class() and not endpoint.setting("AGENTLAB_MODEL")


def can_go_live() -> bool:
    return (
        bool(shared.for_a_class()) or (llama.is_installed() and model.is_downloaded())
    ) and not is_held_to_recordings()


def how_to_go_live() -> str:
    if not llama.is_installed():
        return (
            "The local model has no build for this platform. Undo the change, or see what `agentlab doctor` suggests."
        )
    return model.notice() + in_notebook.how_to_download(model.DOWNLOAD_SIZE)
