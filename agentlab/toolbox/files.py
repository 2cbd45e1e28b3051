"""Reading and writing text files inside one folder, and nowhere else.

Messages name a file by the path that the model gave, never by its place on this computer.
"""

import contextlib
import difflib
import os
from collections.abc import Iterator
from pathlib import Path

from agentlab.files import replace_file
from agentlab.text import count, shorten

MAX_BYTES = 256 * 1024
MAX_LINE_PAIRS = 9_000_000  # matching lines takes quadratic time, so past this a diff shows both texts whole


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.root.mkdir(parents=True, exist_ok=True)

    def read_file(self, path: str) -> str:
        """Read a text file.

        Args:
            path: The file's path, such as notes.txt.
        """
        with _naming(path):
            file = self._inside(path)
            if file.stat().st_size > MAX_BYTES:
                raise ValueError(f"{path!r} is too large to read: the limit is {MAX_BYTES:,} bytes.")
            not_text = f"{path!r} is not UTF-8 text. It is binary, or in another encoding such as GBK or UTF-16."
            try:
                text = file.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                raise ValueError(f"{not_text} Save it as UTF-8.") from None
            if "\0" in text:  # valid UTF-8, but no text file has it
                raise ValueError(f"{not_text} Save it as UTF-8.")
            return text

    def write_file(self, path: str, content: str) -> str:
        """Write a text file, replacing it if it exists.

        Args:
            path: The file's path, such as notes.txt.
            content: The text to write.
        """
        data = content.encode("utf-8")
        if len(data) > MAX_BYTES:
            raise ValueError(f"The content is too large to write: the limit is {MAX_BYTES:,} bytes.")
        with _naming(path):
            file = self._inside(path)
            if file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222):
                raise PermissionError(f"{path!r} is read-only.")  # a rename would get round that
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(file, data)
        return f"Wrote {count(len(content), 'character')} to {path}."

    def changes(self, path: str, content: str) -> str:
        """What `write_file` would do, for the person who is asked to allow it."""
        with _naming(path):
            if not self._inside(path).exists():
                return "This creates a new file."
        try:
            old = self.read_file(path)
        except ValueError as error:
            return f"This REPLACES a file whose contents cannot be shown: {error}"
        if old == content:
            return "The file already holds this text."
        diff = _diff(old.removesuffix("\n").split("\n"), content.removesuffix("\n").split("\n"))
        return "\n".join(["This replaces the file:", *(diff or ["Only the line break at its end changes."])])

    def _inside(self, path: str) -> Path:
        if len(path) > 1024 or "\0" in path:
            raise ValueError(f"{shorten(path, 80)!r} is not a valid path.")
        # realpath follows `..` and links, so what is checked is the file that would really be opened.
        file = Path(os.path.realpath(self.root / path))
        # At a loop of links realpath gives up and leaves the rest unresolved, so check that no link is left.
        linked = any(part.is_symlink() for part in (file, *file.parents))
        if linked or not file.is_relative_to(self.root) or path.startswith(("~/", "~\\")):
            raise PermissionError(f"{path!r} is outside the workspace. Use a path inside it, such as notes.txt.")
        if path.endswith(("/", "\\")) or (file.exists() and not file.is_file()):
            raise ValueError(f"{path!r} is a folder or a device, not a file.")
        return file


def _diff(old: list[str], new: list[str]) -> list[str]:
    if len(old) * len(new) > MAX_LINE_PAIRS:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    return list(difflib.unified_diff(old, new, lineterm=""))[2:]  # without the two lines that name the files


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.strerror is None:
            raise
        raise type(error)(f"{error.strerror}: {path!r}") from None
