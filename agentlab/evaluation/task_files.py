"""Read a file of tasks: one JSON object on each line, or a JSON list of them, however it is laid out."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import pydantic

from agentlab.errors import UserError
from agentlab.evaluation.tasks import Task
from agentlab.text import visible
from agentlab.tools.schema import problems_in
from agentlab.wire.arguments import without_repeats

MAX_BYTES = 20_000_000
BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
# A number is kept as it was written, since the judge compares text.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=without_repeats)
KEYS = [field.name for field in fields(Task) if field.name not in ("setup", "check")]  # a file holds no code


def load_tasks(path: str | os.PathLike[str]) -> list[Task]:
    """The tasks in a file. A fault is reported with its line."""
    file = Path(path).expanduser()
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is not a file of tasks of at most {MAX_BYTES:,} bytes.")
    tasks: dict[str, Task] = {}
    try:
        for line, task in _tasks(file.read_text(encoding="utf-8-sig")):
            if tasks.setdefault(task.id, task) is not task:
                raise ValueError(f"line {line}: another task has the id {task.id!r}")
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise UserError(visible(f"{file}, {error}")) from None
    if not tasks:
        raise UserError(f"{file} holds no tasks.")
    return list(tasks.values())


def _tasks(text: str) -> Iterator[tuple[int, Task]]:
    if "\0" in text:
        raise ValueError("line 1: it is not UTF-8 text. Save it as UTF-8.")
    adapter, line, start, end = pydantic.TypeAdapter(Task), 1, 0, 0
    while (gap := BETWEEN.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = DECODER.raw_decode(text, start)
            yield line, adapter.validate_python(_known(value))
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno}, column {error.colno}: this is not JSON ({error.msg}).") from None
        except pydantic.ValidationError as error:
            raise ValueError(f"line {line}: {problems_in(error)}") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"line {line}: {error}") from None


def _known(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError('a task looks like {"id": "a", "question": "...", "answer": ["..."]}')
    if unknown := value.keys() - KEYS:
        raise ValueError(f"a task has no key {min(unknown)!r}. Its keys are: {', '.join(KEYS)}.")
    return {key: item for key, item in value.items() if item is not None}
