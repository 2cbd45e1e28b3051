"""Make files from a lesson's cells, so that what a learner builds is exactly what is used later.

Cells tagged `loop` make loop_NN.py, the hand-built agent as lesson NN leaves it. Lesson 16's cells that are tagged
`agent` make lesson_16_agent.py, which is the package's `tuned_agent`.
"""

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
TUNED_HEAD = '''"""The agent that lesson 16 builds. This file is generated from its cells: change those, not this."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from openai import OpenAI

from agentlab import Agent, Hook, Run, Tool
from agentlab.toolbox import editing_tools, standard_tools

'''
TUNED_FOOT = "\n\ntuned_agent = TunedAgent\n"
MODULES = ("contextlib", "contextvars", "difflib", "functools", "inspect", "json", "os", "re", "threading")
# Functions, classes, constants and the five tools. The other statements in those cells only try them out.
KEPT = re.compile(r"def \w+|(?:@\w+\n)?class \w+|[A-Z_]+(?=:| =)|workspace =|get_weather,|register\(\w+")
VERSION = re.compile(r"\b(run_agent|run_call)_\d\d\b")  # the next lesson has these under their plain names


def loop_files(folder: Path) -> dict[Path, str]:
    """Each generated file of the lessons in this folder, and its text."""
    files: dict[Path, str] = {}
    built: dict[str, str] = {}
    for lesson in sorted(folder.glob(folders.LESSONS)):
        if statements := _tagged(lesson, "loop"):
            built = {name: code for name, code in built.items() if name not in statements} | statements
            files[folder / f"loop_{lesson.name[:2]}.py"] = _loop_text(lesson.name[:2], _joined(built))
        if folders.is_original(folder) and (statements := _tagged(lesson, "agent")):
            files[folder.parent / "agentlab/course/lesson_16_agent.py"] = TUNED_HEAD + _joined(statements) + TUNED_FOOT
    return files


def _tagged(lesson: Path, tag: str) -> dict[str, str]:
    """The statements to keep, by what they define. A later version replaces an earlier one."""
    kept: dict[str, str] = {}
    cells = json.loads(lesson.read_text(encoding="utf-8"))["cells"]
    for source in ["".join(cell["source"]) for cell in cells if tag in cell["metadata"].get("tags", ())]:
        for statement in ast.parse(source).body:
            first = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", ())])
            code = "\n".join(source.split("\n")[first - 1 : statement.end_lineno])  # with its comments
            code = VERSION.sub(r"\1", code)
            if name := KEPT.match(code):
                kept.pop(name[0], None)
                kept[name[0]] = code
    return kept


def _joined(statements: dict[str, str]) -> str:
    spaced = (f"\n\n{code}\n\n" if code.startswith(("def ", "class ", "@")) else code for code in statements.values())
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join(spaced)).strip() + "\n"


def _loop_text(number: str, body: str) -> str:
    imports = "\n".join(f"import {name}" for name in MODULES if re.search(rf"\b{name}\.", HEAD + body))
    futures = "from concurrent.futures import Future\n" if "Future(" in body else ""
    return HEAD.format(number=number, imports=imports, futures=futures) + body
