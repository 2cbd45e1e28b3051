"""What a notebook says about itself: its title, what it gives, and its exercises. Nothing here runs any of it."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agentlab import language
from agentlab.course import folders
from agentlab.course.classroom.translation import translated
from agentlab.course.errors import CourseError
from agentlab.language import N_, tr
from agentlab.text import Json

MAX_BYTES = 50_000_000
CORE = ("00", "01", "02", "03", "04", "07", "09")
# By the number of each part's last lesson.
PARTS = {
    "14": N_("Part 1: build an agent"),
    "19": N_("Part 2: improve it and deploy it"),
    "22": N_("Part 3: fine-tuning, coding agents and skills"),
}
SKIP = "skip-grading"  # the tag of a cell that no exercise needs
CHECK = re.compile(r"""\bcheck\(\s*["']([\w-]+)["']\s*,\s*([\w.]+)""")


@dataclass(frozen=True)
class Lesson:
    file: str
    title: str
    gives: str
    minutes: str
    exercises: dict[str, str]  # each one's name, and the variable that holds its answer
    cells: dict[str, list[str]]  # the source of each code cell, and its tags
    is_built_in: bool

    @property
    def is_core(self) -> bool:
        return self.is_built_in and self.file.startswith(CORE)

    @property
    def part(self) -> str:
        parts = (tr(name) for last, name in PARTS.items() if self.is_built_in and self.file[:2] <= last)
        return next(parts, tr("More lessons"))


def is_notebook(name: str) -> bool:
    return name.endswith(".ipynb")


def read(file: Path) -> Json:
    """The notebook, with each cell's source as one string. It raises ValueError if the file is no notebook."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        notebook: Json = json.loads(file.read_bytes())
        notebook["metadata"] = dict(notebook.get("metadata", {}))
        for cell in notebook["cells"]:
            cell["source"], cell["cell_type"] = "".join(cell["source"]), str(cell["cell_type"])
            cell["metadata"] = dict(cell.get("metadata", {}))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{file.name} cannot be read as a notebook ({type(error).__name__}: {error})") from None
    return notebook


def lessons_in(*places: Path) -> list[Lesson]:
    """The package's lessons, and then any others in these folders. A lesson is known by its file name."""
    found = {file.name: _lesson(file) for file in sorted(folders.originals().glob(folders.LESSONS))}
    for file in (file for place in places for file in sorted(place.glob("*.ipynb")) if file.name not in found):
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            lesson = _lesson(file)
            is_a_copy = any(lesson.exercises.keys() & known.exercises.keys() for known in found.values())
            if not is_a_copy and (lesson.exercises or file.match(folders.LESSONS)):
                found[file.name] = lesson
    return list(found.values())


def lessons_handed_out(files: Iterable[Path]) -> list[Lesson]:
    """As `lessons_in`, for an instructor's own files: none is passed over in silence."""
    try:
        return [_lesson(file) for file in files if file.suffix == ".ipynb"]
    except ValueError as error:
        raise CourseError(str(error)) from None


def _lesson(file: Path) -> Lesson:
    notebook = translated(read(file), file, language.current())
    about, cells = notebook["metadata"].get("agentlab", {}), notebook["cells"]
    headings = (re.match(r"#+ (.+)", cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    title = next((heading[1] for heading in headings if heading), file.stem)
    tagged = "\n".join(cell["source"] for cell in cells if "exercise" in cell["metadata"].get("tags", ()))
    exercises = dict(CHECK.findall(tagged))
    code = {cell["source"]: cell["metadata"].get("tags", []) for cell in cells if cell["cell_type"] == "code"}
    gives, minutes = str(about.get("gives", "")), str(about.get("minutes", ""))
    return Lesson(file.name, title, gives, minutes, exercises, code, (folders.originals() / file.name).is_file())
