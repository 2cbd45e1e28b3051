"""`timeout=` and `isolate=True`. A tool that must outlast its timeout waits far longer, so no test races a clock."""

import os
import subprocess
import sys
import threading
import time

import nbformat
import psutil
import pytest
from helpers import execute, notes, results, run_script, states, wait_for

from agentlab import Tool, cancelled, progress, tool
from agentlab.course import asks_for


def test_a_timed_out_thread_goes_on_and_the_model_is_told_so():
    release, landed = threading.Event(), []

    @tool(timeout=0.05)
    def slow():
        release.wait(60)
        landed.append(cancelled())

    run = run_script([slow], asks_for("slow"), "ok")
    assert states(run) == ["timed_out"] and "may still be going on" in results(run)[0] and not landed
    events = list(run.events)
    release.set()
    assert wait_for(lambda: landed) == [True] and run.events == events


def test_a_timed_out_thread_cannot_go_on_to_a_guarded_tool():
    release, outcome = threading.Event(), []

    @tool(permission="confirm")
    def erase():
        outcome.append("erased")

    @tool(timeout=0.05)
    def slow():
        release.wait(60)
        try:
            erase()
        except Exception:
            outcome.append("refused")

    run_script([slow], asks_for("slow"), "ok", approve=lambda request: True)
    release.set()
    assert wait_for(lambda: outcome) == ["refused"]


def test_a_timeout_error_of_the_tools_own_is_a_plain_failure():
    @tool(timeout=60)
    def fetch():
        raise TimeoutError("the site is down")

    assert results(run_script([fetch], asks_for("fetch"), "ok")) == ["Error: fetch raised TimeoutError"]


def test_thinking_time_is_outside_the_timeout():
    @tool(permission="confirm", timeout=0.5)
    def inner():
        return "done"

    @tool(timeout=0.5)
    def outer():
        return inner()

    run = run_script([outer], asks_for("outer"), "ok", approve=lambda request: not time.sleep(0.8))
    assert results(run) == ["done"]


def test_isolation_kills_work_that_holds_the_gil_and_what_it_started(tmp_path):
    @tool(timeout=1, isolate=True)
    def power():
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        (tmp_path / "ids").write_text(f"{os.getpid()} {helper.pid}", encoding="utf-8")
        return 9**9**9

    run = run_script([power], asks_for("power"), "ok")
    assert states(run) == ["timed_out"] and "killed" in results(run)[0]

    def alive(pid):
        try:
            return psutil.Process(int(pid)).status() != "zombie"
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(alive, (tmp_path / "ids").read_text(encoding="utf-8").split())), 10)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda: print("noise") or {"é": 1}, '{"é":1}'),
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: os._exit(3), "ended without a result"),
        (lambda: threading.Lock(), "lock object"),
        (lambda lock=threading.Lock(): 1, "must copy the tool"),  # noqa: B008
    ],
)
def test_whatever_an_isolated_tool_does_becomes_its_result(function, words):
    isolated = Tool.from_schema({"function": {"name": "f"}}, function, isolate=True)
    assert words in results(run_script([isolated], asks_for("f"), "ok"))[0]


@pytest.mark.parametrize("allowed", [True, False])
def test_an_isolated_tool_still_meets_tiers_and_reports_progress(allowed, tmp_path):
    @tool(permission="confirm")
    def touch():
        (tmp_path / "touched").touch()

    @tool(isolate=True)
    def outer():
        progress(0.5, "half")
        touch()

    seen = []
    run = run_script([outer], asks_for("outer"), "ok", approve=lambda request: allowed, hooks=[seen.append])
    assert (tmp_path / "touched").exists() == allowed and len(notes(run, "approval")) == 1
    assert [(event.fraction, event.text) for event in seen if event.kind == "progress"] == [(0.5, "half")]


def test_isolation_works_for_a_function_from_a_notebook_cell():
    code = """
import math
from agentlab import Agent, tool
from agentlab.course import asks_for, scripted
def helper(n): return math.isqrt(n)
@tool(isolate=True, timeout=60)
def root(n: int): return helper(n)
assert Agent([root], scripted([asks_for("root", n=49), "ok"]), "m").run("?").messages[2]["content"] == "7"
"""
    execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]))
