"""The results file: one line for each finished task, so that an interrupted evaluation loses at most one."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentlab import Run
from agentlab.errors import UserError
from agentlab.evaluation.meter import Cost
from agentlab.files import check_format

if TYPE_CHECKING:
    import pandas

FORMAT = 1
KEPT = ("model", "messages", "events", "answer", "stop_reason", "usage", "steps", "output")
START = '{"format": '
COLUMNS = ["task", "name", "passed", "steps", "tokens", "stop_reason", "run", "files", "requests", "seconds"]


@dataclass(frozen=True)
class Outcome:
    run: Run
    files: dict[str, str]  # as the run left them
    checked: bool = True  # what the task's own check said, which cannot be worked out again later
    cost: Cost | None = None


@dataclass(frozen=True)
class Line:
    key: str
    task: str
    outcome: Outcome
    name: str | None = None
    passed: bool | None = None  # when it was saved


def load_results(path: str | os.PathLike[str]) -> "pandas.DataFrame":
    """A row for each line that any release has saved, whether or not `evaluate` would reuse it."""
    import pandas

    if not (file := Path(path).expanduser()).is_file():
        raise UserError(f"There is no file {file}.")
    rows = []
    for line in read(file):
        run, cost = line.outcome.run, asdict(line.outcome.cost) if line.outcome.cost else {}
        about_the_run = {"steps": run.steps, "tokens": run.usage.total_tokens, "stop_reason": run.stop_reason}
        rows.append(vars(line) | vars(line.outcome) | about_the_run | cost)
    return pandas.DataFrame(rows, columns=COLUMNS).astype({"passed": "boolean"}).set_index("task")


def read(file: Path) -> Iterator[Line]:
    """A line that an interruption cut short is passed over."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n") if file.exists() else []
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8, or name another file.") from None
    for number, text in enumerate(lines, 1):
        try:
            data = json.loads(text)
            check_format(data["format"], file, FORMAT)
            cost = Cost(**data["cost"]) if data.get("cost") else None
            outcome = Outcome(Run.from_dict(data["run"]), data["files"], data.get("checked", True), cost)
            yield Line(data["key"], data["task"], outcome, data.get("name"), data.get("passed"))
        except (ValueError, KeyError, TypeError) as error:
            if not isinstance(error, json.JSONDecodeError) or not START.startswith(text.strip()[: len(START)]):
                raise UserError(f"Line {number} of {file} is not a task's result. Name another file.") from None


def add(file: Path, line: Line) -> None:
    outcome = line.outcome
    data = {"format": FORMAT, "key": line.key, "task": line.task, "name": line.name, "passed": line.passed}
    data["run"] = {name: value for name, value in outcome.run.to_dict().items() if name in KEPT}
    data |= {"files": outcome.files, "checked": outcome.checked, "cost": outcome.cost and asdict(outcome.cost)}
    with file.open("a+b") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        cut_short = stream.read(1) not in (b"", b"\n")
        stream.write(("\n" * cut_short + json.dumps(data) + "\n").encode("utf-8"))
