"""A hook that changes what is sent."""

import asyncio
import threading

import pytest
from helpers import completion, replaying, run_script

from agentlab import Agent, Hook, count_usage, tool
from agentlab.testing import asks_for, async_twin
from agentlab.testing.scripts import Script


@tool
def page(number: int):
    return f"page {number}"


def hook(function):
    made = Hook()
    made.before_request = function
    return made


def in_place(messages):
    del messages[1:-2]


async def keeps_the_ends(messages):
    return [messages[0], *messages[1:][-3:]]  # that cuts a step in two


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize("function", [in_place, keeps_the_ends])
def test_what_it_returns_is_made_valid_and_sent_and_the_history_stays_whole(function, awaited):
    script = Script([*(asks_for("page", number=n) for n in range(3)), "ok"])
    agent = Agent([page], async_twin(script.client) if awaited else script.client, "m", hooks=[hook(function)])
    run = asyncio.run(agent.arun("?")) if awaited else agent.run("?")
    assert [each["content"] for each in script.requests[-1]["messages"]] == ["?", None, "page 2"]
    assert len(run.messages) == 8


def own_request(messages):
    count_usage(replaying(completion("summary")).chat.completions.create(model="m", messages=messages).usage)


def inner_agent(messages):
    Agent([page], replaying(completion("summary")), "m").run("Summarise.")


@pytest.mark.parametrize("function", [own_request, inner_agent])
def test_its_requests_count_in_the_budget(function):
    run = run_script([page], hooks=[hook(function)], max_total_tokens=13)
    assert (run.stop_reason, run.steps, run.usage.total_tokens) == ("max_total_tokens", 0, 13)


@pytest.mark.parametrize("function", [lambda messages: 1 / 0, lambda messages: [], lambda messages: "text"])
def test_if_it_fails_nothing_is_sent(function):
    run = run_script([page], hooks=[hook(function)])
    assert (run.stop_reason, run.steps) == ("hook", 0)


def test_a_plain_one_does_not_block_other_runs():
    both = threading.Barrier(2, timeout=30)
    agent = Agent(
        [page], async_twin(Script(["a", "b"]).client), "m", hooks=[hook(lambda _: both.wait() and None or None)]
    )

    async def main():
        return await asyncio.gather(agent.arun("?"), agent.arun("?"))

    assert sorted(run.answer for run in asyncio.run(main())) == ["a", "b"]
