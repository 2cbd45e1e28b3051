"""Which files a request wants read, and which written. It must name each of them."""

import os
import re
from pathlib import Path

from agentlab.course.tuned.words import asks_to_write

FILE = re.compile(r"(?<![\w./-])[\w./-]*\w\.(?:txt|md|csv|tsv|json|log|yaml|yml|toml|ini|html|py)(?![A-Za-z0-9])")
MOST_FILES = 6


def sources_and_targets(request: str, workspace: Path, written: list[str]) -> tuple[list[str], list[str]]:
    """`written` are the files that the model would write."""
    words = list(dict.fromkeys(FILE.findall(request)))[:MOST_FILES]
    names = [whole_name(word, workspace, written) for word in words]
    old = [name for name in names if os.path.isfile(workspace / name)]
    new = [name for name in names if name not in old]
    if not written:  # it takes oslo.txt to hold Oslo's weather, and would rather read it
        written = [name for name in new[-1:] if asks_to_write(name, request)]
    # With a new file in the request, an old one is only read: losing its text would be the worse mistake.
    targets = [name for name in new or old[-1:] if name in written] or (new[-1:] if written else [])
    return [name for name in names if name in old or name not in targets], targets


def whole_name(word: str, workspace: Path, written: list[str]) -> str:
    """Chinese has no spaces, so the words before a name stick to it."""
    endings = [word] if word.isascii() else [word[start:] for start in range(word.rindex("."))]
    return next(
        (name for name in endings if os.path.isfile(workspace / name) or name in written or name.isascii()), word
    )
