"""Turn runs into training data for `agentlab finetune`."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from agentlab import Run, Tool
from agentlab.errors import UserError
from agentlab.files import replace_file
from agentlab.text import Json


def save_conversations(
    runs: Iterable[Run], tools: Iterable[Tool], path: str | os.PathLike[str], *, overwrite: bool = False
) -> int:
    """Write a line in OpenAI's fine-tuning format for each run, and return the number of lines.

    A reply with a call that did not succeed gets `"weight": 0`. The model then learns how to recover from that
    mistake, but does not learn to make it.
    """
    file, schemas = Path(path).expanduser(), [tool.schema for tool in tools]
    if file.exists() and not overwrite:
        raise UserError(f"{file} exists, and was not changed. Name another file, or pass overwrite=True.")
    lines = [json.dumps({"messages": _weighted(run), "tools": schemas}, ensure_ascii=False) + "\n" for run in runs]
    if not lines:
        raise UserError(f"There are no runs to save, so {file} was not written.")
    replace_file(file, "".join(lines).encode("utf-8"), private=True)
    return len(lines)


def _weighted(run: Run) -> list[Json]:
    if not isinstance(run, Run):
        raise TypeError("save_conversations takes runs. For an evaluation, pass results[results.passed].run.")
    if run.stop_reason != "answered" or not run.messages:
        raise UserError(f"Only a run that has messages and an answer can be saved. One ended in {run.stop_reason!r}.")
    failed = {event.call_id for event in run.events if event.kind == "result" and event.status != "done"}
    return [
        message | {"weight": 0} if any(call["id"] in failed for call in message.get("tool_calls", ())) else message
        for message in run.messages
    ]
