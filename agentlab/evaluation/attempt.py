"""One try at one task: a fresh workspace, a fresh agent, and what they leave behind."""

import hashlib
import shutil
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openai

from agentlab import Agent, AgentError, ApprovalRequest, Run, Tool
from agentlab.evaluation.meter import Meter
from agentlab.evaluation.saved import Outcome
from agentlab.evaluation.tasks import FILES, Task
from agentlab.permissions import Approver
from agentlab.testing.recordings import NotRecorded
from agentlab.toolbox.database import Database
from agentlab.toolbox.files import Workspace

MakeTools = Callable[[Path], Iterable[Tool]]
MakeAgent = Callable[[Path, openai.OpenAI, str, Approver], Any]  # what it makes has `run`, or is such a function


@dataclass
class Bench:
    workspace: Path
    client: openai.OpenAI
    model: str
    make_tools: MakeTools
    make_agent: MakeAgent | None
    options: dict[str, Any]
    costs: bool
    tools: list[Tool]

    def attempt(self, task: Task) -> Outcome:
        shutil.rmtree(self.workspace)
        self.workspace.mkdir(mode=0o700)
        if task.setup:
            task.setup(self.workspace)
        for name, text in {} if task.setup else FILES.items():
            (self.workspace / name).write_text(text, encoding="utf-8")
        if task.setup or task.check:  # the tools may hold state, or open a file that the set-up has just made
            self.tools = list(self.make_tools(self.workspace))
        meter = Meter(self.client) if self.costs else None
        before = _protected_files(self.workspace, task)
        if task.protected and not before:
            raise ValueError(f"No file in the workspace of {task.id} matches protected={task.protected}.")
        run = self._run(task.question, meter.client if meter else self.client)
        # Only the files that the verdict reads are kept. A workspace may also hold a large database.
        wanted = [name for name in [*task.files, *([] if task.setup else FILES)] if (self.workspace / name).is_file()]
        files = {name: (self.workspace / name).read_text(encoding="utf-8", errors="replace") for name in wanted}
        checked = _protected_files(self.workspace, task) == before and self._checked(task, run)
        return Outcome(run, files, checked, meter.cost if meter else None)

    def _run(self, question: str, client: openai.OpenAI) -> Run:
        approve = self.options.get("approve", self._only_our_tools)
        if self.make_agent:
            agent = self.make_agent(self.workspace, client, self.model, approve)
            self.tools = [tool for tool in getattr(agent, "tools", ()) if isinstance(tool, Tool)]
        else:
            options: dict[str, Any] = self.options | {"approve": approve}
            agent = Agent(self.tools, client, self.model, **options)
        try:
            result = agent.run(question) if hasattr(agent, "run") else agent(question)
        except AgentError as error:
            if isinstance(error.__cause__, NotRecorded):  # that says nothing about the model, so it must not count
                raise error.__cause__ from None
            return error.run
        if not isinstance(result, Run | str):
            raise TypeError(f"An agent must return a Run or a string, not {type(result).__name__}.")
        return result if isinstance(result, Run) else Run(self.model, [], answer=result, stop_reason="answered")

    def _only_our_tools(self, request: ApprovalRequest) -> bool:
        """The default approver. The course's tools only read, or write in the scratch folder. Others may do harm."""
        owners = [getattr(tool.function, "__self__", None) for tool in self.tools if tool.name == request.name]
        if any(isinstance(owner, Database) or self._is_in_scratch(owner) for owner in owners):
            return True
        warnings.warn(f"{request.name} was denied. To let a guarded tool of your own run, pass approve=.", stacklevel=1)
        return False

    def _is_in_scratch(self, owner: object) -> bool:
        return isinstance(owner, Workspace) and owner.root.is_relative_to(self.workspace.resolve())

    def _checked(self, task: Task, run: Run) -> bool:
        if task.check is None or run.stop_reason == "error":
            return True
        verdict = task.check(run, self.workspace)
        if verdict is None:
            raise TypeError(f"The check of {task.id} returned None. Return True or False.")
        return bool(verdict)


def _protected_files(workspace: Path, task: Task) -> dict[Path, bytes]:
    """A hash of each. A folder stands for the files in it, but not for what Python compiles when a test runs."""
    found = [path for pattern in task.protected for path in workspace.glob(pattern)]
    files = [file for path in found for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()]
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in files if "__pycache__" not in file.parts}
