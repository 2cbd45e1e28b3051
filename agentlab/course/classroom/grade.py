"""Mark a learner's work by running their cells in order, in a copy of it, against our checkers."""

import contextlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

from agentlab.course.classroom import handed_in, lessons, progress
from agentlab.course.classroom.lessons import Lesson
from agentlab.course.classroom.running import Mark, Runner
from agentlab.course.classroom.worker import Step
from agentlab.course.errors import CourseError

RESULTS = ["passed", "not yet", "timed out", "crashed", "to do", "error", "unreadable", "missing"]  # the first counts
UNSAVED = "Their progress file says passed, so the answer may not have been saved, or was changed afterwards."


@dataclass(frozen=True)
class Report:
    marks: dict[str, Mark]
    notes: list[str]  # whatever the instructor should look into


def grade(place: Path, course: list[Lesson], material: Path | None, seconds: float) -> Report:
    marks = {name: Mark("missing", "No notebook has it.") for lesson in course for name in lesson.exercises}
    with tempfile.TemporaryDirectory(prefix="agentlab-", ignore_cleanup_errors=True) as scratch:
        notes = list(handed_in.copy(place, Path(scratch)))
        files = list(handed_in.files_in(Path(scratch)))
        claimed = {name for file in files if file.name == progress.FILE for name in _claimed(file.parent)}
        if not (notebooks := list(filter(handed_in.is_notebook, files))):
            notes.append("There is no notebook in it.")
        for file in notebooks:
            try:
                sources = [cell["source"] for cell in lessons.read(file)["cells"] if cell["cell_type"] == "code"]
            except ValueError as error:
                notes.append(str(error))
                own = (lesson for lesson in course if file.name.startswith(Path(lesson.file).stem))
                _keep_best(marks, [(name, Mark("unreadable", str(error))) for each in own for name in each.exercises])
            else:
                _keep_best(marks, _mark_notebook(file, sources, course, Runner(file.parent, material, seconds)))
    if lost := [name for name, mark in marks.items() if name in claimed and mark.result != "passed"]:
        marks |= {name: Mark(marks[name].result, f"{UNSAVED} {marks[name].note}".strip()) for name in lost}
        notes.append(f"Not passed here: {', '.join(lost)}. {UNSAVED}")
    return Report(marks, notes)


def _mark_notebook(file: Path, sources: list[str], course: list[Lesson], runner: Runner) -> list[tuple[str, Mark]]:
    """A notebook is known by the exercises that it names, so it may have any file name."""
    text = "\n".join(sources)
    held = [each for each in course if each.file == file.name or any(name in text for name in each.exercises)]
    exercises = {name: variable for lesson in held for name, variable in lesson.exercises.items()}
    given = {source: tags for lesson in held for source, tags in lesson.cells.items()}
    if not exercises:
        return []
    if all(source in given or not source.strip() for source in sources):
        return [(name, Mark("to do")) for name in exercises if name in text]

    steps = []
    for place, source in enumerate(sources):
        counts = source not in given or "exercise" in given[source]
        steps.append(Step(place, source, tuple(name for name in exercises if counts and name in source), counts))
    # Each is also tried at the end under its usual name, in case its check was deleted or its helper comes later.
    last = [Step(-1, f"_grade({name!r}, {variable})", (name,)) for name, variable in exercises.items()]
    needed = [step for step in steps if lessons.SKIP not in given.get(step.source, ())]

    marks = dict.fromkeys(exercises, Mark("missing"))
    for attempt in (needed + last, steps + last):
        handed_in.add_course_files(file.parent, runner.material)
        runner.run(attempt)
        _keep_best(marks, runner.marks)
        if all(mark.result in ("passed", "to do") for mark in marks.values()):
            break
    return list(marks.items())


def _keep_best(marks: dict[str, Mark], found: list[tuple[str, Mark]]) -> None:
    for name, mark in found:
        if name in marks:
            marks[name] = min(marks[name], mark, key=lambda each: RESULTS.index(each.result))


def _claimed(folder: Path) -> list[str]:
    with contextlib.suppress(CourseError):
        return [name for name, state in progress.load(folder).exercises.items() if state == "passed"]
    return []
