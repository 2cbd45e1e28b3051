import builtins
import inspect
import os
import pkgutil
import re
import subprocess
import sys

import pytest
from helpers import ROOT, completion, wire_call

import agentlab
from agentlab import course, mcp, notebook, testing, toolbox

EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_run(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    variables = {}
    exec(code, variables)
    assert "assert " in code or variables["run"].messages[2]["content"] == "3"


def test_the_pytest_example_fails_then_records_then_replays(tmp_path, http):
    page = (ROOT / "docs/testing.md").read_text(encoding="utf-8")
    (tmp_path / "test_agent.py").write_text(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    replies = iter([completion(calls=[wire_call("count_letter", '{"word": "a", "letter": "r"}')]), completion("0")])
    live = {"RECORD": "1", "OPENAI_API_KEY": "k", "OPENAI_BASE_URL": http(lambda *_: (200, next(replies))).url}
    command = [sys.executable, "-m", "pytest"]
    ends = [subprocess.run(command, cwd=tmp_path, env=os.environ | env).returncode for env in ({}, live, {})]
    assert ends == [1, 0, 0]


REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
PACKAGES = (agentlab, course, mcp, notebook, testing, toolbox)


def test_every_public_name_is_in_the_reference():
    names = [name for package in PACKAGES for name in package.__all__]
    assert [name for name in names if not re.search(rf"[`.@]{name}\b", REFERENCE)] == []


def test_every_name_in_the_reference_is_exported():
    exported = {name for package in PACKAGES for name in package.__all__}
    called = set(re.findall(r"^\| `(?:agentlab[\w.]*\.)?(\w+)\(", REFERENCE, re.MULTILINE))
    classes = set(re.findall(r"`([A-Z][a-z]\w+)[`.(]", REFERENCE)) - set(dir(builtins)) - {"Annotated", "AsyncOpenAI"}
    assert len(called) > 10 and (called | classes) - exported - set(dir(agentlab.Run)) == set()
    for path in re.findall(r"`(agentlab\.[\w.]*\w)[`(]", REFERENCE):
        pkgutil.resolve_name(path)


def test_the_reference_and_the_agent_have_the_same_arguments():
    table = REFERENCE.partition("| Argument |")[2].partition("\n\n")[0]
    documented = re.findall(r"`(\w+)`", " ".join(row.split("|")[1] for row in table.splitlines()))
    assert sorted(documented) == sorted(inspect.signature(agentlab.Agent).parameters)
