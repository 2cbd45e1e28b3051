"""What a guarded tool does on each kind of thread. The answer never depends on what else is running."""

import asyncio
import contextvars
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import notes, results, run_script, states

from agentlab import Agent, ToolError, cancelled, tool
from agentlab.testing import asks_for, async_twin, scripted

sent = []


@pytest.fixture(autouse=True)
def nothing_is_sent_yet():
    sent.clear()


@tool(permission="confirm")
def send(to: str):
    sent.append(to)
    return "Sent."


def on_a_thread(work, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def handed_over(work, *arguments):
    return on_a_thread(contextvars.copy_context().run, work, *arguments)


@tool
def through_a_copy():
    return handed_over(handed_over, send, "a")


@tool
async def through_to_thread():
    return await asyncio.to_thread(send, "a")


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("outer", [through_a_copy, through_to_thread], ids=str)
def test_in_a_live_scope_the_tier_applies(outer, allowed):
    run = run_script([outer], asks_for(outer.name), "ok", approve=lambda request: allowed)
    assert sent == ["a"] * allowed and [event.tool for event in notes(run, "prompt")] == ["send"]


def test_with_no_scope_it_runs_on_the_main_thread_and_raises_on_another():
    assert send("main") == on_a_thread(send.function, "plain") == "Sent."
    with pytest.raises(ToolError, match=r"copy_context\(\)\.run.*send\.function\("):
        on_a_thread(send, "other")
    assert sent == ["main", "plain"]


def test_a_pool_inside_a_tool_fails_closed():
    @tool
    def broadcast():
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(send, "ab"))

    run = run_script([broadcast], asks_for("broadcast"), "ok", approve=lambda request: True)
    assert (states(run), sent) == (["denied"], []) and "copy_context" in results(run)[0]


def test_a_scope_expires_with_its_call_while_the_run_goes_on():
    kept = []

    @tool
    def inner():
        kept.append(contextvars.copy_context())

    @tool
    def keep():
        kept.append(contextvars.copy_context())
        inner()
        return use(1)

    @tool
    def use(place: int):
        return kept[place].run(send, "late")

    run = run_script([keep, use], asks_for("keep"), asks_for("use", place=0), "ok", approve=lambda request: True)
    assert (states(run), sent, notes(run, "prompt")) == (["denied", "denied"], [], [])
    assert kept[0].run(cancelled)


def test_a_task_that_nobody_waits_for_cannot_make_a_guarded_call():
    left = []

    @tool(permission="confirm")
    async def pay():
        sent.append("paid")

    @tool
    async def leave():
        left.append(pay())

    run_script([leave], asks_for("leave"), "ok", approve=lambda request: True)
    with pytest.raises(ToolError, match="not inside a running tool call"):
        asyncio.run(left[0])
    assert sent == []


def test_depth_holds_across_threads_that_are_handed_the_scope():
    @tool
    def down(n: int):
        return n if n == 20 else handed_over(down, n + 1)

    assert "more than 5 deep" in results(run_script([down], asks_for("down", n=0), "ok"))[0]


@pytest.mark.parametrize("cancelled_during_the_call", [False, True])
def test_a_worker_that_one_users_tool_started_serves_another_with_nothing_of_the_first(cancelled_during_the_call):
    async def main():
        jobs, stop, workers = asyncio.Queue(), asyncio.Event(), []

        async def worker():
            return await (await jobs.get()).arun("Second user")

        @tool
        async def start_worker():
            workers.append(asyncio.create_task(worker()))
            if cancelled_during_the_call:
                stop.set()
                await asyncio.Event().wait()

        def stop_at_the_result(event):
            if event.kind == "result":
                stop.set()

        client = async_twin(scripted([asks_for("start_worker")]))
        first = Agent([start_worker], client, "m", approve=lambda request: True, hooks=[stop_at_the_result])
        assert (await first.arun("First user", cancel=stop)).stop_reason == "cancelled"
        jobs.put_nowait(Agent([send], async_twin(scripted([asks_for("send", to="a"), "No."])), "m"))
        return await workers[0]

    run = asyncio.run(main())
    assert (run.stop_reason, states(run), sent) == ("answered", ["denied"], [])


def test_last_run_belongs_to_the_thread_that_began_it():
    agent = Agent([send], scripted(["One.", "Two."]), "m")
    mine = agent.run("Mine")
    assert on_a_thread(lambda: agent.last_run) is None
    assert on_a_thread(lambda: agent.run("Theirs") is agent.last_run)
    assert agent.last_run is mine


def test_one_users_prompt_does_not_hold_up_another_who_shares_the_approver():
    both_at_a_prompt = threading.Barrier(2, timeout=30)

    def ask(to):
        return run_script([send], asks_for("send", to=to), "ok", approve=approve)

    def approve(request):
        return both_at_a_prompt.wait() >= 0

    with ThreadPoolExecutor(2) as pool:
        assert list(map(states, pool.map(ask, "ab"))) == [["done"], ["done"]]


UNCHANGED = """
import concurrent.futures, threading, openai, httpx2
from agentlab import Agent, tool
from agentlab.testing import asks_for, scripted
classes = threading.Thread, concurrent.futures.ThreadPoolExecutor
client = scripted([asks_for("ping"), "ok"]).with_options(max_retries=3)
def look():
    return [dict(vars(each)) for each in classes], str(client._client.event_hooks), client.max_retries
@tool(timeout=30)
def ping(): return "pong"
before = look()
assert Agent([ping], client, "m").run("?").answer == "ok" and look() == before
"""


def test_a_run_changes_neither_the_standard_library_nor_the_client():
    assert subprocess.run([sys.executable, "-c", UNCHANGED]).returncode == 0
