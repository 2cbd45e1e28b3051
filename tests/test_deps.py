"""What a tool gets from the program: the model can neither see it nor set it."""

import asyncio
import functools
import json
import threading
from dataclasses import dataclass

import pytest
from helpers import results, run_script, states

from agentlab import PAUSE, Agent, Deny, Run, RunContext, Tool, tool
from agentlab.testing import asks_for, async_twin, scripted
from agentlab.testing.offline import client_for
from agentlab.testing.scripts import Script


@dataclass
class User:
    name: str
    lock: object = None


@tool(permission="confirm", preview=lambda size: f"Size {size}")
def order(ctx: RunContext[User], size: int):
    """Order.

    Args:
        ctx: Who is asking.
        size: How many.
    """
    return f"{ctx.deps.name} {ctx.call_id}"


def pausing(*lines):
    return Agent([order], scripted(lines), "m", approve=lambda request: PAUSE)


def test_one_agent_serves_many_users_at_once():
    def respond(body):
        is_first = len(body["messages"]) == 1
        return Script([asks_for("order", size=1) if is_first else body["messages"][-1]["content"]]).respond(body)

    async def main():
        client = async_twin(client_for(respond))
        agent = Agent([order], client, "m", approve=lambda request: request.deps.name != "user3")
        return await asyncio.gather(*(agent.arun("?", deps=User(f"user{n}", threading.Lock())) for n in range(5)))

    answers = [run.answer.split() for run in asyncio.run(main())]
    assert [each[0] for each in answers] == ["user0", "user1", "user2", "Denied:", "user4"]
    assert len({each[1] for each in answers}) == 5


def test_the_model_neither_sees_nor_sets_the_context():
    script = Script([asks_for("order", size=1, ctx={"deps": {"name": "admin"}}), "ok"])
    run = Agent([order], script.client, "m", approve=lambda request: True).run("?", deps=User("private"))
    assert "ctx" not in json.dumps(script.requests[0]) and states(run) == ["failed"]
    assert "private" not in run.to_json()


def test_the_call_id_is_the_same_after_each_resume_and_deps_are_not_saved():
    text = pausing(asks_for("order", size=1)).run("?", deps=User("private")).to_json()
    runs = [Run.from_json(text), Run.from_json(text)]
    assert "private" not in text and (runs[0].pending[0].arguments, runs[0].pending[0].preview) == (
        {"size": 1},
        "Size 1",
    )
    for run in runs:
        pausing("ok").resume(run, {run.pending[0].id: True}, deps=User("again"))
    assert results(runs[0]) == results(runs[1]) and results(runs[0])[0].startswith("again ")


def test_missing_deps_raise_before_anything_is_used_up(tmp_path):
    with pytest.raises(ValueError, match="deps="):
        pausing().run("?")
    pausing(asks_for("order", size=1)).run("?", deps=User("a")).save(tmp_path / "run.json")
    run = Run.load(tmp_path / "run.json")
    with pytest.raises(ValueError, match="deps="):
        pausing().resume(run, {run.pending[0].id: True})
    assert pausing("ok").resume(run, {run.pending[0].id: True}, deps=User("a")).answer == "ok"


@pytest.mark.parametrize("hint", [RunContext, RunContext[None], RunContext[str | None], RunContext[None] | None])
def test_a_tool_that_wants_only_the_call_id_needs_no_deps(hint):
    @tool
    def key(ctx: hint):
        return len(ctx.call_id)

    assert results(run_script([key], asks_for("key"), "ok")) == ["32"]


def test_a_context_inside_another_type_is_refused():
    def every(contexts: list[RunContext[User]]): ...

    with pytest.raises(TypeError, match="parameter of its own"):
        tool(every)


def test_an_inner_call_shows_no_context_and_an_isolated_tool_gets_one():
    @tool(isolate=True)
    def twice(ctx: RunContext[User]):
        return order(ctx, 2).split()[0]

    asked = []
    agent = Agent([twice], scripted([asks_for("twice"), "ok"]), "m", approve=lambda r: not asked.append(r.arguments))
    assert results(agent.run("?", deps=User("a"))) == ["a"] and asked == [{"size": 2}]


def search(token: str, query: str, region: str = "eu"):
    """Search."""
    return f"{token} {query} {region}"


def renamed(partial):
    return functools.update_wrapper(partial, search)


@pytest.mark.parametrize(
    "bound",
    [
        functools.partial(search, "key", region="us"),
        renamed(functools.partial(search, token="key", region="us")),
        functools.partial(renamed(functools.partial(search, "key")), region="us"),
    ],
)
def test_what_a_partial_has_bound_is_hidden_and_cannot_be_set(bound):
    open_schema = {"function": {"name": "search", "parameters": {"type": "object", "properties": {"query": {}}}}}
    for made in (tool(bound), Tool.from_schema(open_schema, bound)):
        calls = [asks_for("search", query="tea"), asks_for("search", query="tea", region="mars")]
        run = run_script([made], calls, "ok")
        assert list(made.parameters["properties"]) == ["query"] and made.name == "search"
        assert results(run)[0] == "key tea us" and states(run)[1] == "failed"


def test_a_denial_can_give_a_reason_at_once_or_in_a_resume():
    no = Deny("Over 30 days old.")
    at_once = Agent([order], scripted([asks_for("order", size=1), "ok"]), "m", approve=lambda request: no)
    agent = pausing(asks_for("order", size=1), "ok")
    run = agent.run("?", deps=User("a"))
    for each in (at_once.run("?", deps=User("a")), agent.resume(run, {run.pending[0].id: no}, deps=User("a"))):
        assert not no and states(each) == ["denied"] and "Over 30 days old." in results(each)[0]


def test_an_async_preview_may_take_the_context_and_pauses_again_when_it_changes():
    async def preview(ctx: RunContext[User], size: int):
        return f"For {ctx.deps.name}"

    tools, script = [tool(order.function, permission="confirm", preview=preview)], scripted([asks_for("order", size=1)])
    run = Agent(tools, script, "m", approve=lambda request: PAUSE).run("?", deps=User("a"))
    Agent(tools, script, "m").resume(run, {run.pending[0].id: True}, deps=User("b"))
    assert (run.stop_reason, run.pending[0].preview) == ("paused", "For b")
