"""What a person is shown and what their answer does. tests/test_browser.py clicks the real buttons."""

import io

import nbformat
import pytest
from helpers import execute, notes, run_script, states

from agentlab.course import asks_for
from agentlab.notebook import WidgetApprover
from agentlab.notebook.approver import as_html
from agentlab.permissions import ApprovalRequest
from agentlab.toolbox import standard_tools

READ, WRITE = asks_for("read_file", path="a"), asks_for("write_file", path="a", content="one\nthree\n")


@pytest.fixture
def answer(monkeypatch, tmp_path):
    """Outside a notebook the approver falls back to input()."""
    (tmp_path / "a").write_text("one\ntwo\n", encoding="utf-8")

    tools = standard_tools(tmp_path)

    def run(typed, *calls, approver=None):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return run_script(tools, *calls, "ok", approve=approver or WidgetApprover())

    return run


def test_always_remembers_one_tool_for_one_approver(answer):
    approver = WidgetApprover()
    run = answer("always\n", READ, READ, asks_for("query_database", sql="SELECT 1"), approver=approver)
    assert states(run) == ["done", "done", "denied"]
    assert [event.text for event in notes(run, "approval")] == ["always", "remembered", "nobody was there to answer"]
    assert states(answer("", READ, approver=approver)) == ["done"] and states(answer("", READ)) == ["denied"]


def test_confirm_always_does_not_offer_always(answer, capsys):
    assert states(answer("always\ny\n\n", WRITE, WRITE, WRITE)) == ["denied", "done", "denied"]
    assert "always" not in capsys.readouterr().out


def test_an_overwrite_shows_a_diff(answer, capsys):
    answer("n\n", WRITE)
    assert "  -two\n  +three\n" in capsys.readouterr().out


def test_the_prompt_shows_everything_as_text():
    hostile = "<img src=x>\u202e\u200b\x1b" + "x" * 50_000 + "the end"
    page = as_html(ApprovalRequest("f", {hostile: hostile}, "confirm", hostile))
    assert page.count("&lt;img") == page.count("\\u202e") == page.count("the end") == 3
    assert "<img" not in page and not set("\u202e\u200b\x1b") & set(page)


def test_where_nobody_can_click_the_call_is_denied_without_waiting():
    code = """
from agentlab import Agent, tool
from agentlab.course import asks_for, scripted
from agentlab.notebook import LiveView, WidgetApprover
@tool(permission="confirm")
def erase(): ...
run = Agent([erase], scripted([asks_for("erase"), "ok"]), "m", approve=WidgetApprover(), hooks=[LiveView()]).run("?")
assert run.calls[0].state == "denied" and "nobody was there" in repr(run)
"""
    execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]))
