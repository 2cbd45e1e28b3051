"""The results file: one line for each finished task, so that an interrupted evaluation loses at most one."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from agentlab import Run
from agentlab.errors import UserError
from agentlab.evaluation.meter import Cost
from agentlab.files import check_format

FORMAT = 1
KEPT = ("model", "messages", "events", "answer", "stop_reason", "usage", "steps")
START = '{"format": '


@dataclass(frozen=True)
class Outcome:
    run: Run
    files: dict[str, str]  # as the run left them
    checked: bool = True  # what the task's own check said, which cannot be worked out again later
    cost: Cost | None = None


def load(file: Path) -> dict[str, Outcome]:
    """The outcomes in the file, by their keys. A line that an interruption cut short is passed over."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n") if file.exists() else []
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8, or name another file.") from None
    outcomes = {}
    for number, line in enumerate(lines, 1):
        try:
            data = json.loads(line)
            check_format(data["format"], file, FORMAT)
            cost = Cost(**data["cost"]) if "cost" in data else None
            outcomes[data["key"]] = Outcome(Run.from_dict(data["run"]), data["files"], data.get("checked", True), cost)
        except (ValueError, KeyError, TypeError) as error:
            if not isinstance(error, ValueError) or not START.startswith(line.strip()[: len(START)]):
                raise UserError(f"Line {number} of {file} is not a task's result. Name another file.") from None
    return outcomes


def add(file: Path, key: str, task_id: str, outcome: Outcome) -> None:
    run = {name: value for name, value in outcome.run.to_dict().items() if name in KEPT}
    data = {"format": FORMAT, "key": key, "task": task_id, "run": run, "files": outcome.files}
    data |= {} if outcome.checked else {"checked": False}
    line = json.dumps(data | ({"cost": asdict(outcome.cost)} if outcome.cost else {}))
    with file.open("a+b") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        cut_short = stream.read(1) not in (b"", b"\n")
        stream.write(("\n" * cut_short + line + "\n").encode("utf-8"))
