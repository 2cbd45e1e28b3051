"""Tasks, and how one is judged: by the number, the word or the file that came out, never by a model."""

import functools
import re
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agentlab import Run, Tool
from agentlab.evaluation.judge import alternatives, mentions
from agentlab.recovery.quoting import after_reasoning
from agentlab.recovery.scan import TooLarge, find_calls
from agentlab.toolbox import standard_tools
from agentlab.tools import by_name

FILES = {  # what the workspace holds when a task begins
    "notes.txt": "The spare key is in locker 4172.",
    "office.txt": "Printer: second floor\nWi-Fi network: Heron",
    "city.txt": "Guangzhou",
    "budget.txt": "1284",
    "会议.txt": "周会在 508 房间。",
}


@dataclass(frozen=True)
class Task:
    id: str
    question: str
    answer: list[str] = field(default_factory=list)  # the answer must mention each of these,
    never: list[str] = field(default_factory=list)  # and none of these, or a list of everything would pass
    files: dict[str, str] = field(default_factory=dict)  # what each of these files must mention afterwards
    way: list[list[str]] | None = None  # one way to do it: each call's tool, then its arguments
    kind: str = "own"
    setup: Callable[[Path], object] | None = None  # fills an empty workspace, in place of FILES
    check: Callable[[Run, Path], object] | None = None  # judges what the agent did, by its run and its workspace
    protected: list[str] = field(default_factory=list)  # patterns of files that must not change, appear or vanish

    def __post_init__(self) -> None:
        if any(isinstance(each, str) for each in (self.answer, self.never, self.protected)):
            raise TypeError('answer, never and protected are lists, as in answer=["18"]')
        for expected in [*self.answer, *self.never, *filter(None, self.files.values())]:
            alternatives(expected)
        if not self.answer and not self.files and not self.check:
            raise ValueError(f"Any reply would pass {self.id}. Give it an answer, files or a check to be judged by.")

    @property
    def language(self) -> str:
        return "Chinese" if re.search("[\u4e00-\u9fff]", self.question) else "English"

    @property
    def needs(self) -> set[str]:
        return {tool for tool, *_ in self.way or ()}

    def passed(self, run: Run, files: dict[str, str], tools: Iterable[Tool] | None = None) -> bool:
        """`files` is the workspace after the run, and `tools` are those that it had, if not the five."""
        answer, given = after_reasoning(run.answer or ""), {} if self.setup else FILES
        return (
            run.stop_reason == "answered"
            and not _holds_a_call(answer, tools)
            and all(mentions(answer, expected) for expected in self.answer)
            and not any(mentions(answer, wrong) for wrong in self.never)
            and all(name in files and (not text or mentions(files[name], text)) for name, text in self.files.items())
            and all(files.get(name) == text for name, text in given.items() if name not in self.files)
        )

    def wrong_calls(self, run: Run) -> int | None:
        """Calls that ran, of a tool that `way` has no use for. To check a sum or a written file is not wrong."""
        if self.way is None:
            return None
        fine = self.needs | ({"calculate"} if self.needs else set()) | ({"read_file"} if self.files else set())
        return sum(call.started is not None and call.tool not in fine for call in run.calls)


def _holds_a_call(answer: str, tools: Iterable[Tool] | None) -> bool:
    """With recovery off, a call written as text is taken for the answer, and its arguments may hold the wanted word."""
    try:
        return bool(find_calls(answer, by_name(_five() if tools is None else tools, True), any_name=True)[0])
    except TooLarge:
        return True


@functools.cache
def _five() -> list[Tool]:
    with tempfile.TemporaryDirectory() as folder:  # only their schemas are used
        return standard_tools(folder)
