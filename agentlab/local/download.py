"""Make the model's file. It gets its real name only once every byte has been checked, so it is whole or absent."""

import contextlib
import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import filelock

from agentlab.errors import UserError
from agentlab.local import hub, model

SIZE = f"{model.FILE_BYTES / 1e6:.0f} MB"


def download(handed: Path | None = None) -> Path:
    """Fetch and convert the model, or copy the finished file that was `handed` over. A whole one is left as it is."""
    if is_whole(model.file()):
        return model.file()
    with _alone():
        if not is_whole(model.file()):  # another download may have just ended
            draft = model.file().with_suffix(".part")
            try:
                if handed:
                    _copy(handed, draft)
                else:
                    _build(draft)
                with draft.open("rb+") as stream:
                    os.fsync(stream.fileno())
                draft.replace(model.file())
                (model.home() / model.FAULTY_FILE_NAME).unlink(missing_ok=True)
            finally:
                draft.unlink(missing_ok=True)
    return model.file()


def is_whole(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size != model.FILE_BYTES:
        return False
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == model.FILE_SHA256


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    """One download at a time writes to the model's folder. The system frees the lock of one that is killed."""
    lock = filelock.FileLock(model.home() / "download.lock")
    try:
        model.home().mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            print("Waiting for another download of the model to end.", file=sys.stderr)
            lock.acquire()
        yield
    except OSError as error:
        raise UserError(
            f"The model could not be saved in {model.home()} ({error.strerror or 'the disk may be full'}). "
            f"It needs {SIZE} there. Make room, or set AGENTLAB_HOME to another folder."
        ) from None
    finally:
        lock.release()


def _copy(handed: Path, draft: Path) -> None:
    if not (handed.is_file() and os.access(handed, os.R_OK)):
        raise UserError(f"{handed} is not a file that you can read. The one to name is called {model.FILE_NAME}.")
    shutil.copyfile(handed, draft)
    if not is_whole(draft):
        raise UserError(
            f"{handed} is not a whole copy of {model.FILE_NAME} ({SIZE}). Copy it again, or download it again "
            "if it is from an earlier release. "
            "To use another GGUF model, pass it to --local --model."
        )


def _build(draft: Path) -> None:
    from agentlab.local.convert import convert

    print(model.notice(), end="", file=sys.stderr)
    print(f"Downloading {model.NAME}: {model.DOWNLOAD_SIZE}, once. It becomes a file of {SIZE}.", file=sys.stderr)
    for afresh in (False, True):  # the hub's cache may hold a damaged file
        with contextlib.suppress(ValueError, KeyError):
            convert(hub.course_model(afresh), draft)
        if is_whole(draft):
            return
    raise UserError("The files that arrived are not the model's, twice over. Check HF_ENDPOINT and any proxy.")
