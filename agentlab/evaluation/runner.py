"""Run an agent on each task, in a workspace that starts the same every time."""

import tempfile
import warnings
from collections.abc import Callable, Iterable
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
    agent: MakeAgent | None = None,
    costs: bool = False,
    **options: Any,
) -> str:
    """How many requests `evaluate` would send with these arguments. This sends none."""
    client = offline.one_source(client, live)
    tasks, done = list(tasks), saved.load(Path(save)) if save else {}
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        bench, key_of = _prepared(Path(folder), client, model, tools, agent, costs, options)
    left = [task for task in tasks if key_of(task) not in done]
    usual, most = sum(len(task.way) + 1 for task in left), len(left) * bench.options["max_steps"]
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
    progress: bool = False,
    live: bool = False,
    agent: MakeAgent | None = None,
    costs: bool = False,
    **options: Any,
) -> "pandas.DataFrame":
    """One row for each task. Other options go to `Agent`. With `save`, tasks that the file holds are not run again.

    A client from `connect` gives recorded replies only or, with `live`, the local model's only. A rate that mixed
    the two would measure neither.
    """
    import pandas
    from tqdm.auto import tqdm

    client = offline.one_source(client, live)
    done, rows, in_a_row = saved.load(Path(save)) if save else {}, [], 0
    errors: dict[str, str] = {}
    if save:
        Path(save).touch()  # if it cannot be written, say so before anything is paid for
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        bench, key_of = _prepared(Path(folder), client, model, tools, agent, costs, options)
        for task in tqdm(list(tasks), unit="task") if progress else tasks:
            key = key_of(task)
            outcome = done.get(key) or bench.attempt(task)
            run = outcome.run
            if run.stop_reason in ("error", "unfinished"):  # that says nothing about the model, so it has no verdict
                errors[task.id], in_a_row = run.events[-1].text or "The server broke off.", in_a_row + 1
                if in_a_row == PATIENCE:
                    raise UserError(f"{PATIENCE} tasks in a row ended in an error. {errors[task.id]}")
                continue
            if key not in done:
                in_a_row = 0
                if save:
                    saved.add(Path(save), key, task.id, outcome)
            passed = outcome.checked and task.passed(run, outcome.files, bench.tools or None)
            verdict = passed, task.wrong_calls(run), run.steps, run.usage.total_tokens
            cost = astuple(outcome.cost) if outcome.cost else ()
            rows.append((task.id, task.kind, task.language, *verdict, run.stop_reason, run, *cost))
    if errors:
        first = next(iter(errors.values()))
        if not rows:
            raise UserError(f"Every task ended in an error. {first}")
        warnings.warn(
            f"The table leaves out {count(len(errors), 'task')} that ended in an error. {first}", stacklevel=2
        )
    table = pandas.DataFrame(rows, columns=COLUMNS + (["requests", "seconds"] if costs else [])).set_index("task")
    table.attrs["errors"] = errors
    return table


def _prepared(
    workspace: Path,
    client: openai.OpenAI,
    model: str,
    tools: MakeTools,
    agent: MakeAgent | None,
    costs: bool,
    options: dict[str, Any],
) -> tuple[Bench, Callable[[Task], str]]:
    if agent and (unused := options.keys() - {"approve"} | (set() if tools is standard_tools else {"tools"})):
        raise TypeError(f"With agent=, your own function makes the agent, so {min(unused)}= belongs there.")
    options = DEFAULTS | options
    bench = Bench(workspace, client, model, tools, agent, options, costs, list(tools(workspace)))
    if not agent:
        Agent(bench.tools, client, model, **options)  # a wrong option is refused even if every task is saved
    measured = {name: value for name, value in {"agent": agent, "costs": costs}.items() if value}
    return bench, setting.keys(tools, bench.tools, client, model, options | measured)
