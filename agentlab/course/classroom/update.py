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
from agentlab.text import Json, count

BACKUPS = "before-update"
REPLACED = "REPLACED, though you had changed it."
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
        yield f"Your instructor's files were not updated, because {given.material} is not there. Use --material."
    lang = copies.set_language(folder, lang)
    for name, original in originals.items():
        file = (folder / name).resolve()  # so that a link stays a link
        new, base = content(original, given.cleared, lang), given.of(name)
        today = digests(name, new)
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, new)
            yield f"{name}: added."
        elif digest(old := file.read_bytes()) == today[WHOLE]:
            pass
        elif name.endswith(".ipynb") and len(old) > lessons.MAX_BYTES:
            yield f"{name}: NOT updated, since it is larger than {lessons.MAX_BYTES:,} bytes. Clear its outputs first."
            continue
        elif copies.same(base, today) and not (name.endswith(".ipynb") and _notebook(file) is None):
            pass
        elif digest(old) == base.get(WHOLE):
            replace_file(file, new)
            yield f"{name}: updated."
        else:
            backup = Path(BACKUPS, f"{name}.{digest(old)}.bak")  # under that ending, nothing takes it for a lesson
            (folder / backup).parent.mkdir(parents=True, exist_ok=True)
            replace_file(folder / backup, old)
            data, what = _carried_over(file, new, base) if name.endswith(".ipynb") else (new, REPLACED)
            replace_file(file, data)
            yield f"{name}: {what} The old file is {backup.as_posix()}"
            if lang == old_lang and name.endswith(".ipynb") and (changed := _changed_exercises(new, base)):
                yield f"{name}: these exercises have changed, so check your answers again: {', '.join(changed)}"
        given.files[name] = today
    given.save(folder)
    progress.write_page(folder)


def _notebook(file: Path) -> Json | None:
    try:
        return lessons.read(file)
    except ValueError:
        return None


def _cells(data: bytes) -> list[Json]:
    return [cell | {"source": "".join(cell["source"])} for cell in json.loads(data)["cells"]]


def _changed_exercises(new: bytes, base: dict[str, str]) -> list[str]:
    """Those whose cell has changed, or the cell above it, which sets the task."""
    changed = []
    for above, cell in itertools.pairwise(_cells(new)):
        if _is_exercise(cell) and any(of_cell(each) != base.get(each.get("id", "")) for each in (above, cell)):
            changed += _checked(cell)
    return changed


def _is_exercise(cell: Json) -> bool:
    return "exercise" in cell["metadata"].get("tags", ())


def _checked(cell: Json) -> list[str]:
    return [name for name, _ in lessons.CHECK.findall(cell["source"])]


def _carried_over(file: Path, new: bytes, base: dict[str, str]) -> tuple[bytes, str]:
    if (theirs := _notebook(file)) is None:
        return new, "REPLACED, since it could not be read as a notebook."
    today, merged = json.loads(new), merge(theirs["cells"], _cells(new), base)
    what = f"updated, with {count(merged.kept, 'cell')} of yours carried over."
    if merged.clashes:
        what += f" The course has changed {merged.clashes} of those too: yours is under the new one, as plain text."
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
        elif cell_id not in base and _is_exercise(
            cell
        ):  # an answer's text is new, so go by the exercise that it checks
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
