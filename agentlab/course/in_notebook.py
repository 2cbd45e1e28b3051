"""What a learner sees of the sources: a label when the source changes, and a short message when one fails."""

import functools
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any

import httpx2
import openai

from agentlab.course import endpoint, folders
from agentlab.course.endpoint_http import NoMessage
from agentlab.language import N_, tr
from agentlab.local import relay, warming
from agentlab.text import Json, visible
from agentlab.wire import errors

NOT_RUN = N_(
    "If a cell above defines `{name}`, it has not run in this kernel. Choose Run > Run All Above Selected Cell."
)


@dataclass
class Cell:
    """What has happened since the running cell began. A script is one long cell."""

    is_local: bool = False
    needs: tuple[str, ...] = ()  # a download: its size, and then its options
    replayed: Json | None = None  # a recorded request, which the local model could answer once it is changed


cell = Cell()


def label(description: str, local: bool = False) -> None:
    """Say where the next replies come from."""
    cell.is_local = local
    print(f"Source: {description}", flush=True)


def how_to_download(size: str, *options: str) -> str:
    """The advice for a model that is not there yet. In a notebook, a button will follow this cell."""
    cell.needs = size, *options
    command = " ".join(["%run -m agentlab" if _shell() else "agentlab", "download", *options])
    return tr("For a real answer, download the model once ({size}) and run this again:", size=size) + f"  {command}"


def watch_cells() -> None:
    if shell := _shell():
        _watch(shell)


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


@functools.cache
def _watch(shell: Any) -> None:
    shell.events.register("pre_run_cell", lambda info: warming.may_work.clear())
    shell.events.register("post_run_cell", _after_cell)
    if not shell.custom_exceptions:  # IPython has room for one handler, and the learner's own comes first
        shell.set_custom_exc((openai.APIError, NoMessage), _show_briefly)


def _after_cell(result: Any) -> None:
    from agentlab.course import download_button

    if result and isinstance(result.error_in_exec, KeyboardInterrupt):
        relay.hang_up()
    if result and isinstance(result.error_in_exec, NameError) and result.error_in_exec.name:
        print(tr(NOT_RUN, name=result.error_in_exec.name), file=sys.stderr)
    if notebook := _session_file():
        from agentlab.course.classroom import progress

        progress.note_lesson(notebook)
    if cell.needs:
        download_button.show(*cell.needs)
    if cell.replayed and not cell.is_local:
        warming.warm(cell.replayed)
    warming.may_work.set()
    cell.is_local, cell.needs, cell.replayed = False, (), None


def _session_file() -> str:
    """The lesson that this kernel belongs to, which Jupyter's server tells it."""
    file = Path(os.environ.get("JPY_SESSION_NAME", ""))
    return file.name if file.match(folders.LESSONS) else ""


def _show_briefly(shell: Any, kind: type, error: Any, trace: TracebackType, tb_offset: int | None = None) -> None:
    """The cause and the cure, in place of some 300 lines from inside the SDK. %tb still has those."""
    url = re.split("/chat/completions|/responses", str(error.request.url))[0]
    key = endpoint.setting("OPENAI_API_KEY")  # the error's own copy of the request has been stripped of it
    sender = openai.OpenAI(base_url=url, api_key=key or errors.NO_KEY, http_client=httpx2.Client(trust_env=False))
    message = visible(f"{kind.__name__}: {endpoint.explain(error, sender)}")
    errors.hide_key(error, sender)
    error._render_traceback_ = lambda: [message]
    shell.showtraceback((kind, error, trace))
    del error._render_traceback_
