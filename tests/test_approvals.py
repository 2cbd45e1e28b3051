"""An approval covers one call, exactly as it was shown, once."""

import asyncio
import datetime
import multiprocessing
import shutil
import stat
import uuid
from typing import Annotated

import pydantic
import pytest
from helpers import ROOT, results, run_script, states

from agentlab import PAUSE, Agent, InputApprover, Run, Tool, tool
from agentlab.testing import asks_for, async_twin, scripted


def pause(request):
    return PAUSE


def paused(file, tools, *calls):
    run_script(tools, list(calls), approve=pause).save(file)
    return Run.load(file)


def resumed(tools, run, answer=True):
    return Agent(tools, scripted(["ok"]), "m").resume(run, {each.id: answer for each in run.pending})


def shown_for(function, **arguments):
    made = function if isinstance(function, Tool) else tool(function, permission="confirm")
    return run_script([made], asks_for(made.name, **arguments), approve=pause).pending[0].arguments


@tool(permission="confirm")
def pay(who: str):
    return f"paid {who}"


def test_a_person_sees_defaults_at_every_depth_and_values_as_validation_leaves_them():
    class Line(pydantic.BaseModel):
        item: str
        express: bool = True

    def order(
        lines: list[Line],
        cents: Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)],
        on: datetime.date = datetime.date(2027, 1, 31),
    ): ...

    assert shown_for(order, lines=[{"item": "tea"}], cents=3) == {
        "lines": [{"item": "tea", "express": True}],
        "cents": 300,
        "on": "2027-01-31",
    }


def test_a_hand_written_schema_and_an_inner_call_show_the_functions_defaults():
    schema = {"function": {"name": "wipe", "parameters": {"type": "object", "properties": {"deep": {}}}}}
    wipe = Tool.from_schema(schema, lambda deep=True: None, permission="confirm")
    assert shown_for(wipe) == {"deep": True}

    @tool
    def tidy():
        wipe()

    asked = []
    run_script([tidy], asks_for("tidy"), "ok", approve=lambda request: not asked.append(request.arguments))
    assert asked == [{"deep": True}]


def test_a_default_that_is_new_each_time_runs_as_it_was_shown(tmp_path):
    @tool(permission="confirm")
    def ship(parcel: str = pydantic.Field(default_factory=lambda: uuid.uuid4().hex)):  # noqa: B008
        return parcel

    run = paused(tmp_path / "run.json", [ship], asks_for("ship"))
    shown = run.pending[0].arguments["parcel"]
    assert results(resumed([ship], run)) == [shown]


def test_a_parameter_that_was_added_during_the_pause_is_asked_about(tmp_path):
    def pay(who: str, tip: int = 500):
        return tip

    run = paused(tmp_path / "run.json", [globals()["pay"]], asks_for("pay", who="a"))
    run = resumed([tool(pay, permission="confirm")], run)
    assert (run.stop_reason, run.pending[0].arguments) == ("paused", {"who": "a", "tip": 500})


def test_changing_a_pending_request_changes_nothing(tmp_path):
    run = paused(tmp_path / "run.json", [pay], asks_for("pay", who="a"))
    run.pending[0].arguments["who"] = "b"
    assert results(resumed([pay], run)) == ["paid a"]


def try_to_resume(file):
    try:
        return results(resumed([pay], Run.load(file)))[0]
    except ValueError as error:
        return "refused" if "already been answered" in str(error) else str(error)


def test_a_paused_file_pays_once_across_processes_links_and_copies_beside_it(tmp_path):
    paused(file := tmp_path / "run.json", [pay], asks_for("pay", who="a"), asks_for("pay", who="b"))
    (tmp_path / "elsewhere").mkdir()
    (link := tmp_path / "elsewhere/link.json").symlink_to(file)
    with multiprocessing.get_context("fork").Pool(4) as pool:
        outcomes = pool.map(try_to_resume, [file, link, shutil.copy(file, tmp_path / "copy.json"), file])
    assert sorted(outcomes) == ["paid a", "refused", "refused", "refused"]


def test_a_no_uses_a_request_up_and_a_refused_resume_uses_up_nothing(tmp_path):
    run = paused(file := tmp_path / "run.json", [pay], asks_for("pay", who="a"), asks_for("pay", who="b"))
    first, second = sorted(each.id for each in run.pending)
    agent = Agent([pay], scripted([]), "m")
    with pytest.raises(TypeError):
        agent.resume(run, {first: True, second: "yes"})
    agent.resume(Run.load(file), {second: False})
    with pytest.raises(ValueError, match="already been answered"):
        agent.resume(run, {first: True, second: True})
    assert run.stop_reason == agent.resume(Run.load(file), {first: False}).stop_reason == "paused"


def test_only_its_owner_can_read_a_saved_run(tmp_path):
    (file := tmp_path / "run.json").touch(0o666)
    paused(file, [pay], asks_for("pay", who="a"))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_always_allow_covers_one_tool(monkeypatch):
    typed, approve = iter(["always", "no"]), InputApprover()
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    namesake, call = tool(pay.function, permission="confirm"), asks_for("pay", who="a")
    ends = [states(run_script([each], call, "ok", approve=approve)) for each in (pay, pay, namesake)]
    assert ends == [["done"], ["done"], ["denied"]]


def test_an_agent_inside_a_tool_cannot_pause_so_its_call_is_denied():
    @tool
    def delegate():
        return results(run_script([pay], asks_for("pay", who="a"), "ok", approve=pause))[0]

    assert "where a run cannot pause" in results(run_script([delegate], asks_for("delegate"), "ok"))[0]


@pytest.mark.parametrize("who", ["approver", "tool"])
def test_a_wait_that_is_cancelled_from_inside_does_not_cancel_the_caller(who):
    async def give_up(*arguments):
        raise asyncio.CancelledError

    @tool(permission="confirm" if who == "approver" else "auto")
    async def work():
        await give_up()

    run = asyncio.run(Agent([work], async_twin(scripted([asks_for("work"), "ok"])), "m", approve=give_up).arun("?"))
    assert (run.answer, states(run)) == ("ok", ["denied" if who == "approver" else "failed"])


def test_a_run_that_was_paused_in_format_1_goes_on(tmp_path):
    """The fixture was saved by release 68fa403, with one call done, one pending and one approved behind it."""
    ran = []

    @tool(permission="confirm", preview=lambda order: f"Pay back order {order}.")
    def refund(order: int):
        ran.append(order)

    run = Run.load(shutil.copy(ROOT / "tests/data/paused_run_format_1.json", tmp_path))
    assert states(resumed([refund], run)) == ["done"] * 3 and (ran, results(run)[0]) == ([1, 2], "Found.")
