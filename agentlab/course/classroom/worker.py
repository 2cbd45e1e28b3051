"""The process in which one notebook's code runs. It reports each step before it begins, since it may never end it."""

import os
import sys
from multiprocessing.connection import Connection
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from agentlab.course import exercises, fallthrough
from agentlab.course.classroom.plan import Step


def work(steps: list[Step], folder: Path, material: Path | None, parent: Connection) -> None:
    _set_up(folder)
    if material:
        exercises.load_from(material)  # the instructor's own checkers, and never the learner's copy of them
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.showtraceback = lambda *args, **options: None  # type: ignore[method-assign]
    faults: dict[int, str] = {}
    for place, step in enumerate(steps):
        parent.send(place)
        outcome = shell.run_cell(f"_answer = ({step.code})" if step.exercise else step.code, silent=True)
        error = outcome.error_before_exec or outcome.error_in_exec
        if error:
            faults.setdefault(step.cell, f"{type(error).__name__}: {error}")  # the first is the cause of the rest
        if step.exercise and error:
            parent.send(
                (step.exercise, "error", faults[step.cell] if step.cell >= 0 else f"{type(error).__name__}: {error}")
            )
        elif step.exercise:
            row = exercises.check(step.exercise, shell.user_ns["_answer"]).row
            parent.send((step.exercise, row.label, row.text if row.label == "not yet" else ""))
    parent.send(None)
    parent.poll(60)  # until it is killed, with whatever the learner's code has started


def _set_up(folder: Path) -> None:
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "AGENTLAB_"))]:
        del os.environ[name]  # the instructor's key is not for learners' code to spend
    os.environ |= {fallthrough.RECORDED_ONLY: "1", "MPLBACKEND": "agg", "IPYTHONDIR": str(folder / ".ipython")}
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
