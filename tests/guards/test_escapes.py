"""Ways in which work could slip out of a run: lazy results, copies, inner agents and processes."""

import dataclasses
import subprocess
import sys
import threading
import time

import httpx2
import openai
import psutil
import pytest
from helpers import completion, notes, replaying, results, run_script, states, wait_for, wire_call

from agentlab import PAUSE, Agent, tool
from agentlab.course import asks_for
from agentlab.testing.scripts import Script
from agentlab.toolbox import standard_tools

sent = []


@pytest.fixture(autouse=True)
def nothing_is_sent_yet():
    sent.clear()


@tool(permission="confirm")
def send(to: str):
    sent.append(to)
    return True


@dataclasses.dataclass
class Report:
    lines: object


WAYS = {
    "filter": lambda: filter(send, "a"),
    "zip in a dict": lambda: {"x": [zip(map(send, "a"), "b", strict=True)]},
    "dataclass": lambda: Report(send(to) for to in "a"),
}


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_the_tier_holds_in_a_lazy_result(way, allowed):
    @tool
    def outer():
        return WAYS[way]()

    run = run_script([outer], asks_for("outer"), "ok", approve=lambda request: allowed)
    assert sent == ["a"] * allowed and [event.tool for event in notes(run, "prompt")] == ["send"]


@pytest.mark.parametrize("parallel", [False, True])
def test_copies_in_one_reply_stop_unless_their_results_differ(parallel):
    run = run_script([send], [asks_for("send", to="a")] * 30, "ok", approve=bool, parallel=parallel)
    assert len(sent) == len(notes(run, "prompt")) == 5 and "did not run" in results(run)[-1]
    throws = iter(range(99))

    @tool
    def roll():
        return next(throws)

    assert states(run_script([roll], [asks_for("roll")] * 30, "ok", parallel=parallel)) == ["done"] * 30


def test_inner_agents_at_any_depth_spend_the_budget():
    def agent(inner, **options):
        @tool
        def ask():
            return [inner().run("?").stop_reason for _ in range(9)] if inner else ""

        return Agent([ask], replaying(completion(calls=[wire_call("ask", "{}")]), completion("ok")), "m", **options)

    run = agent(lambda: agent(lambda: agent(None)), max_total_tokens=60).run("?")
    assert (run.stop_reason, run.usage.total_tokens) == ("max_total_tokens", 65)


def test_a_chinese_character_is_estimated_at_under_one_token():
    reasons = [
        Agent([send], Script([asks_for("nope"), "ok"]).client, "m", max_total_tokens=most).run("好" * 1000).stop_reason
        for most in (600, 1000)
    ]
    assert reasons == ["max_total_tokens", "answered"]


def test_nothing_new_starts_after_a_stop():
    stop, requests, ended = threading.Event(), [], threading.Event()

    def busy(request):
        requests.append(threading.current_thread())
        stop.set()
        return httpx2.Response(503, headers={"retry-after-ms": "1"})

    http = httpx2.Client(transport=httpx2.MockTransport(busy))
    Agent([send], openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="x", http_client=http), "m").run(
        "?", cancel=stop
    )
    requests[0].join()
    assert len(requests) == 1

    @tool(timeout=0.05)
    def endless():
        try:
            while True:
                yield time.sleep(0.01)
        finally:
            ended.set()

    assert states(run_script([endless], asks_for("endless"), "ok")) == ["timed_out"] and ended.wait(30)


def test_a_file_that_changes_during_the_prompt_is_asked_about_again(tmp_path):
    file, previews = tmp_path / "a.txt", []
    write = asks_for("write_file", path="a.txt", content="mine")

    def approve(request):
        previews.append(request.preview)
        file.write_text("theirs", encoding="utf-8")
        return len(previews) == 1

    assert states(run_script(standard_tools(tmp_path), write, "ok", approve=approve)) == ["denied"]
    assert "new file" in previews[0] and "-theirs" in previews[1] and file.read_bytes() == b"theirs"

    agent = Agent(standard_tools(tmp_path), Script([write, "ok"]).client, "m", approve=lambda request: PAUSE)
    run = agent.run("?")
    file.write_text("overnight", encoding="utf-8")
    assert "-overnight" in agent.resume(run, {run.pending[0].id: True}).pending[0].preview
    assert agent.resume(run, {run.pending[0].id: True}).answer == "ok" and file.read_bytes() == b"mine"

    def never_still(request):
        file.write_text(request.id, encoding="utf-8")
        return True

    assert "kept changing" in results(run_script(standard_tools(tmp_path), write, "ok", approve=never_still))[0]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_isolated_tool_exits_cleanly_and_leaves_no_child(tmp_path):
    @tool(isolate=True)
    def leave():
        import builtins

        builtins.log = open(tmp_path / "log", "w", encoding="utf-8")  # noqa: SIM115
        builtins.log.write("paid")
        orphan = subprocess.check_output("sleep 99 >/dev/null & echo $!", shell=True)
        return f"{int(orphan)} {subprocess.Popen(['sleep', '99'], start_new_session=True).pid}"

    pids = results(run_script([leave], asks_for("leave"), "ok"))[0].split()
    assert (tmp_path / "log").read_bytes() == b"paid" and wait_for(lambda: all(is_gone(int(pid)) for pid in pids), 20)


PARENT = """
from agentlab import Agent, tool
from agentlab.course import asks_for, scripted
from agentlab.toolbox import database
database.SECONDS = 600
@tool(isolate=True)
def busy(): return 9 ** 9 ** 99
sql = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT count(*) FROM c"
calls = [asks_for("busy"), asks_for("query_database", sql=sql)]
Agent([busy, tool(database.Database(None).query_database)], scripted([calls]), "m", parallel=True).run("?")
"""


def test_no_worker_outlives_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.DEVNULL) as parent:
        children = lambda: psutil.Process(parent.pid).children(recursive=True)  # noqa: E731
        workers = wait_for(lambda: len(found := children()) == 4 and found)
        time.sleep(1)
        parent.kill()
    assert wait_for(lambda: all(is_gone(worker.pid) for worker in workers), 20)
