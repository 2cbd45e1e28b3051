"""Where the lessons are kept, and how a learner gets a copy of them."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from agentlab.course.errors import CourseError
from agentlab.files import replace_file

LESSONS = "[0-9][0-9]_*.ipynb"


def originals() -> Path:
    """The lessons as shipped: inside the package when installed from a wheel, beside it in a checkout."""
    here = Path(__file__).parent
    return here / "notebooks" if (here / "notebooks").is_dir() else here.parents[1] / "notebooks"


def lay_out(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the course into `folder`. Returns the files that were added and those that differ and were kept."""
    if folder.exists() and not folder.is_dir():
        raise CourseError(f"{folder} is a file. Name a folder for the course.")
    added, kept = [], []
    for original in sorted(originals().rglob("*")):
        name = original.relative_to(originals())
        if original.is_dir() or any(part.startswith((".", "__")) for part in name.parts):
            continue
        copy, content = folder / name, original.read_bytes()
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(copy):
            replace_file(copy, content)  # half a file would be kept for ever, as if it were the learner's
            added.append(name)
        elif not copy.is_file() or copy.read_bytes() != content:
            kept.append(name)
    return added, kept


def scratch_folder() -> Path:
    """A new empty folder, deleted when Python exits, in which an agent can do no harm."""
    folder = tempfile.mkdtemp(prefix="agentlab-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
