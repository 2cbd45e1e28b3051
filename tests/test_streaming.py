"""`astream`, and going on after an error."""

import asyncio

import openai
import pytest
from helpers import completion, results, states, wire_call

from agentlab import PAUSE, Agent, AgentError, Run, progress, tool
from agentlab.testing import asks_for, async_twin, scripted


@tool(permission="confirm")
def work():
    progress(0.5)
    return "done"


async def read(stream):
    async with stream:
        return [event async for event in stream]


def test_a_stream_gives_what_a_hook_gets_also_after_a_pause():
    heard = []
    client = async_twin(scripted([asks_for("work"), "ok"]))
    agent = Agent([work], client, "m", hooks=[heard.append], stream=True, approve=lambda request: PAUSE)

    async def main():
        first = await read(stream := agent.astream("?"))
        return stream.run, first + await read(agent.astream_resume(stream.run, {stream.run.pending[0].id: True}))

    run, events = asyncio.run(main())
    assert events == heard and {"delta", "progress", "resume"} <= {event.kind for event in events}
    assert run.answer == "ok"


@pytest.mark.parametrize("leave_at", [None, "start"])
def test_leaving_the_block_cancels_the_run_and_leaves_no_task(leave_at):
    @tool
    async def forever():
        await asyncio.Event().wait()

    async def main():
        async with Agent([forever], async_twin(scripted([asks_for("forever")])), "m").astream("?") as stream:
            while leave_at and (await anext(stream)).kind != leave_at:
                pass
        await asyncio.sleep(0.01)
        return stream.run, len(asyncio.all_tasks())

    run, tasks = asyncio.run(main())
    assert (run.stop_reason, states(run), tasks) == ("cancelled", ["cancelled"] if leave_at else [], 1)


def test_an_error_comes_as_the_last_event_and_is_then_raised():
    events = []

    async def main():
        async with Agent([work], async_twin(scripted([])), "m").astream("?") as stream:
            async for event in stream:
                events.append(event)

    with pytest.raises(AgentError):
        asyncio.run(main())
    assert (events[-1].kind, events[-1].status) == ("stop", "error")


def test_a_stream_outside_its_block_says_what_to_write():
    with pytest.raises(RuntimeError, match="async with"):
        asyncio.run(anext(Agent([work], async_twin(scripted([])), "m").astream("?")))


def test_a_run_goes_on_after_an_error_and_no_call_runs_again(http):
    replies = iter([(200, completion(calls=[wire_call("work", "{}")])), (503, {}), (200, completion("ok"))])
    server, asked = http(lambda path, body: next(replies)), []
    client = openai.OpenAI(base_url=server.url, api_key="x", max_retries=0)
    agent = Agent([work], client, "m", max_steps=2, approve=lambda request: not asked.append(request))
    with pytest.raises(AgentError) as caught:
        agent.run("?")
    run = agent.resume(Run.from_json(caught.value.run.to_json()), {})
    assert (run.answer, results(run), len(asked)) == ("ok", ["done"], 1)
    assert server.seen[1]["body"] == server.seen[2]["body"]
