import shutil
import subprocess
import sys
import threading
import uuid

import psutil
import pytest
from helpers import ROOT, notes, results, run_script, states, wait_for

from agentlab import Agent
from agentlab.course import asks_for
from agentlab.mcp import ServerError, mcp_tools
from agentlab.testing.scripts import Script


@pytest.fixture
def awkward():
    """awkward(mode) is a command. No process that it started may outlive the test."""
    mark = uuid.uuid4().hex
    command = lambda mode="plain": [sys.executable, str(ROOT / "tests/data/awkward_server.py"), mode, mark]  # noqa: E731
    command.alive = lambda: [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]
    yield command
    wait_for(lambda: not command.alive(), 10)


def test_every_page_is_read_and_every_tool_asks_whatever_the_server_claims(awkward):
    with mcp_tools(awkward()) as tools:
        assert len(awkward.alive()) >= 2 and len(tools) == 12 and {each.permission for each in tools} == {"confirm"}
        assert states(run_script(tools, asks_for("echo"), "No.")) == ["denied"]
        assert [each.name for each in tools[1:3]] == ["files_read", "files_read_3"]
        assert [each() for each in tools[1:3]] == ["files.read {}", "files/read {}"]
    with pytest.raises(ServerError, match="`with` block"):
        tools[0]()


def test_a_tool_without_parameters_has_the_schema_that_openai_wants(awkward):
    with mcp_tools(awkward("odd")) as tools:
        assert tools[0].schema["function"]["parameters"] == {"type": "object", "properties": {}}


def test_repair_guards_and_results(awkward, monkeypatch):
    monkeypatch.setenv("SECRET", "key")
    with mcp_tools(awkward(), permission="auto", env={"GIVEN": "yes"}) as tools:
        calls = [asks_for("echo", location="北京"), *map(asks_for, ["fail", "refuse", "parts", "data", "env", "steps"])]
        events = []
        run = run_script(tools, calls, "Done.", hooks=[events.append], parallel=True)
        assert results(run)[:6] == [
            "echo {'city': '北京'}",
            "Error: No such shelf.",
            "Error: Bad params.",
            "[image left out: only text is passed on]\ninside\n[a link to x:b]",
            '{"cancelled":0}',
            "yes None",
        ]
        assert notes(run, "repair") and [event.fraction for event in events if event.kind == "progress"] == [0.25]
        assert run_script(tools, *[asks_for("echo")] * 9).stop_reason == "no_progress"


def test_tiers_by_name_and_a_prefix(awkward):
    with mcp_tools(awkward(), permission={"files.read": "auto"}, prefix="a_") as tools:
        assert [(each.name, each.permission) for each in tools[:2]] == [("a_echo", "confirm"), ("a_files_read", "auto")]
    with pytest.raises(ValueError, match="'ecko'"), mcp_tools(awkward(), permission={"ecko": "auto"}):
        pass


def test_a_tool_with_an_invalid_schema_is_left_out_with_a_warning(awkward):
    with pytest.warns(UserWarning, match="is left out") as warned, mcp_tools(awkward("invalid")) as tools:
        assert [each.name for each in tools[:2]] == ["files_read", "fail"] and len(tools) == 10
    assert [str(each.message).split()[3] for each in warned if each.category is UserWarning] == ["echo", "files.read"]


def test_an_old_server_with_odd_schemas_and_structured_results(awkward):
    with mcp_tools(awkward("odd")) as tools:
        assert len(tools) == 12 and tools[0]() == 'Found 2.\n{"ids":[17,18]}' and tools[1]() == '{"a": "\\u00e9"}'


def test_a_call_that_hangs_times_out_and_the_server_is_told(awkward):
    with mcp_tools(awkward(), permission="auto", timeout=1) as tools:
        run = run_script(tools, asks_for("hang"), asks_for("echo"), asks_for("data"), asks_for("freeze"), "Done.")
    assert states(run) == ["timed_out", "done", "done", "timed_out"] and results(run)[2] == '{"cancelled":1}'


def test_a_cancel_does_not_wait_for_the_server(awkward):
    with mcp_tools(awkward(), permission="auto", timeout=600) as tools:
        agent = Agent(tools, Script([asks_for("hang")]).client, "m")
        threading.Timer(0.5, agent.cancel).start()
        assert agent.run("Go.").stop_reason == "cancelled"


def test_a_server_that_dies_is_an_error_for_the_model(awkward):
    with mcp_tools(awkward(), permission="auto") as tools:
        run = run_script(tools, asks_for("die"), asks_for("echo"), "It is down.")
    assert run.stop_reason == "answered" and ["has stopped" in text for text in results(run)] == [True, True]


@pytest.mark.parametrize(
    ("mode", "seconds", "words"),
    [("broken", 60, "No licence file"), ("mute", 1, "in 1 s"), ("circle", 60, "1,000 pages")],
)
def test_a_server_that_does_not_start(awkward, mode, seconds, words):
    with pytest.raises(ServerError, match=words), mcp_tools(awkward(mode), start_timeout=seconds):
        pass


def test_a_bad_command():
    with pytest.raises(ServerError, match="No such file"), mcp_tools(["no-such-program"]):
        pass
    with pytest.raises(TypeError, match="a list"), mcp_tools("python server.py"):
        pass


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_in_the_block_passes_through_unchanged(awkward, error):
    with pytest.raises(error), mcp_tools(awkward()):
        raise error


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), 9)", "pass"])
def test_a_program_that_never_leaves_the_block_leaves_no_server(awkward, ending):
    code = (
        f"import os, agentlab.mcp as m; b = m.mcp_tools({awkward()!r}); print(len(b.__enter__()), flush=True); {ending}"
    )
    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, timeout=60).stdout.strip() == b"12"


def test_the_reference_time_server():
    program = shutil.which("mcp-server-time")
    if not program:
        pytest.skip("mcp-server-time, a reference server of the MCP project, is not on PATH")
    with mcp_tools([program, "--local-timezone", "UTC"]) as tools:
        convert = asks_for("convert_time", source_timezone="UTC", time="12:00", targetTimezone="Asia/Tokyo")
        run = run_script(
            tools, convert, asks_for("get_current_time", timezone="Nowhere"), "Ok.", approve=lambda _: True
        )
    assert states(run) == ["done", "failed"] and "T21:00:00+09:00" in results(run)[0] and notes(run, "repair")
