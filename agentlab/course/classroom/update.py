"""Bring a learner's folder to today's course, and lose nothing that they wrote.

A file is replaced whole or not at all, and only once a copy of it is safe. So this can be killed, and run again.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentlab import language
from agentlab.course.classroom import copies, lessons, progress
from agentlab.course.classroom.copies import WHOLE, Given, as_bytes, content, course_files, digest, digests, of_cell
from agentlab.files import replace_file
from agentlab.language import N_, tr
from agentlab.text import Json

BACKUPS = "before-update"
REPLACED = N_("REPLACED, though you had changed it.")
NO_MATERIAL = N_("Your instructor's files were not updated, because {folder} is not there. Use --material.")
TOO_LARGE = N_("NOT updated, since it is larger than {limit:,} bytes. Clear its outputs first.")
CHANGED = N_("these exercises have changed, so check your answers again: {names}")
CLASHES = N_("The course has changed {number} of those too: yours is under the new one, as plain text.")
NOTE = "# Your version of the cell above, which the course has changed too. This copy does not run.\n"


@dataclass
class Merged:
    cells: list[Json] = field(default_factory=list)
    kept: int = 0  # cells that the learner had changed or added
    clashes: int = 0


def update(folder: Path, material: Path | None = None, lang: str | None = None) -> Iterator[str]:
    """Do it, and say what was done to each file."""
    given, old_lang = Given.load(folder), language.of(folder)
    originals = course_files(material := given.use_material(material))
    if given.material and not material:
        yield tr(NO_MATERIAL, folder=given.material)
    lang = copies.set_language(folder, lang)
    passed = _passed_in_outputs(folder)
    for name, original in originals.items():
        file = (folder / name).resolve()  # so that a link stays a link
        if lessons.is_notebook(name) and file.is_file() and file.stat().st_size > lessons.MAX_BYTES:
            yield f"{name}: " + tr(TOO_LARGE, limit=lessons.MAX_BYTES)
            continue
        new, base = content(original, given.cleared, lang), given.of(name)
        what, was_worked_in = _update_file(folder, name, new, base)
        if what:
            yield f"{name}: {what}"
        if was_worked_in and lang == old_lang and (changed := _changed_exercises(name, new, base)):
            yield f"{name}: " + tr(CHANGED, names=", ".join(changed))
        given.files[name] = digests(name, new)
    given.save(folder)
    progress.begin(folder, passed)
    progress.write_page(folder)


def _update_file(folder: Path, name: str, new: bytes, base: dict[str, str]) -> tuple[str, bool]:
    """What was done, if anything, and whether the learner had worked in the file that was there."""
    file = (folder / name).resolve()
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, new)
        return tr("added."), False
    old = digest(data := file.read_bytes())
    if old == digest(new):
        return "", False
    is_damaged = lessons.is_notebook(name) and _notebook(file) is None
    if copies.same(base, digests(name, new)) and not is_damaged:
        return "", False
    if old == base.get(WHOLE):
        replace_file(file, new)
        return tr("updated."), False
    backup = Path(BACKUPS, f"{name}.{old}.bak")  # under that ending, nothing takes it for a lesson
    (folder / backup).parent.mkdir(parents=True, exist_ok=True)
    replace_file(folder / backup, data)
    data, what = _carried_over(file, new, base) if lessons.is_notebook(name) else (new, tr(REPLACED))
    replace_file(file, data)
    return f"{what} " + tr("The old file is {backup}", backup=backup.as_posix()), True


def _notebook(file: Path) -> Json | None:
    try:
        return lessons.read(file)
    except ValueError:
        return None


def _passed_in_outputs(folder: Path) -> set[str]:
    """For a folder with no progress file, as the first release made them: what its saved outputs say was passed."""
    files = [] if (folder / progress.FILE).exists() else folder.glob("*.ipynb")
    cells = (cell for notebook in filter(None, map(_notebook, files)) for cell in notebook["cells"])
    return {name for cell in cells for name in _checked(cell) if f"Exercise {name}, passed" in str(cell.get("outputs"))}


def _changed_exercises(name: str, new: bytes, base: dict[str, str]) -> list[str]:
    """Those whose cell has changed, or the cell above it, which sets the task."""
    changed = []
    for above, cell in itertools.pairwise(copies.cells_of(new) if lessons.is_notebook(name) else []):
        if _is_exercise(cell) and any(of_cell(each) != base.get(each.get("id", "")) for each in (above, cell)):
            changed += _checked(cell)
    return changed


def _is_exercise(cell: Json) -> bool:
    return "exercise" in cell["metadata"].get("tags", ())


def _checked(cell: Json) -> list[str]:
    return [name for name, _ in lessons.CHECK.findall(cell["source"])]


def _carried_over(file: Path, new: bytes, base: dict[str, str]) -> tuple[bytes, str]:
    if (theirs := _notebook(file)) is None:
        return new, tr("REPLACED, since it could not be read as a notebook.")
    today, merged = json.loads(new), merge(theirs["cells"], copies.cells_of(new), base)
    what = tr("updated, with {number} of your cells carried over.", number=merged.kept)
    if merged.clashes:
        what += " " + tr(CLASHES, number=merged.clashes)
    metadata = theirs["metadata"] | {key: value for key, value in today["metadata"].items() if key == "agentlab"}
    return as_bytes(today | {"cells": merged.cells, "metadata": metadata}), what


def merge(theirs: list[Json], today: list[Json], base: dict[str, str]) -> Merged:
    """Today's cells in today's order, with the learner's answers in place and their own cells where they stood."""
    merged, wanted = Merged(), {str(cell.get("id")): cell for cell in today}
    by_text = {value: key for key, value in base.items()} | {of_cell(cell): key for key, cell in wanted.items()}
    known = {str(cell.get("id")) for cell in theirs}
    found: dict[str, Json] = {}
    following: dict[str, list[Json]] = defaultdict(list)  # by the id of the cell that they come after
    last = ""
    for cell in theirs:
        cell_id = str(cell.get("id"))
        same_text = by_text.get(of_cell(cell))
        if same_text and same_text not in known and cell_id not in base:  # some editors lose the ids
            cell_id = same_text
        elif cell_id not in base and _is_exercise(cell):
            # An answer's text is new, so go by the exercise that it checks.
            alike = (key for key, new in wanted.items() if _is_exercise(new) and _checked(new) == _checked(cell))
            cell_id = next((key for key in alike if key not in known and key not in found), cell_id)
        if cell_id in wanted and cell_id not in found:
            found[last := cell_id] = cell
        elif of_cell(cell) != base.get(cell_id):
            following[last].append(cell)
            merged.kept += 1
    merged.cells += following[""]
    for cell_id, new in wanted.items():
        merged.cells += [*_one_cell(found.get(cell_id), new, base.get(cell_id), merged), *following[cell_id]]
    _give_ids(merged.cells)
    return merged


def _one_cell(theirs: Json | None, new: Json, base: str | None, merged: Merged) -> list[Json]:
    if theirs is not None and of_cell(theirs) == of_cell(new):  # with their outputs
        return [theirs | {"id": new.get("id"), "metadata": theirs["metadata"] | new["metadata"]}]
    if theirs is None or of_cell(theirs) == base:
        return [new]
    merged.kept += 1
    if of_cell(new) == base or _is_exercise(new):
        return [theirs | {"id": new.get("id")}]
    merged.clashes += 1
    return [new, {"cell_type": "raw", "metadata": {}, "source": NOTE + theirs["source"]}]


def _give_ids(cells: list[Json]) -> None:
    """No two cells may share an id. The first to have one keeps it."""
    taken: set[str] = set()
    for place, cell in enumerate(cells):
        while not isinstance(cell.get("id"), str) or cell["id"] in taken:
            cell["id"] = f"yours-{digest(f'{place} {cell}'.encode('utf-8', 'replace'))}"
        taken.add(cell["id"])
