"""`arun`, and async tools, hooks and approvers under either way to run. A barrier shows that two things overlap."""

import asyncio
import json
import threading

import httpx2
import openai
import pytest
from helpers import completion, notes, results, run_script, states, wire_call

from agentlab import Agent, AgentError, Hook, StopRun, progress, tool
from agentlab.course import asks_for, async_twin
from agentlab.testing.offline import malformed
from agentlab.testing.scripts import Script


def agent_on(tools, *lines, **options):
    return Agent(tools, async_twin(Script(lines).client), "m", **options)


def arun(tools, *lines, **options):
    return asyncio.run(asyncio.wait_for(agent_on(tools, *lines, **options).arun("Go."), 60))


either_way = pytest.mark.parametrize("go", [run_script, arun])


def echoing(name):
    """A client that calls this tool with the question, and then answers with its result."""

    def respond(request):
        last = json.loads(request.content)["messages"][-1]
        call = wire_call(name, json.dumps({"text": last["content"]}))
        return httpx2.Response(
            200, json=completion(calls=[call]) if last["role"] == "user" else completion(last["content"])
        )

    http = openai.DefaultAsyncHttpx2Client(transport=httpx2.MockTransport(respond))
    return openai.AsyncOpenAI(base_url="http://offline.invalid/v1", api_key="x", http_client=http)


@tool
def add(a: int, b: int) -> int:
    return a + b


@pytest.mark.parametrize("options", [{}, {"stream": True}, {"parallel": True}], ids=str)
def test_both_ways_give_the_same_run(options):
    lines = [asks_for("add", a="1", b=2), asks_for("nope")], '<tool_call>{"name": "add", "arguments": {}}', "Three."
    one, other = run_script([add], *lines, **options), arun([add], *lines, **options)
    assert one.messages == other.messages and repr(one) == repr(other) and one.answer == "Three."


@pytest.mark.parametrize("options", [{}, {"timeout": 60}], ids=str)
@pytest.mark.parametrize("parallel", [False, True])
def test_an_async_tool_runs_on_the_callers_loop(options, parallel):
    async def main():
        mine = asyncio.get_running_loop()

        @tool(**options)
        async def inner():
            return asyncio.get_running_loop() is mine

        @tool(**options)
        async def outer():
            return [asyncio.get_running_loop() is mine, await inner()]

        return await agent_on([outer], asks_for("outer"), "ok", parallel=parallel).arun("?")

    assert results(asyncio.run(main())) == ["[true,true]"]


@pytest.mark.parametrize("blocking", [False, True])
def test_200_runs_of_one_agent_are_all_inside_their_tool_at_once(blocking):
    threads, tasks = threading.Barrier(200), asyncio.Barrier(200)

    def plain(text: str):
        threads.wait(60)
        return text

    async def awaited(text: str):
        await asyncio.wait_for(tasks.wait(), 60)
        return text

    async def main():
        meet = tool(plain if blocking else awaited)
        agent = Agent([meet], echoing(meet.name), "m")
        return await asyncio.gather(*(agent.arun(f"q{number}") for number in range(200)))

    assert [run.answer for run in asyncio.run(main())] == [f"q{number}" for number in range(200)]


def test_a_blocking_approver_and_a_blocking_client_leave_the_loop_free():
    async def main():
        loop = asyncio.get_running_loop()

        def needs_the_loop(*_):
            return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, True), loop).result(30)

        lines = (needs_the_loop() and line for line in [asks_for("add", a=1, b=2), "ok"])
        return await Agent([tool(add, permission="confirm")], Script(lines).client, "m", approve=needs_the_loop).arun(
            "?"
        )

    assert results(asyncio.run(main())) == ["3"]


@pytest.mark.parametrize("how", ["task", "switch"])
@pytest.mark.parametrize("parallel", [False, True])
def test_one_run_is_cancelled_and_the_other_goes_on(how, parallel):
    async def main():
        inside, release, switch, cleaned = asyncio.Barrier(3), asyncio.Event(), asyncio.Event(), []

        @tool
        async def wait(text: str):
            try:
                await inside.wait()
                await release.wait()
            finally:
                cleaned.append(text)
            return text

        agent = Agent([wait], echoing("wait"), "m", parallel=parallel)
        kept, dropped = (
            asyncio.create_task(agent.arun("kept")),
            asyncio.create_task(agent.arun("dropped", cancel=switch)),
        )
        await inside.wait()
        dropped.cancel() if how == "task" else switch.set()
        await asyncio.wait([dropped])
        assert dropped.cancelled() == (how == "task") and cleaned == ["dropped"]
        assert (agent.last_run.stop_reason, states(agent.last_run)) == ("cancelled", ["cancelled"])
        assert malformed({"messages": agent.last_run.messages}) is None
        release.set()
        assert (await kept).answer == "kept"

    asyncio.run(asyncio.wait_for(main(), 60))


def test_a_switch_cancels_a_blocking_run():
    switch = threading.Event()
    agent = Agent([tool(switch.set)], Script([asks_for("set"), "ok"]).client, "m")
    assert agent.run("?", cancel=switch).stop_reason == "cancelled" and agent.run("?").answer == "ok"


@either_way
@pytest.mark.parametrize("error", [SystemExit("x"), asyncio.CancelledError("x"), StopIteration("x")], ids=repr)
def test_what_a_tool_raises_is_its_result_and_harms_no_loop(go, error):
    @tool
    def plain():
        raise error

    @tool
    async def awaited():
        plain()

    first, second = results(go([plain, awaited], [asks_for("plain"), asks_for("awaited")], "ok"))
    name = "RuntimeError" if isinstance(error, StopIteration) else type(error).__name__  # as in any coroutine
    assert first == f"Error: plain raised {name}" and second.startswith("Error: ")


@either_way
def test_a_timeout_cancels_an_async_tool(go):
    cleaned = []

    @tool(timeout=0.05)
    async def slow():
        try:
            await asyncio.sleep(60)
        finally:
            cleaned.append(True)

    assert states(go([slow], asks_for("slow"), "ok")) == ["timed_out"] and cleaned


def test_under_run_async_tools_share_one_loop_and_may_start_a_run_of_their_own():
    loops = []

    @tool
    async def where():
        loops.append(asyncio.get_running_loop())

    @tool
    async def delegate():
        return run_script([where], asks_for("where"), "inner").answer

    for parallel in (False, True):
        run_script([where], [asks_for("where")] * 2, "ok", parallel=parallel)
    assert len(loops) == 4 and len(set(loops)) == 1 and loops[0].is_running()
    assert results(run_script([delegate], asks_for("delegate"), "ok")) == ["inner"]


@either_way
def test_async_hooks_and_approvers_are_heard_in_order_before_the_run_returns(go):
    heard = []

    class Slow(Hook):
        async def on_event(self, event):
            await asyncio.sleep(0.01 if len(heard) % 2 else 0)
            heard.append(event.kind)

        async def before_call(self, name, arguments):
            return arguments | {"n": 5}

        async def after_call(self, name, arguments, result):
            return f"{result}!"

    @tool(permission="confirm")
    async def double(n: int):
        progress(0.5)
        return 2 * n

    async def approve(request):
        return request.arguments == {"n": 5}

    run = go([double], asks_for("double", n=1), "ok", hooks=[Slow()], approve=approve)
    kinds = "question request reply call hook prompt approval start progress hook result request delta reply stop"
    assert results(run) == ["10!"] and heard == kinds.split()


@either_way
def test_an_async_hook_stops_a_call_in_time_and_one_that_raises_is_reported(go):
    async def veto(event):
        await asyncio.sleep(0.01)
        if event.kind == "start":
            raise StopRun("no")

    async def faulty(event):
        raise ValueError("oops")

    ran = []
    run = go([tool(ran.clear)], asks_for("clear"), "ok", hooks=[veto, faulty])
    assert run.stop_reason == "hook" and "started" not in results(run)[0] and states(run) == ["cancelled"]
    assert len(notes(run, "error")) == 1 and run.events[-1].kind == "stop"


@either_way
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("allowed", [False, True])
def test_an_async_approver_guards_inner_calls_and_never_deadlocks(go, allowed):
    ran = []

    @tool(permission="confirm")
    def plain(who: str):
        ran.append(who)

    @tool(permission="confirm")
    async def awaited(who: str):
        ran.append(who)

    @tool
    def from_a_thread():
        plain("thread")

    @tool
    async def from_the_loop():
        await awaited("loop")

    @tool
    async def blocking_the_loop():
        plain("blocked")

    tools = [from_a_thread, from_the_loop, blocking_the_loop]
    calls = [asks_for(each.name) for each in tools]
    run = go(tools, calls, "ok", approve=lambda request: asyncio.sleep(0.02, allowed), parallel=True)
    assert sorted(ran) == (["loop", "thread"] if allowed else []) and "asyncio.to_thread" in results(run)[2]


def test_max_seconds_ends_a_run_that_waits_for_an_async_approver():
    run = arun(
        [tool(add, permission="confirm")],
        asks_for("add", a=1, b=2),
        approve=lambda _: asyncio.sleep(60),
        max_seconds=0.3,
    )
    assert (run.stop_reason, states(run)) == ("max_seconds", ["cancelled"])


def test_faults_of_the_set_up(http):
    server = http(lambda path, body: (404, {}))
    agent = Agent([add], openai.AsyncOpenAI(base_url=server.url, api_key="x"), "m")
    with pytest.raises(TypeError, match="await agent.arun"):
        agent.run("?")
    with pytest.raises(AgentError, match="model's name"):
        asyncio.run(agent.arun("?"))
