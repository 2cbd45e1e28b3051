"""How far a learner has got. It is kept in their folder, and drawn there as the start page."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote

import filelock
import pydantic

from agentlab import language
from agentlab.cancel import setting
from agentlab.course import folders
from agentlab.course.classroom.lessons import Lesson, lessons_in
from agentlab.course.errors import CourseError
from agentlab.files import read_versioned, replace_file
from agentlab.language import N_, tr

FILE, PAGE = ".agentlab-progress.json", "START.md"
KIND, FORMAT = "agentlab progress", 1
MARKS = {"passed": "✓", "tried": "✗", "": "○"}
FOOT = N_("✓ passed, ✗ tried, ○ to do. agentlab rewrites this page, so keep no notes in it.")


@dataclass
class Progress:
    lesson: str = ""  # the file in which a cell last ran
    exercises: dict[str, str] = field(default_factory=dict)  # "passed" or "tried"

    def passed(self, lesson: Lesson) -> int:
        return sum(self.exercises.get(name) == "passed" for name in lesson.exercises)

    def marks(self, lesson: Lesson) -> list[str]:
        return [f"{MARKS.get(self.exercises.get(name, ''), '○')} {name}" for name in lesson.exercises]


def load(folder: Path) -> Progress:
    try:
        saved = read_versioned((folder / FILE).read_bytes(), folder / FILE, KIND, FORMAT)
        return pydantic.TypeAdapter(Progress).validate_python(saved)
    except FileNotFoundError:
        return Progress()
    except ValueError as error:
        cause = f"{folder / FILE} is damaged." if isinstance(error, pydantic.ValidationError) else error
        raise CourseError(f"{cause} To start afresh, delete it and run your exercises again.") from None


def note_exercise(name: str, passed: bool) -> None:
    """A pass stays, whatever the learner tries afterwards."""
    with _changing() as progress:
        if passed or name not in progress.exercises:
            progress.exercises[name] = "passed" if passed else "tried"


def note_lesson(file_name: str) -> None:
    with _changing() as progress:
        progress.lesson = file_name


@contextlib.contextmanager
def _changing() -> Iterator[Progress]:
    """The progress in the current folder, if a learner is at work there. No fault here may stop their cell."""
    folder = Path.cwd()
    with contextlib.ExitStack() as stack:
        saved = None
        if folders.is_a_course(folder) and not folders.is_original(folder) and not folders.is_held_to_recordings():
            with contextlib.suppress(OSError, CourseError):  # a file that cannot be read is never overwritten
                stack.enter_context(filelock.FileLock(folder / f"{FILE}.lock", timeout=5))  # each lesson has a kernel
                saved = load(folder)
        progress = Progress(saved.lesson, dict(saved.exercises)) if saved else Progress()
        yield progress
        if saved and progress != saved:
            with contextlib.suppress(OSError):
                _save(folder, progress)
                write_page(folder)


def begin(folder: Path, passed: set[str]) -> None:
    """For a folder in which exercises were passed before it had a progress file."""
    if passed:
        _save(folder, Progress(exercises=dict.fromkeys(sorted(passed), "passed")))


def _save(folder: Path, progress: Progress) -> None:
    text = json.dumps({"kind": KIND, "format": FORMAT, **asdict(progress)}, indent=1)
    replace_file(folder / FILE, text.encode("utf-8"))


def write_page(folder: Path) -> None:
    page = folder / PAGE
    if page.exists() and not _is_ours(page.read_bytes()):
        return
    with setting(language.chosen, language.of(folder)):
        replace_file(page, "\n\n".join(_paragraphs(folder)).encode("utf-8"))


def _is_ours(page: bytes) -> bool:
    return any(language.catalogue(each).get(FOOT, FOOT).encode("utf-8") in page for each in language.LANGUAGES)


def _paragraphs(folder: Path) -> Iterator[str]:
    lessons = lessons_in(folder)
    try:
        summary = total(progress := load(folder), lessons)
    except CourseError as error:
        progress, summary = Progress(), str(error)
    last = next((lesson for lesson in lessons if lesson.file == progress.lesson), None)
    start = N_("You were last in {lesson}.") if last else N_("Begin with {lesson}.")
    core = [lesson for lesson in lessons if lesson.is_core]
    yield "# agentlab"
    yield tr("Build a tool-calling agent by hand, break it, and fix it.")
    yield f"**{tr(start, lesson=_link(last or lessons[0]))}** {_text(summary)}"
    yield tr(
        "Short of time? The core path is the {lessons} lessons in bold, and takes about {hours} hours.",
        lessons=len(core),
        hours=round(sum(int(lesson.minutes) for lesson in core) / 60),
    )
    for part, its_lessons in itertools.groupby(lessons, lambda lesson: lesson.part):
        table = [tr("| Lesson | You build | Minutes | Exercises |"), "|:--|:--|--:|:--|"]
        for lesson in its_lessons:
            link = f"**{_link(lesson)}**" if lesson.is_core else _link(lesson)
            marks = "<br>".join(map(_text, progress.marks(lesson)))
            table.append(f"| {link} | {_text(lesson.gives)} | {_text(lesson.minutes)} | {marks} |")
        yield f"## {part}"
        yield "\n".join(table)
    yield f"{tr(FOOT)}\n"


def total(progress: Progress, lessons: list[Lesson]) -> str:
    passed, there_are = sum(map(progress.passed, lessons)), sum(len(lesson.exercises) for lesson in lessons)
    return tr("{passed} of {total} exercises passed.", passed=passed, total=there_are)


def _link(lesson: Lesson) -> str:
    return f"[{_text(lesson.title)}]({quote(lesson.file)})"


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))
