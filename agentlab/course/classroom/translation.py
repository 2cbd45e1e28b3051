"""A lesson in another language is the English notebook, with its prose replaced cell by cell.

In language/zh/00_setup.md, each cell's text follows a line with its id and a hash of the English that it translates.
"""

import hashlib
import re
from pathlib import Path

from agentlab import language
from agentlab.text import Json

MARKER = re.compile(r"^(<!-- \S+ [0-9a-f]{12} -->)\n", re.MULTILINE)
GIVES = "gives"  # stands for the lesson's line on the start page


def marker(cell_id: str, english: str) -> str:
    return f"<!-- {cell_id} {hashlib.sha256(english.encode('utf-8', 'replace')).hexdigest()[:12]} -->"


def overlay(lesson: Path, code: str) -> dict[str, str]:
    """Each text by its marker."""
    file = language.texts(code) / f"{lesson.stem}.md"
    parts = MARKER.split(file.read_text(encoding="utf-8")) if file.is_file() else []
    return {mark: text.strip("\n") for mark, text in zip(parts[1::2], parts[2::2], strict=True)}


def translated(notebook: Json, lesson: Path, code: str) -> Json:
    """A cell whose English has changed since it was translated stays English, which is better than wrong."""
    if not (texts := overlay(lesson, code)):
        return notebook
    cells = [
        cell | {"source": texts.get(marker(cell.get("id", ""), cell["source"]), cell["source"])}
        for cell in notebook["cells"]
    ]
    about = dict(notebook["metadata"].get("agentlab", {}))
    about[GIVES] = texts.get(marker(GIVES, about.get(GIVES, "")), about.get(GIVES, ""))
    return notebook | {"cells": cells, "metadata": notebook["metadata"] | {"agentlab": about}}
