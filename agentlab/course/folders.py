"""Where the lessons are kept."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from agentlab.course.errors import CourseError
from agentlab.files import replace_file

LESSONS = "[0-9][0-9]_*.ipynb"
USUAL = "agentlab-course"
RECORDED_ONLY = "AGENTLAB_RECORDED_ONLY"
_named: dict[str | None, Path] = {}


def originals() -> Path:
    """The lessons as shipped: inside the package when installed from a wheel, beside it in a checkout."""
    here = Path(__file__).parent
    return here / "notebooks" if (here / "notebooks").is_dir() else here.parents[1] / "notebooks"


def usual() -> Path:
    """A learner's folder, when they name none."""
    return Path("." if Path("00_setup.ipynb").exists() else USUAL)


def is_original(folder: Path) -> bool:
    """The package's own lessons, or those of a checkout."""
    folder = folder.resolve()
    return folder == originals().resolve() or (
        folder.name == "notebooks" and (folder.parent / "agentlab/course").is_dir()
    )


def is_a_course(folder: Path) -> bool:
    return any(folder.glob(LESSONS))


def is_held_to_recordings() -> bool:
    """Whether the lessons are being tested or marked, and not worked on."""
    return os.environ.get(RECORDED_ONLY) == "1"


def need(*names: str) -> None:
    """Copy these files or folders of the course to the current folder, if it lacks them, as on Colab."""
    for name in names:
        if not (original := originals() / name).exists():
            raise CourseError(f"The course has no file or folder {name!r}.")
        for file in [original] if original.is_file() else sorted(original.rglob("*")):
            copy = file.relative_to(originals())
            if file.is_file() and "__pycache__" not in copy.parts and not os.path.lexists(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                replace_file(copy.resolve(), file.read_bytes())


def scratch_folder(name: str | None = None) -> Path:
    """A new empty folder, deleted when Python exits. With a name, it is the same folder each time."""
    if name in _named:
        return _named[name]
    folder = Path(tempfile.mkdtemp(prefix="agentlab-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if name:
        _named[name] = folder
    return folder
