"""The process in which one notebook's cells run. It reports each step before it begins, since it may never end it."""

import os
import sys
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import agentlab.course
from agentlab.course import exercises


@dataclass(frozen=True)
class Step:
    place: int
    source: str
    exercises: tuple[str, ...] = ()  # those that it names, which fail if it does
    counts: bool = True  # False for the course's own cells, some of which call `check` to show a wrong answer


def work(steps: list[Step], folder: Path, material: Path | None, parent: Connection) -> None:
    _set_up(folder)
    if material:
        exercises.load_from(material)  # the instructor's own checkers, and never the learner's copy of them
    real_check, checkers, passed = exercises.check, dict(exercises.EXERCISES), set[str]()

    def check(name: str, answer: Any) -> exercises.Note:
        exercises.EXERCISES.update(checkers)
        note = real_check(name, answer)
        if step.counts:
            passed.update([name] if note.passed else [])
            parent.send((name, note.row.label, note.row.text if note.row.label == "not yet" else ""))
        return note

    agentlab.course.check = check
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}), user_ns={"check": check})
    shell.showtraceback = lambda *args, **options: None  # type: ignore[method-assign]
    for number, step in enumerate(steps):
        parent.send(number)
        shell.user_ns["_grade"] = lambda name, answer: name in passed or check(name, answer)
        outcome = shell.run_cell(step.source, silent=True)
        if error := outcome.error_before_exec or outcome.error_in_exec:
            for name in step.exercises:
                parent.send((name, "error", f"{type(error).__name__}: {error}"))
    parent.send(None)
    parent.poll(60)  # until it is killed, with whatever the learner's code has started


def _set_up(folder: Path) -> None:
    os.environ["IPYTHONDIR"] = str(folder / ".ipython")
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
