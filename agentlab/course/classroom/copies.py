"""A learner's copy of the course: laying it out, and knowing afterwards which parts of it they have changed."""

import functools
import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pydantic

from agentlab import language
from agentlab.course import folders
from agentlab.course.classroom import lessons, progress
from agentlab.course.classroom.translation import translated
from agentlab.course.errors import CourseError
from agentlab.files import read_versioned, replace_file
from agentlab.text import Json

FILE, KIND, FORMAT = ".agentlab-given.json", "agentlab list of given files", 1
WHOLE = "(the file)"  # no cell can have this id


@dataclass
class Given:
    """What a folder was given: for each file a digest, and in a notebook one for each cell, by its id."""

    cleared: bool = False  # the lessons came without their outputs
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    material: str | None = None  # the instructor's folder, as it was last named

    @classmethod
    def load(cls, folder: Path) -> "Given":
        try:
            saved = read_versioned((folder / FILE).read_bytes(), folder / FILE, KIND, FORMAT)
            return pydantic.TypeAdapter(cls).validate_python(saved)
        except FileNotFoundError:
            return cls()
        except ValueError as error:
            raise CourseError(f"{str(error).splitlines()[0]} Delete {FILE} to go on without it.") from None

    def of(self, name: str) -> dict[str, str]:
        """The first release kept no list, so a file that is on none is taken to be from that."""
        return self.files.get(name) or _first_release().get(name, {})

    def use_material(self, named: Path | None) -> Path | None:
        """The folder that is named now or, if it is still there, the one that was named before."""
        self.material = str(named.resolve()) if named else self.material
        return named or (Path(self.material) if self.material and os.path.isdir(self.material) else None)

    def save(self, folder: Path) -> None:
        replace_file(folder / FILE, json.dumps({"kind": KIND, "format": FORMAT, **asdict(self)}).encode("utf-8"))


@functools.cache
def _first_release() -> dict[str, dict[str, str]]:
    return dict(json.loads(Path(__file__).with_name("first_release.json").read_bytes()))


def course_files(material: Path | None = None) -> dict[str, Path]:
    """The package's files and an instructor's, by their place in a learner's folder."""
    if material and not material.is_dir():
        raise CourseError(f"{material} is not a folder of lessons.")
    found = {}
    for root in filter(None, (folders.originals(), material)):
        for file in sorted(root.rglob("*")):
            name = file.relative_to(root)
            if file.is_file() and not any(part.startswith((".", "__")) for part in name.parts):
                found[name.as_posix()] = file
    found.pop(progress.PAGE, None)
    return found


def lay_out(
    folder: Path, cleared: bool = False, material: Path | None = None, lang: str | None = None
) -> tuple[list[str], list[str]]:
    """Add what the folder lacks. Returns the files that were added, and those that are from another release."""
    if folder.exists() and not folder.is_dir():
        raise CourseError(f"{folder} is a file. Name a folder for the course.")
    given = Given.load(folder)
    remembered, originals = given.material, course_files(given.use_material(material))
    if lang and lang != language.of(folder) and folders.is_a_course(folder):
        cure = f'To change it and keep your work, run: agentlab update "{folder}" --lang {lang}'
        cure = "Name a new folder." if folders.is_original(folder) else cure
        raise CourseError(f"The course in {folder} is in another language. {cure}")
    if folders.is_original(folder):
        return [], []
    given.cleared = given.cleared if folders.is_a_course(folder) else cleared
    folder.mkdir(parents=True, exist_ok=True)
    lang = set_language(folder, lang)
    today = {name: content(file, cleared, lang) for name, file in originals.items()}
    missing = {name: data for name, data in today.items() if not os.path.lexists(folder / name)}
    if missing or given.material != remembered:  # the list goes first, so that no file is ever there without its entry
        given.files |= {name: digests(name, data) for name, data in missing.items()}
        given.save(folder)
    for name, data in missing.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(folder / name, data)  # half a file would be kept forever, as if it were the learner's
    progress.write_page(folder)
    return list(missing), [name for name, data in today.items() if not same(given.of(name), digests(name, data))]


def set_language(folder: Path, lang: str | None) -> str:
    """With None, the folder keeps the one that it has."""
    if lang and lang != language.of(folder):
        replace_file(folder / language.FILE, f"{lang}\n".encode("ascii"))
    return language.of(folder)


def same(base: dict[str, str], today: dict[str, str]) -> bool:
    """Whether the course has left this file alone. A notebook's outputs do not count."""
    return base == today or (
        len(today) > 1 and list((base | {WHOLE: ""}).items()) == list((today | {WHOLE: ""}).items())
    )


def content(original: Path, cleared: bool, lang: str = "en") -> bytes:
    if original.suffix != ".ipynb" or (lang == "en" and not cleared):
        return original.read_bytes()
    notebook = translated(_read(original), original, lang)
    for cell in notebook["cells"] if cleared else ():
        cell |= {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {}
    return as_bytes(notebook)


def as_bytes(notebook: Json) -> bytes:
    """As Jupyter writes it."""
    cells = [cell | {"source": cell["source"].splitlines(keepends=True)} for cell in notebook["cells"]]
    text = json.dumps(notebook | {"cells": cells}, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode("utf-8", "backslashreplace")


def digests(name: str, data: bytes) -> dict[str, str]:
    cells = cells_of(data) if lessons.is_notebook(name) else []
    return {WHOLE: digest(data)} | {cell["id"]: of_cell(cell) for cell in cells if "id" in cell}


def cells_of(notebook: bytes) -> list[Json]:
    return [cell | {"source": "".join(cell["source"])} for cell in json.loads(notebook)["cells"]]


def of_cell(cell: Json) -> str:
    return digest(json.dumps([cell["cell_type"], cell["source"].replace("\r\n", "\n")]).encode("ascii"))


def digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:12]  # git on Windows changes line ends


def _read(original: Path) -> Json:
    try:
        return lessons.read(original)
    except ValueError as error:
        raise CourseError(str(error)) from None
