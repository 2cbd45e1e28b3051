"""Run an agent on each task, in a workspace that starts the same every time."""

import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import openai

from agentlab import Agent, AgentError, Tool
from agentlab.course import fallthrough
from agentlab.course.errors import CourseError
from agentlab.course.evaluation import saved, setting
from agentlab.course.evaluation.tasks import FILES, Task
from agentlab.course.recordings import NotRecorded
from agentlab.text import count
from agentlab.toolbox import standard_tools

if TYPE_CHECKING:
    import pandas

MakeTools = Callable[[Path], Iterable[Tool]]
DEFAULTS: dict[str, Any] = {"max_steps": 8, "recover": True, "repair": True, "approve": setting.allow}
COLUMNS = ["task", "kind", "language", "passed", "wrong_calls", "steps", "tokens", "stop_reason", "run"]
PATIENCE = 3  # when this many tasks in a row end in an error, the set-up is at fault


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
        key_of = setting.keys(tools, list(tools(Path(folder))), client, model, options)
    left = [task for task in tasks if key_of(task) not in done]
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
    errors: dict[str, str] = {}
    if save:
        Path(save).touch()  # if it cannot be written, say so before anything is paid for
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        offered = list(tools(Path(folder)))
        agent, in_a_row = Agent(offered, client, model, **options), 0
        key_of = setting.keys(tools, offered, client, model, options)
        for task in tqdm(list(tasks), unit="task") if progress else tasks:
            key = key_of(task)
            run, files = done.get(key) or _attempt(agent, task, Path(folder))
            if run.stop_reason in (
                "error",
                "unfinished",
            ):  # that says nothing about the model, so it gets no verdict and is not saved
                errors[task.id], in_a_row = run.events[-1].text or "The server broke off.", in_a_row + 1
                if in_a_row == PATIENCE:
                    raise CourseError(f"{PATIENCE} tasks in a row ended in an error. {errors[task.id]}")
                continue
            if key not in done:
                in_a_row = 0
                if save:
                    saved.add(Path(save), key, task.id, (run, files))
            verdict = task.passed(run, files, offered), task.wrong_calls(run), run.steps, run.usage.total_tokens
            rows.append((task.id, task.kind, task.language, *verdict, run.stop_reason, run))
    if errors:
        first = next(iter(errors.values()))
        if not rows:
            raise CourseError(f"Every task ended in an error. {first}")
        warnings.warn(
            f"The table leaves out {count(len(errors), 'task')} that ended in an error. {first}", stacklevel=2
        )
    table = pandas.DataFrame(rows, columns=COLUMNS).set_index("task")
    table.attrs["errors"] = errors
    return table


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
