"""Reading and writing text files inside one folder, and nowhere else.

Messages name a file by the path that the model gave, never by its place on this computer.
"""

import contextlib
import difflib
import errno
import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from agentlab.errors import ToolError
from agentlab.files import replace_file
from agentlab.language import tr
from agentlab.text import count, shorten

MAX_BYTES = 256 * 1024
MAX_LINE_PAIRS = 9_000_000  # matching lines takes quadratic time, so past this a diff shows both texts whole
AT_A_GLANCE = 6  # lines of a diff. A longer one leads with its totals, since its end may be out of sight.
RANGE = re.compile(r"(?P<path>.+)\[(?P<start>\d{0,9}):(?P<end>\d{0,9})\]")
READ_A_RANGE = "To read them, put a range of characters after the path, as in notes.txt[15000:30000]."
# Each system has its own words for these, and in its user's language.
FAULTS = {
    errno.ENOENT: "No such file or directory",
    errno.EACCES: "Permission denied",
    errno.EPERM: "Operation not permitted",
    errno.EEXIST: "A file is where a folder should be",
    errno.ENOTDIR: "Not a directory",
    errno.EISDIR: "Is a directory",
    errno.ENAMETOOLONG: "File name too long",
    errno.ENOSPC: "No space left on device",
    errno.EROFS: "Read-only file system",
}


class MissingFile(ToolError, FileNotFoundError):
    """Code that calls a file tool often has to tell this from other faults."""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.root.mkdir(parents=True, exist_ok=True)

    def read_file(self, path: str) -> str:
        """Read a text file.

        Args:
            path: The file's path, such as notes.txt.
        """
        with naming(path):
            file = self.inside(path)
            if not file.exists() and (part := RANGE.fullmatch(path)):
                text = self.read_file(part["path"])
                if not (wanted := text[int(part["start"] or 0) : int(part["end"] or len(text))]):
                    raise ToolError(f"That range is empty. The file has {count(len(text), 'character')}.")
                return wanted
            if file.stat().st_size > MAX_BYTES:
                raise ToolError(f"{path!r} is too large to read: the limit is {MAX_BYTES:,} bytes.")
            not_text = f"{path!r} is not UTF-8 text. It is binary, or in another encoding such as GBK or UTF-16."
            try:
                text = file.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                raise ToolError(f"{not_text} Save it as UTF-8.") from None
            if "\0" in text:  # valid UTF-8, but no text file has it
                raise ToolError(f"{not_text} Save it as UTF-8.")
            return text

    def write_file(self, path: str, content: str) -> str:
        """Write a text file, replacing it if it exists.

        Args:
            path: The file's path, such as notes.txt.
            content: The text to write.
        """
        data = encoded(content)
        with naming(path):
            file = self.inside(path)
            if file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222):
                raise ToolError(f"{path!r} is read-only.")  # a rename would get round that
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, data)
        return f"Wrote {count(len(content), 'character')} to {path}."

    def preview_write(self, path: str, content: str) -> str:
        return self.changes(path, content, tr("This replaces the file"))

    def changes(self, path: str, content: str, heading: str) -> str:
        """What writing this content would do, for the person who is asked to allow it."""
        with naming(path):
            if not (file := self.inside(path)).exists():
                return tr("This creates a new file.")
            try:
                self.read_file(path)
            except ToolError as error:
                # With the time, so that this text changes if the file does.
                changed = datetime.fromtimestamp(file.stat().st_mtime).isoformat(" ", "milliseconds")
                return f"This REPLACES a file whose contents cannot be shown: {error} It last changed at {changed}."
            old = file.read_bytes().decode("utf-8")  # as it is, with any BOM and CRs
        if old == content:
            return tr("The file already holds this text.")
        unseen = [
            f"It had {before}, and will have {after}."
            for before, after in zip(_layout(old), _layout(content), strict=True)
            if before != after
        ]
        diff = _diff(_lines(old), _lines(content))
        added, removed = (sum(line.startswith(sign) for line in diff) for sign in "+-")
        totals = f"{heading}: {count(removed, 'line')} of {len(_lines(old)):,} removed, {added:,} added."
        totals = totals if len(diff) > AT_A_GLANCE else f"{heading}:"
        if (self.root / path).is_symlink():
            totals += f" It is a link to {file.relative_to(self.root).as_posix()}, which is what changes."
        return "\n".join([totals, *(unseen + diff or [tr("Only line breaks change.")])])

    def inside(self, path: str, may_be_folder: bool = False) -> Path:
        if len(path) > 1024 or "\0" in path:
            raise ToolError(f"{shorten(path, 80)!r} is not a valid path.")
        # realpath follows `..` and links, so what is checked is the file that would really be opened.
        file = Path(os.path.realpath(self.root / path))
        # At a loop of links realpath gives up and leaves the rest unresolved, so check that no link is left.
        linked = any(part.is_symlink() for part in (file, *file.parents))
        if linked or not file.is_relative_to(self.root) or path.startswith(("~/", "~\\")):
            raise ToolError(f"{path!r} is outside the workspace. Use a path inside it, such as notes.txt.")
        if may_be_folder and file.is_dir():
            return file
        if path.endswith(("/", "\\")) or (file.exists() and not file.is_file()):
            raise ToolError(f"{path!r} is a folder or a device, not a file.")
        return file


def encoded(content: str) -> bytes:
    if len(data := content.encode("utf-8")) > MAX_BYTES:
        raise ToolError(f"The content is too large to write: the limit is {MAX_BYTES:,} bytes.")
    return data


def _layout(text: str) -> tuple[str, str]:
    """What a diff does not show."""
    bom = "a byte-order mark" if text.startswith("\ufeff") else "no byte-order mark"
    returns = text.count("\r")
    return bom, f"Windows line breaks ({count(returns, 'CR')})" if returns else "no Windows line breaks"


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _diff(old: list[str], new: list[str]) -> list[str]:
    if len(old) * len(new) > MAX_LINE_PAIRS:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    return list(difflib.unified_diff(old, new, lineterm=""))[2:]  # without the two lines that name the files


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, ToolError):
            raise
        fault = (
            FAULTS.get(error.errno or 0)
            or f"The system refused with {errno.errorcode.get(error.errno or 0, 'an error')}"
        )
        raise (MissingFile if isinstance(error, FileNotFoundError) else ToolError)(f"{fault}: {path!r}") from None
