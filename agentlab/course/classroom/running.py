"""Run a notebook's cells in a process of their own, which may hang or crash. This is no sandbox."""

import contextlib
import multiprocessing
import os
import site
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agentlab.course import folders
from agentlab.course.classroom import worker
from agentlab.course.classroom.worker import Step
from agentlab.drivers import keeper

START_SECONDS = 120
MAX_RESTARTS = 8  # for one notebook
# The only variables that learners' code inherits. Any other one may be a secret.
INHERITED = ("PATH", "PYTHONPATH", "PYTHONUTF8", "LANG", "LC_ALL", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT")


@dataclass(frozen=True)
class Mark:
    result: str
    note: str = ""


@contextlib.contextmanager
def clean_environment() -> Iterator[None]:
    """Processes that start inside this block get none of the instructor's settings, and an empty home folder."""
    with tempfile.TemporaryDirectory(prefix="agentlab-", ignore_cleanup_errors=True) as home:
        clean = {name: os.environ[name] for name in INHERITED if name in os.environ}
        clean |= {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase()}
        with patch.dict(os.environ, clean | {folders.RECORDED_ONLY: "1", "MPLBACKEND": "agg"}, clear=True):
            yield


@dataclass
class Runner:
    folder: Path
    material: Path | None
    seconds: float
    marks: list[tuple[str, Mark]] = field(default_factory=list)
    left_out: list[Step] = field(default_factory=list)  # each of them hung or crashed

    def run(self, steps: list[Step]) -> None:
        """A step that hangs or crashes is left out, and a new process does the others."""
        while len(self.left_out) < MAX_RESTARTS:
            if not (trouble := self._try([step for step in steps if step not in self.left_out])):
                return
            step, mark = trouble
            self.left_out.append(step)
            self.marks += [(name, mark) for name in step.exercises]

    def _try(self, steps: list[Step]) -> tuple[Step, Mark] | None:
        if not steps:
            return None
        context = _processes()
        ours, theirs = context.Pipe()
        process = context.Process(target=worker.work, args=[steps, self.folder, self.material, theirs])
        process.start()
        theirs.close()
        step, patience = steps[0], float(START_SECONDS)
        try:
            while ours.poll(patience):
                if (message := ours.recv()) is None:
                    return None
                if isinstance(message, int):
                    step = steps[message]
                    patience = self.seconds if step.counts else self.seconds + 60  # some of the course's cells are slow
                else:
                    self.marks.append((message[0], Mark(*message[1:])))
            return step, Mark("timed out", f"It was still running after {patience:g} s.")
        except (EOFError, OSError):
            return step, Mark("crashed", "It ended the process that ran it.")
        finally:
            keeper.kill_tree(process.pid)
            process.kill()
            process.join()
            ours.close()


def _processes() -> Any:
    """A fork server imports the package once, where each new process would spend a second or two on it."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    heavy = ["jsonschema", "openai.resources.chat", "pandas", "matplotlib.pyplot"]
    context.set_forkserver_preload([worker.__name__, "agentlab.cli", *heavy])
    return context
