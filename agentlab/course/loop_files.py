"""Make loop_NN.py, the agent as lesson NN leaves it, from the cells that are tagged `loop`."""

import ast
import json
import re
from pathlib import Path

from agentlab.course import folders

HEAD = '''"""The agent as lesson {number} leaves it. This file is generated from the cells that built it."""

{imports}
from collections.abc import Callable, Iterable
{futures}
from openai import OpenAI

from agentlab.course import scratch_folder
from agentlab.toolbox import standard_tools

MODEL = os.environ.get("AGENTLAB_MODEL", "recorded")

'''
MODULES = ("contextlib", "contextvars", "difflib", "functools", "json", "os", "re", "threading")
# Functions, constants and the five tools. The other statements in those cells only try them out.
KEPT = re.compile(r"def \w+|[A-Z_]+(?=:| =)|workspace =|get_weather,|register\(\w+")


def loop_files(folder: Path) -> dict[Path, str]:
    """A file for each lesson that adds to the agent, and its text."""
    files: dict[Path, str] = {}
    built: dict[str, str] = {}
    for lesson in sorted(folder.glob(folders.LESSONS)):
        cells = json.loads(lesson.read_text(encoding="utf-8"))["cells"]
        for source in ["".join(cell["source"]) for cell in cells if "loop" in cell["metadata"].get("tags", ())]:
            for statement in ast.parse(source).body:
                code = "\n".join(source.split("\n")[statement.lineno - 1 : statement.end_lineno])  # with its comments
                if name := KEPT.match(code):
                    built.pop(name[0], None)  # a later version replaces an earlier one
                    built[name[0]] = code
            files[folder / f"loop_{lesson.name[:2]}.py"] = _text(lesson.name[:2], list(built.values()))
    return files


def _text(number: str, statements: list[str]) -> str:
    body = "\n".join(f"\n\n{code}\n\n" if code.startswith("def ") else code for code in statements)
    imports = "\n".join(f"import {name}" for name in MODULES if re.search(rf"\b{name}\.", HEAD + body))
    futures = "from concurrent.futures import Future\n" if "Future(" in body else ""
    return (
        HEAD.format(number=number, imports=imports, futures=futures) + re.sub(r"\n{4,}", "\n\n\n", body).strip() + "\n"
    )
