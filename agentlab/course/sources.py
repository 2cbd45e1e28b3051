"""Where a lesson's replies come from: a recording with the local model behind it, or the learner's own endpoint."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import openai

from agentlab.course import endpoint, fonts, in_notebook
from agentlab.course.errors import CourseError
from agentlab.course.fallthrough import LIVE, FallThrough
from agentlab.course.folders import originals
from agentlab.course.recording_plan import PLAN, recorder_for
from agentlab.evaluation.setting import DETAILS
from agentlab.local import embedding
from agentlab.local import model as local_model
from agentlab.testing import offline, scripts
from agentlab.testing.recordings import Player, Recording
from agentlab.text import visible
from agentlab.wire import errors

DEFAULT_MODEL = local_model.NAME
FINETUNED = local_model.home() / "granite-4.0-350m-finetuned.gguf"  # docs/finetuning.md has the command that makes it
SETUPS = {  # the servers that lessons are recorded on: the model, and whether it is served as published
    "native": (DEFAULT_MODEL, False),
    "text": (DEFAULT_MODEL, True),
    "larger": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", True),
    "finetuned": (str(FINETUNED), False),
    "embeddings": (embedding.NAME, True),
}


@dataclass(frozen=True)
class Source:
    client: openai.OpenAI
    model: str
    description: str
    live: bool = False


def connect(lesson: str, *, pin: bool = False, setup: str = "native") -> tuple[openai.OpenAI, str]:
    """A client and the name of its model. Prints which source they use.

    A request that is not in the recording goes to the local model, once that is downloaded.

    Args:
        lesson: The name of the recording to replay, such as "02_the_loop".
        pin: Replay it even when AGENTLAB_MODEL is set, for cells that discuss one particular reply.
        setup: Which server the recording was made on. Any but "native" is always pinned.
    """
    in_notebook.watch_cells()
    fonts.add_chinese()
    source = choose(lesson, pin=pin, setup=setup)
    in_notebook.label(source.description)
    return source.client, source.model


def scripted(replies: Iterable[scripts.Line]) -> openai.OpenAI:
    """A client that gives these replies in order, whatever it is asked. In a lesson, it says that it is scripted."""
    print("Source: scripted replies. No model is involved.")
    return scripts.scripted(replies)


def choose(lesson: str, *, pin: bool = False, setup: str = "native") -> Source:
    if setup not in SETUPS:
        raise CourseError(f"setup must be one of {', '.join(SETUPS)}, not {setup!r}.")
    file_name = f"{lesson}.json" if setup == "native" else f"{lesson}.{setup}.json"
    if plan := os.environ.get(PLAN):
        recorder = recorder_for(plan, setup, file_name)
        model = recorder.origin.model
        return Source(offline.client_on(recorder), model, f"live {model}, being recorded.")
    pin = pin or setup != "native"
    if (model := endpoint.setting("AGENTLAB_MODEL")) and not pin:
        client = endpoint.client()
        return Source(client, model, visible(f"live {model} at {errors.address(client)}"), live=True)
    return _recorded(file_name, pin)


def local_behind(recorded: Source) -> Source:
    """The local model alone, to which this recording falls through."""
    return Source(offline.one_source(recorded.client, live=True), recorded.model, LIVE, live=True)


def _recorded(file_name: str, pin: bool) -> Source:
    # The course folder's own copy comes first: it matches the learner's lessons, however old they are.
    files = (folder.resolve() / "recordings" / file_name for folder in (Path.cwd(), originals()))
    if not (file := next(filter(Path.is_file, files), None)):
        known = ", ".join(sorted({file.name.split(".")[0] for file in originals().glob("recordings/*.json")}))
        raise CourseError(f"There is no recording named {file_name!r}. These exist: {known}.")
    recording = Recording.load(file)
    origin, transport = recording.origin, FallThrough(Player(recording.exchanges), recording.origin)
    how = "pinned" if pin else "offline"
    DETAILS[client := offline.client_on(transport)] = {"recorded": asdict(origin), "local": local_model.FILE_SHA256}
    return Source(client, origin.model, visible(f"recorded replies of {origin.model} ({how})"))
