"""Run an agent on each task, in a workspace that starts the same every time."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

import openai

from agentlab import Agent
from agentlab.errors import UserError
from agentlab.evaluation import saved, setting
from agentlab.evaluation.attempt import Bench, MakeAgent, MakeTools
from agentlab.evaluation.tasks import Task
from agentlab.testing import offline
from agentlab.text import count
from agentlab.toolbox import standard_tools

if TYPE_CHECKING:
    import pandas

DEFAULTS: dict[str, Any] = {"max_steps": 8, "recover": True, "repair": True}
COLUMNS = ["task", "kind", "language", "passed", "wrong_calls", "steps", "tokens", "stop_reason", "run"]
PATIENCE = 3  # when this many tasks in a row end in an error, the set-up is at fault


def plan(
    tasks: Iterable[Task],
    client: openai.OpenAI,
    model: str,
    *,
    tools: MakeTools = standard_tools,
    save: Path | str | None = None,
    name: str | None = None,
    live: bool = False,
    agent: MakeAgent | None = None,
    costs: bool = False,
    **options: Any,
) -> str:
    """How many requests `evaluate` would send with these arguments. This sends none."""
    tasks, done = list(tasks), _saved_outcomes(save)
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        bench, keys = _prepared(tasks, Path(folder), client, model, tools, agent, live, costs, name, options)
    left = [task for task, key in zip(tasks, keys, strict=True) if key not in done]
    usual = sum(2 if task.way is None else len(task.way) + 1 for task in left)
    most = len(left) * bench.options["max_steps"]
    if agent:
        return f"{len(left)} of {count(len(tasks), 'task')} to run. How many requests they take is up to your agent."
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
    name: str | None = None,
    progress: bool = False,
    live: bool = False,
    agent: MakeAgent | None = None,
    costs: bool = False,
    **options: Any,
) -> "pandas.DataFrame":
    """One row for each task. Other options go to `Agent`. With `save`, tasks that the file holds are not run again.

    Results that depend on code of your own are reused only under the same `name`. Change it when you change that code.

    A client from `connect` gives recorded replies only or, with `live`, the local model's only. A rate that mixed
    the two would measure neither.
    """
    from tqdm.auto import tqdm

    tasks, done, rows, in_a_row = list(tasks), _saved_outcomes(save), [], 0
    lost: list[tuple[Task, str]] = []
    if save:
        Path(save).touch(mode=0o600)  # if it cannot be written, say so before anything is paid for
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        bench, keys = _prepared(tasks, Path(folder), client, model, tools, agent, live, costs, name, options)
        for task, key in zip(tqdm(tasks, unit="task") if progress else tasks, keys, strict=True):
            outcome = done.get(key) or bench.attempt(task)
            run = outcome.run
            if run.stop_reason in ("error", "unfinished"):  # that says nothing about the model, so it has no verdict
                lost.append((task, run.events[-1].text or "The server broke off."))
                if (in_a_row := in_a_row + 1) == PATIENCE:
                    raise UserError(f"{PATIENCE} tasks in a row ended in an error. {lost[-1][1]}")
                continue
            passed = outcome.checked and task.passed(run, outcome.files, bench.tools or None)
            if key not in done:
                in_a_row = 0
                if save:
                    saved.add(Path(save), saved.Line(key, task.id, outcome, name, passed))
            verdict = passed, task.wrong_calls(run), run.steps, run.usage.total_tokens
            cost = astuple(outcome.cost) if outcome.cost else ()
            rows.append((task.id, task.kind, task.language, *verdict, run.stop_reason, run, *cost))
    return _table(rows, costs, lost)


def _table(rows: list[Any], costs: bool, lost: list[tuple[Task, str]]) -> "pandas.DataFrame":
    import pandas

    if lost and not rows:
        raise UserError(f"Every task ended in an error. {lost[0][1]}")
    if lost:
        share = f"{count(len(lost), 'task')} that ended in an error, of {len(lost) + len(rows)}"
        warnings.warn(f"The table leaves out {share}. {lost[0][1]}", stacklevel=3)
    table = pandas.DataFrame(rows, columns=COLUMNS + (["requests", "seconds"] if costs else [])).set_index("task")
    if table.wrong_calls.isna().any():
        table = table.astype({"wrong_calls": "Int64"})
    table.attrs["errors"], tries = {}, Counter[str]()
    for task, cause in lost:
        tries[task.id] += 1
        table.attrs["errors"][task.id + (f" ({tries[task.id]})" if tries[task.id] > 1 else "")] = cause
    return table


def _saved_outcomes(save: Path | str | None) -> dict[str, saved.Outcome]:
    return {line.key: line.outcome for line in saved.read(Path(save))} if save else {}


def _prepared(
    tasks: list[Task],
    workspace: Path,
    client: openai.OpenAI,
    model: str,
    tools: MakeTools,
    agent: MakeAgent | None,
    live: bool,
    costs: bool,
    name: str | None,
    options: dict[str, Any],
) -> tuple[Bench, list[str]]:
    own_tools = {} if tools is standard_tools else {"tools": tools}
    if agent and (unused := (options | own_tools).keys() - {"approve"}):
        raise TypeError(f"With agent=, your own function makes the agent, so {min(unused)}= belongs there.")
    options = DEFAULTS | options
    bench = Bench(
        workspace, offline.one_source(client, live), model, tools, agent, options, costs, list(tools(workspace))
    )
    if not agent:
        Agent(bench.tools, client, model, **options)  # a wrong option is refused even if every task is saved
    measured = options | own_tools | {"agent": agent, "live": live, "costs": costs}
    return bench, setting.keys(tasks, client, model, bench.tools, measured, name)
