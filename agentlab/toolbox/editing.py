"""Finding files, and changing them without replacing them. No tool here can drop text that its call does not name."""

import contextlib
import itertools
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from agentlab.errors import ToolError
from agentlab.language import N_, tr
from agentlab.text import count, shorten
from agentlab.toolbox.files import Workspace, encoded, naming

MAX_LINES = 200  # of one listing or search
MAX_FILES = 10_000  # that one listing or search looks at
EXISTS = "{path!r} already exists, and was not changed. To add to it, use append_file. To change it, use edit_file."
CHANGES = N_("This changes the file")
_one_change = threading.Lock()  # two runs may read and write one file


class Editor(Workspace):
    def list_files(self, path: str = ".") -> str:
        """List the files in a folder and in the folders below it.

        Args:
            path: The folder's path.
        """
        return _first_lines(self._files(path), "There are no files.", "List a smaller folder.")

    def search_files(self, text: str, path: str = ".") -> str:
        """Find the lines that contain a text, in any letter case.

        Args:
            text: The exact text to look for.
            path: The folder or file to search.
        """
        if not text.strip() or "\n" in text:
            raise ToolError("Give one line of text to look for.")
        skipped: list[str] = []
        found = _first_lines(self._matches(text, path, skipped), "No line contains that.", "Search for more text.")
        note = f"\n(Not searched, since they are too large or not UTF-8 text: {shorten(', '.join(skipped), 300)})"
        return found + (note if skipped else "")

    def append_file(self, path: str, content: str) -> str:
        """Add text to the end of a file, on a new line.

        Args:
            path: The file's path, such as notes.txt.
            content: The text to add.
        """
        with _one_change:
            self.write_file(path, self._appended(path, content))
        return f"Added {count(len(content), 'character')} to {path}."

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace one piece of text in a file with another.

        Args:
            path: The file's path, such as notes.txt.
            old: The exact text to replace, which must occur once.
            new: The text to put in its place.
        """
        with _one_change:
            self.write_file(path, self._edited(path, old, new))
        return f"Edited {path}."

    def preview_append(self, path: str, content: str) -> str:
        return self.changes(path, self._appended(path, content), tr(CHANGES))

    def preview_edit(self, path: str, old: str, new: str) -> str:
        return self.changes(path, self._edited(path, old, new), tr(CHANGES))

    def _appended(self, path: str, content: str) -> str:
        text = self._as_stored(path)
        is_at_new_line = text.removeprefix("\ufeff")[-1:] in ("", "\n", "\r") or content[:1] in ("", "\n", "\r")
        return text + _with_line_ends_of(text, content if is_at_new_line else f"\n{content}")

    def _edited(self, path: str, old: str, new: str) -> str:
        text = self._as_stored(path, must_exist=True)
        # read_file shows every line end as \n, so that is what the model writes.
        pattern = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, re.split(r"\r\n|\n|\r", old))))
        if not old or not (first := pattern.search(text)):
            raise ToolError(f"{path!r} does not contain that text. Read the file, and copy the text exactly.")
        if pattern.search(text, first.start() + 1):
            raise ToolError(f"That text occurs more than once in {path!r}. Include more of the text around it.")
        return text[: first.start()] + _with_line_ends_of(text, new) + text[first.end() :]

    def _as_stored(self, path: str, must_exist: bool = False) -> str:
        """With any byte-order mark and CRs, which an edit must keep."""
        with naming(path):
            if not (file := self.inside(path)).exists() and not must_exist:
                return ""
            self.read_file(path)  # which refuses what is too large, or not text
            return file.read_bytes().decode("utf-8")

    def _files(self, path: str) -> Iterator[str]:
        """In order, without hidden files and folders, and without links that lead out of the workspace."""
        with naming(path):
            (top := self.inside(path, may_be_folder=True)).stat()
        seen = 0
        for place, folders, names in os.walk(top) if top.is_dir() else [(str(top.parent), [], [top.name])]:
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
            for file in (Path(place, name) for name in sorted(names) if name[0] != "." or top.is_file()):
                if (seen := seen + 1) > MAX_FILES:
                    raise ToolError(f"{path!r} holds more than {MAX_FILES:,} files. Name a smaller folder.")
                with contextlib.suppress(ToolError, OSError):
                    self.inside(name := file.relative_to(self.root).as_posix())
                    yield name

    def _matches(self, text: str, path: str, skipped: list[str]) -> Iterator[str]:
        wanted = text.casefold()
        for name in self._files(path):
            try:
                lines = self.read_file(name).split("\n")
            except ToolError:
                skipped.append(name)
                continue
            for number, line in enumerate(lines, 1):
                if wanted in line.casefold():
                    yield f"{name}:{number}: {shorten(line, 200)}"


class CreateOnly(Workspace):
    def write_file(self, path: str, content: str) -> str:
        """Write a new text file.

        Args:
            path: The file's path, such as notes.txt.
            content: The text to write.
        """
        data = encoded(content)
        with naming(path):
            (file := self.inside(path)).parent.mkdir(parents=True, exist_ok=True)
            try:
                stream = file.open("xb")  # the system refuses if the file exists, even if it was made just now
            except FileExistsError:
                raise ToolError(EXISTS.format(path=path)) from None
            try:
                with stream:
                    stream.write(data)
            except OSError:
                file.unlink()
                raise
        return f"Wrote {count(len(content), 'character')} to {path}."

    def preview_write(self, path: str, content: str) -> str:
        with naming(path):
            return "The file exists, so this will fail." if self.inside(path).exists() else "This creates a new file."


def _with_line_ends_of(text: str, new: str) -> str:
    return re.sub(r"\r?\n", "\r\n", new) if "\r\n" in text else new


def _first_lines(lines: Iterator[str], if_none: str, advice: str) -> str:
    first = list(itertools.islice(lines, MAX_LINES + 1))
    if len(first) > MAX_LINES:
        first[-1] = f"(Only the first {MAX_LINES} are shown. {advice})"
    return "\n".join(first) or if_none
