"""Copy what a learner has handed in, whether it is a folder, a zip or one notebook."""

import contextlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from agentlab.course.classroom import lessons, progress
from agentlab.course.classroom.copies import course_files

ENDINGS = (".ipynb", ".zip")
MAX_FILES = 2_000  # besides notebooks
MAX_UNPACKED = 500_000_000  # bytes in one zip


def copy(place: Path, scratch: Path) -> Iterator[str]:
    """Yields a line about anything that is left behind."""
    others = 0
    for file in files_in(place) if place.is_dir() else [place]:
        name = file.relative_to(place if place.is_dir() else place.parent)
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            if is_notebook(file):  # one byte too many is enough for the reader to say that it is too large
                with file.open("rb") as stream:
                    (scratch / name).write_bytes(stream.read(lessons.MAX_BYTES + 1))
            elif file.stat().st_size > lessons.MAX_BYTES:
                yield f"{name} was left out, because it is larger than {lessons.MAX_BYTES:,} bytes."
            elif (others := others + 1) <= MAX_FILES:
                shutil.copyfile(file, scratch / name)
            if file.suffix.lower() == ".zip":
                _unpack(file, scratch / f"{name}.unpacked")
        except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            yield f"{name} could not be read ({error})."
    if others > MAX_FILES:
        yield f"Besides the notebooks, only the first {MAX_FILES:,} of {others:,} files were used."


def files_in(folder: Path) -> Iterator[Path]:
    """Without hidden files and virtual environments, but with progress files."""
    for place, below, names in os.walk(folder):
        below[:] = sorted(
            name for name in below if name[0] not in "._" and not Path(place, name, "pyvenv.cfg").exists()
        )
        files = (Path(place, name) for name in sorted(names) if name[0] != "." or name == progress.FILE)
        yield from filter(Path.is_file, files)


def is_notebook(file: Path) -> bool:
    return file.suffix.lower() == ".ipynb"


def add_course_files(folder: Path, material: Path | None) -> None:
    """So that a notebook finds the course's other files beside it, even if it was handed in alone."""
    for name, original in course_files(material).items():
        with contextlib.suppress(OSError):
            if not is_notebook(original) and not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(original, folder / name)


def _unpack(file: Path, folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED:,} bytes")
        archive.extractall(folder)
