"""Mark a learner's folder by running their code, in a copy of it, against our checkers. This is no sandbox."""

import contextlib
import multiprocessing
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentlab.course.classroom import lessons, worker
from agentlab.course.classroom.copies import course_files
from agentlab.course.classroom.plan import Step, plan
from agentlab.drivers import keeper

RESULTS = ["passed", "not yet", "timed out", "crashed", "to do", "error", "unreadable", "missing"]  # the first counts
START_SECONDS = 120
MAX_RESTARTS = 8  # for one notebook
MAX_FILES = 2_000


@dataclass(frozen=True)
class Mark:
    result: str
    note: str = ""


def grade(folder: Path, course: list[lessons.Lesson], material: Path | None, seconds: float) -> dict[str, Mark]:
    """A mark for each exercise. A notebook is known by what it holds, so it may have any name."""
    marks = {name: Mark("missing", "No notebook has it.") for lesson in course for name in lesson.exercises}
    with tempfile.TemporaryDirectory(prefix="agentlab-", ignore_cleanup_errors=True) as scratch:
        for file in _copy(folder, Path(scratch), material):
            own = [lesson for lesson in course if lesson.file[:3] == file.name[:3]]
            try:
                sources = [cell["source"] for cell in lessons.read(file)["cells"] if cell["cell_type"] == "code"]
            except ValueError as error:
                found = [(name, Mark("unreadable", str(error))) for lesson in own for name in lesson.exercises]
            else:
                text = "\n".join(sources)
                held = [lesson for lesson in course if lesson in own or any(name in text for name in lesson.exercises)]
                shown = {source: source.replace("check(", "(") for lesson in held for source in lesson.shown}
                sources = [shown.get(source, source) for source in sources]
                steps, faults = plan(sources, {name: it for lesson in held for name, it in lesson.exercises.items()})
                found = [(name, Mark("error", fault)) for name, fault in faults.items()]
                found += _run(steps, file.parent, material, seconds) if held else []
            for name, mark in found:
                marks[name] = min(marks[name], mark, key=lambda each: RESULTS.index(each.result))
    return marks


def _copy(folder: Path, scratch: Path, material: Path | None) -> list[Path]:
    """The notebooks of the copy. Each finds the course's other files beside it, even if it was handed in alone."""
    copied: list[Path] = []
    for place, below, names in os.walk(folder):
        below[:] = [name for name in below if name[0] not in "._" and not Path(place, name, "pyvenv.cfg").exists()]
        for file in (Path(place, name) for name in sorted(names) if name[0] != "."):
            with contextlib.suppress(OSError):
                if file.is_file() and file.stat().st_size <= lessons.MAX_BYTES and len(copied) < MAX_FILES:
                    (copy := scratch / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                    copied.append(Path(shutil.copyfile(file, copy)))
    notebooks = [file for file in copied if file.suffix.lower() == ".ipynb"]
    for home in {file.parent for file in notebooks}:
        for name, original in course_files(material).items():
            with contextlib.suppress(OSError):
                if not (home / name).exists() and original.suffix != ".ipynb" and not name.startswith("recordings/"):
                    (home / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(original, home / name)
    return notebooks


def _run(steps: list[Step], folder: Path, material: Path | None, seconds: float) -> list[tuple[str, Mark]]:
    """A step that hangs or crashes is left out, and a new process does the others."""
    found: list[tuple[str, Mark]] = []
    for _ in range(MAX_RESTARTS):
        if not (trouble := _try(steps, folder, material, seconds, found)):
            break
        step, mark = trouble
        hit = {step.exercise} if step.exercise else {each.exercise for each in steps if each.cell == step.cell} - {""}
        found += [(name, mark) for name in hit]
        over = {name for name, mark in found if mark.result == "passed"}
        # The same answer would only hang again at the end.
        steps = [
            each
            for each in steps
            if each.exercise not in over and (each.code, each.exercise) != (step.code, step.exercise)
        ]
    return found


def _try(
    steps: list[Step], folder: Path, material: Path | None, seconds: float, found: list[tuple[str, Mark]]
) -> tuple[Step, Mark] | None:
    context = _processes()
    ours, theirs = context.Pipe()
    process = context.Process(target=worker.work, args=[steps, folder, material, theirs])
    process.start()
    theirs.close()
    step, patience = steps[0], float(START_SECONDS)
    try:
        while ours.poll(patience):
            if (message := ours.recv()) is None:
                return None
            if isinstance(message, int):
                step, patience = steps[message], seconds
            else:
                found.append((message[0], Mark(*message[1:])))
        return step, Mark("timed out", f"It was still running after {seconds:g} s.")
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
    context.set_forkserver_preload([worker.__name__, "agentlab.cli", "jsonschema", "openai.resources.chat", "pandas"])
    return context
