"""What a notebook says about itself: its title, what it gives, and its exercises. Nothing here runs any of it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from agentlab import language
from agentlab.course import folders
from agentlab.course.classroom.translation import translated
from agentlab.language import N_, tr
from agentlab.text import Json

MAX_BYTES = 50_000_000
CORE = ("00", "01", "02", "03", "04", "07", "09")
# By the number of each part's last lesson.
PARTS = {"14": N_("Part 1: build an agent"), "19": N_("Part 2: make it good, and put it to work")}
CHECK = re.compile(r"""\bcheck\(\s*["']([\w-]+)["']\s*,\s*([\w.]+)""")


@dataclass(frozen=True)
class Lesson:
    file: str
    title: str
    gives: str
    minutes: str
    exercises: dict[str, str]  # each one's name, and the variable that holds its answer
    shown: list[str]  # cells that only show what `check` does with a wrong answer

    @property
    def is_core(self) -> bool:
        return self.file.startswith(CORE)

    @property
    def part(self) -> str:
        return next((tr(name) for last, name in PARTS.items() if self.file[:2] <= last), tr("More lessons"))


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
    """The package's lessons, and any others in these folders."""
    found: dict[str, Lesson] = {}
    for file in (file for place in (folders.originals(), *places) for file in sorted(place.glob(folders.LESSONS))):
        # A learner's copy of a lesson under another name has the same number, and is no new lesson.
        if file.name[:2] not in found:
            try:
                found[file.name[:2]] = _lesson(file)
            except (ValueError, TypeError, AttributeError):
                continue
    return sorted(found.values(), key=lambda lesson: lesson.file)


def _lesson(file: Path) -> Lesson:
    notebook = translated(read(file), file, language.current())
    about, cells = notebook["metadata"].get("agentlab", {}), notebook["cells"]
    headings = (re.match(r"#+ (.+)", cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    title = next((heading[1] for heading in headings if heading), file.stem)
    tagged = "\n".join(cell["source"] for cell in cells if "exercise" in cell["metadata"].get("tags", ()))
    exercises = dict(CHECK.findall(tagged))
    shown = [cell["source"] for cell in cells if set(CHECK.findall(cell["source"])) - exercises.items()]
    return Lesson(file.name, title, str(about.get("gives", "")), str(about.get("minutes", "")), exercises, shown)
