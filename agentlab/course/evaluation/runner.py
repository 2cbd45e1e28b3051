"""Run an agent on each task, in a workspace that starts the same every time."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import openai

from agentlab import Agent, AgentError, Tool
from agentlab.course import endpoint, fallthrough
from agentlab.course.errors import CourseError
from agentlab.course.evaluation import saved
from agentlab.course.evaluation.tasks import FILES, Task
from agentlab.course.local import model as local_model
from agentlab.course.local import serving
from agentlab.course.recordings import NotRecorded
from agentlab.text import count
from agentlab.toolbox import standard_tools
from agentlab.wire import errors

if TYPE_CHECKING:
    import pandas

MakeTools = Callable[[Path], Iterable[Tool]]
DEFAULTS: dict[str, Any] = {"max_steps": 8, "recover": True, "repair": True}
DEFAULTS["approve"] = lambda request: True  # the five tools reach only a scratch folder and sample data
COLUMNS = ["task", "kind", "language", "passed", "wrong_calls", "steps", "tokens", "stop_reason", "run"]
PATIENCE = 3  # when this many tasks end in an error before one has finished, the set-up is at fault


def plan(
    tasks: Iterable[Task],
    client: openai.OpenAI,
    model: str,
    *,
    tools: MakeTools = standard_tools,
    save: Path | str | None = None,
    live: bool = False,
    **options: Any,
) -> str:
    """How many requests `evaluate` would send with these arguments. This sends none."""
    client = fallthrough.one_source(client, live)
    tasks, options, done = list(tasks), DEFAULTS | options, saved.load(Path(save)) if save else {}
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        setting = _setting(list(tools(Path(folder))), client, model, options)
    left = [task for task in tasks if _key(task, setting) not in done]
    usual, most = sum(len(task.way) + 1 for task in left), len(left) * options["max_steps"]
    return (
        f"{len(left)} of {count(len(tasks), 'task')} to run: about {count(min(usual, most), 'request')}, "
        f"and at most {most:,} (not counting retries)."
    )


def evaluate(
    tasks: Iterable[Task],
    client: openai.OpenAI,
    model: str,
    *,
    tools: MakeTools = standard_tools,
    save: Path | str | None = None,
    progress: bool = False,
    live: bool = False,
    **options: Any,
) -> "pandas.DataFrame":
    """One row for each task. Other options go to `Agent`. With `save`, tasks that the file holds are not run again.

    A client from `connect` gives recorded replies only or, with `live`, the local model's only. A rate that mixed
    the two would measure neither.
    """
    import pandas
    from tqdm.auto import tqdm

    client = fallthrough.one_source(client, live)
    done, options, rows = saved.load(Path(save)) if save else {}, DEFAULTS | options, []
    if save:
        Path(save).touch()  # if it cannot be written, say so before anything is paid for
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        offered = list(tools(Path(folder)))
        agent, setting = Agent(offered, client, model, **options), _setting(offered, client, model, options)
        for task in tqdm(list(tasks), unit="task") if progress else tasks:
            key = _key(task, setting)
            run, files = done.get(key) or _attempt(agent, task, Path(folder))
            if save and key not in done and run.stop_reason != "error":  # an error is tried again next time
                saved.add(Path(save), key, task.id, (run, files))
            verdict = task.passed(run, files), task.wrong_calls(run), run.steps, run.usage.total_tokens
            rows.append((task.id, task.kind, task.language, *verdict, run.stop_reason, run))
            if len(rows) == PATIENCE and not done and all(row[-1].stop_reason == "error" for row in rows):
                raise CourseError(f"The first {PATIENCE} tasks all ended in an error. {run.events[-1].text}")
    return pandas.DataFrame(rows, columns=COLUMNS).set_index("task")


def _attempt(agent: Agent, task: Task, workspace: Path) -> saved.Outcome:
    shutil.rmtree(workspace)
    workspace.mkdir(mode=0o700)
    for name, text in FILES.items():
        (workspace / name).write_text(text, encoding="utf-8")
    try:
        run = agent.run(task.question)
    except AgentError as error:
        if isinstance(error.__cause__, NotRecorded):  # that says nothing about the model, so it must not be counted
            raise error.__cause__ from None
        run = error.run
    left = {file.relative_to(workspace).as_posix(): file for file in workspace.rglob("*") if file.is_file()}
    return run, {name: file.read_text(encoding="utf-8", errors="replace") for name, file in left.items()}


def _setting(tools: list[Tool], client: openai.OpenAI, model: str, options: dict[str, Any]) -> list[Any]:
    """What a saved result must have been measured with, to stand in for a new one."""
    address, _, local_name = os.environ.get(serving.NAME, "").partition(" ")
    server = local_name if address == errors.address(client) else errors.address(client)
    if fallthrough.is_always_live(client):
        server = f"local {local_model.FILE_NAME}"
    sent_too = endpoint.OPTIONS_OF.get(client, {})
    options = options | {"api": options.get("api") or getattr(client, "agentlab_api", "chat")}
    if options["api"] == "chat":  # the default has no part in a key, so results that were saved without it still count
        del options["api"]
    return [model, server, [tool.schema for tool in tools], sent_too | options]


def _key(task: Task, setting: list[Any]) -> str:
    text = json.dumps([task.id, task.question, setting], sort_keys=True, default=lambda value: type(value).__name__)
    return hashlib.sha256(text.encode("utf-8")).hexdigest()[:16]
