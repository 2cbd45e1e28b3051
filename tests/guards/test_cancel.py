"""Stopping by hand, and the promise that holds however a run ends."""

import asyncio
import threading

import openai
import pytest
from helpers import completion, results, states, wait_for, wire_call
from hypothesis import given, settings
from hypothesis import strategies as st

from agentlab import PAUSE, Agent, AgentError, Run, StopRun, cancelled, tool
from agentlab.course import asks_for, async_twin, scratch_folder
from agentlab.testing.offline import client_for, malformed
from agentlab.testing.scripts import Script


@pytest.mark.parametrize("parallel", [False, True])
def test_cancel_from_another_thread_leaves_a_run_that_can_go_on(parallel):
    started = threading.Event()

    @tool
    def work():
        started.set()
        wait_for(cancelled)

    agent = Agent([work], Script([[asks_for("work")] * 2, "ok"]).client, "m", parallel=parallel)
    threading.Thread(target=lambda: started.wait(60) and agent.cancel()).start()
    run = agent.run("?")
    assert run.stop_reason == "cancelled" and states(run) == ["cancelled", "cancelled"]
    assert agent.run("Go on.", history=run.messages).answer == "ok"


def test_cancel_does_not_wait_for_a_slow_server(http):
    release = threading.Event()

    def respond(path, body):
        agent.cancel()
        release.wait(60)
        return 200, completion(calls=[wire_call("never", "{}")])

    @tool
    def never(): ...

    agent = Agent([never], openai.OpenAI(base_url=http(respond).url, api_key="x"), "m")
    run = agent.run("?")
    release.set()
    assert run.stop_reason == "cancelled" and len(run.messages) == 1


def test_a_yes_that_comes_after_a_cancel_runs_nothing():
    ran = []

    @tool(permission="confirm")
    def erase():
        ran.append(1)

    agent = Agent([erase], Script([asks_for("erase")]).client, "m", approve=lambda request: not agent.cancel())
    assert agent.run("?").stop_reason == "cancelled" and not ran


FOLDER = scratch_folder()
FATES = [
    "pause",
    "pause",
    "pause",
    "allow",
    "deny",
    "approver raises",
    "cancel at prompt",
    "interrupt at prompt",
    "raise",
    "cancel",
    "interrupt",
]
calls = st.tuples(
    st.sampled_from(["guarded", "guarded", "outer", "nope"]),
    st.sampled_from([*FATES, "broken"]),
    st.sampled_from(["a", "b", None]),
)
replies = st.lists(calls, min_size=1, max_size=4) | st.sampled_from(["error body", "cut off", "text"])


@settings(max_examples=400)
@given(
    st.lists(replies, max_size=5),
    st.fixed_dictionaries({"parallel": st.booleans(), "stream": st.booleans()}),
    st.booleans(),
    st.lists(st.sampled_from([True, True, False, None]), max_size=8),
    st.integers(0, 60),
    st.sampled_from([0, 1, 2]),
)
def test_every_call_gets_one_result_and_nothing_denied_runs(script, options, awaited, later, stop_at, how):
    """`later` holds the answers to paused requests, where None leaves one unanswered. After those, all are yes."""
    ran, allowed, numbers, remaining = [], [], iter(range(100)), iter(script)

    @tool(permission="confirm")
    def guarded(number: int, fate: str):
        ran.append(number)
        if fate == "cancel":
            agent.cancel()
        if fate in ("raise", "interrupt"):
            raise ValueError if fate == "raise" else KeyboardInterrupt

    @tool
    def outer(number: int, fate: str):
        return guarded(number, fate)

    def approve(request):
        fate = request.arguments["fate"]
        if fate == "pause":
            return PAUSE
        if fate == "cancel at prompt":
            agent.cancel()
        elif fate in ("approver raises", "interrupt at prompt"):
            raise ValueError if fate == "approver raises" else KeyboardInterrupt
        elif fate != "deny":
            allowed.append(request.arguments["number"])
        return fate != "deny"

    def respond(body):
        def arguments(fate):
            return f'{{"number": {next(numbers)}, "fate": "{fate}"' + "}" * (fate != "broken")

        match next(remaining, "answer"):
            case "error body":
                return {"error": "overloaded"}
            case "answer":
                return completion("ok")
            case "cut off":
                return completion(calls=[wire_call("guarded", arguments("broken"))], finish="length")
            case "text":
                return completion(f'<tool_call>{{"name": "guarded", "arguments": {arguments("deny")}}}</tool_call>')
            case wanted:
                return completion(calls=[wire_call(name, arguments(fate), id) for name, fate, id in wanted])

    def stop_somewhere(event):
        if len(agent.last_run.events) == stop_at and event.kind != "stop":
            if how:
                raise StopRun if how == 1 else KeyboardInterrupt
            agent.cancel()

    def afresh():
        client = async_twin(client_for(respond)) if awaited else client_for(respond)
        return Agent([guarded, outer], client, "m", approve=approve, hooks=[stop_somewhere], **options)

    agent, later, file = afresh(), iter(later), FOLDER / "run.json"
    try:
        run = asyncio.run(agent.arun("?")) if awaited else agent.run("?")
        while run.stop_reason == "paused":
            assert run.pending and malformed({"messages": run.messages}) is None
            run.save(file)
            agent, run, before = afresh(), Run.load(file), repr(run)
            assert repr(run) == before
            answers = {request.id: answer for request in run.pending if (answer := next(later, True)) is not None}
            allowed += [request.arguments["number"] for request in run.pending if answers.get(request.id)]
            run = asyncio.run(agent.aresume(run, answers)) if awaited else agent.resume(run, answers)
    except (KeyboardInterrupt, AgentError):
        assert agent.last_run.stop_reason in ("interrupted", "error")
    run = agent.last_run
    assert malformed({"messages": run.messages}) is None and run.events[-1].kind == "stop"
    assert len(results(run)) == len(run.calls) and not {"pending", "waiting", "running"} & set(states(run))
    assert set(ran) <= set(allowed) and len(ran) == len(set(ran))
