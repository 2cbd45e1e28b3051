"""The package as a service uses it: without the course's dependencies, and with a type checker."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [ROOT / f"docs/{name}.md" for name in ("services", "long-runs", "evaluation")]


def test_the_library_alone_is_small_and_runs_the_manuals_examples_in_silence(tmp_path):
    if not (folder := os.environ.get("AGENTLAB_TEST_LIBRARY")):
        pytest.skip("AGENTLAB_TEST_LIBRARY names no environment that has the library alone: see .ci/run")
    assert 10 < len(Path(folder, "packages.txt").read_text(encoding="utf-8").splitlines()) <= 30
    examples = [code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)]
    script = f"import sys\nfor code in {examples!r}:\n    exec(code, {{'__name__': '__main__'}})\n"
    script += "assert not [name for name in sys.modules if name.startswith('agentlab.course')]"
    done = subprocess.run([Path(folder, "bin/python"), "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert len(examples) >= 8 and (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_library_asks_for_the_versions_that_the_course_does():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    course = {re.sub(r"\[\w+\]", "", each) for each in project["project"]["dependencies"]}
    assert set(project["dependency-groups"]["library"]) <= course


USER = """
from dataclasses import dataclass
import openai
from agentlab import Agent, Deny, Run, RunContext, Tool, tool

@dataclass
class Bill:
    total: int

@tool
def add(a: int, b: int) -> int:
    return a + b

@tool(permission="confirm")
async def who(ctx: RunContext[Bill]) -> int:
    return ctx.deps.sum  # wrong

def first(tools: list[Tool], run: Run) -> Tool:
    return tools[0]

async def main() -> None:
    agent = Agent([add, who], openai.AsyncOpenAI(), "m", output=Bill, approve=lambda request: Deny("No."))
    run = await agent.arun("?", deps=Bill(1))
    total: int = add(1, b=2) + await who(RunContext(Bill(1)))
    add("1", 2)  # wrong
    text: str = add.function(1, 2)  # wrong
    if run.output and run.stop_reason == "answered":
        total = run.output.total
        total = run.output.totl  # wrong
    async with agent.astream("?") as stream:
        if stream.run.stop_reason == "answerd":  # wrong
            pass
    if loaded := Run.from_json("", Bill).output:
        total = loaded.due  # wrong
    Agent([add], openai.OpenAI(), "m").run("?").answer
"""


def test_a_type_checker_finds_the_users_mistakes_and_nothing_else(tmp_path):
    (file := tmp_path / "user.py").write_text(USER, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", file]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = [number for number, line in enumerate(USER.split("\n"), 1) if line.endswith("# wrong")]
    assert sorted({int(number) for number in re.findall(r"user\.py:(\d+): error", said)}) == wrong, said
