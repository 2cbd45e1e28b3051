"""Going in circles, budgets and the result cap. Every reply is scripted."""

import threading

import pytest
from helpers import completion, notes, replaying, results, run_script, states, wire_call

from agentlab import Agent, tool
from agentlab.course import asks_for


@tool
def look(key: int, other: int = 0) -> str:
    return f"record {key}"


def looks(*keys):
    return [asks_for("look", key=key) for key in keys]


@pytest.mark.parametrize(("cycle", "steps"), [([1], 5), ([1, 2], 9), ([1, 2, 3], 13)])
def test_a_cycle_is_warned_about_and_then_stopped(cycle, steps):
    run = run_script([look], *looks(*cycle * 20))
    assert (run.stop_reason, run.steps, run.answer) == ("no_progress", steps, None)
    assert "Warning" not in results(run)[0] and "Warning: you are repeating" in results(run)[-2]


@pytest.mark.parametrize(
    "replies",
    [
        [asks_for("look", '{"key": 1, "other": 2}'), asks_for("look", '{ "other":2,"key":1 }')],
        [asks_for("nope")],
        [asks_for("look", "{")],
        [looks(1, 2), looks(2, 1)],
        ['<tool_call>{"name": "look", "arguments": {"key": 1}}</tool_call>'],
    ],
    ids=["spelling", "unknown", "broken", "batches", "text"],
)
def test_a_repeat_is_caught_however_it_is_written(replies):
    run = run_script([look], *replies * 10)
    assert (run.stop_reason, run.steps) == ("no_progress", 5)


def test_a_model_that_heeds_the_warning_goes_on():
    run = run_script([look], *looks(1, 1, 1, 2, 1, 3), "ok")
    assert run.answer == "ok" and len(notes(run, "guard")) == 1


@pytest.mark.parametrize("values", [range(20), ["busy", "idle"] * 10])
def test_polling_whose_result_changes_is_left_alone(values):
    remaining = iter(values)

    @tool
    def poll():
        return next(remaining)

    run = run_script([poll], *[asks_for("poll")] * 20, "ok")
    assert run.answer == "ok" and not notes(run, "guard")


def test_a_long_honest_run_is_left_alone():
    keys = [key for number in range(1, 100) for key in (number, 0)] + list(range(1, 10))
    run = run_script([look], *looks(*keys), "ok", max_steps=500)
    assert run.answer == "ok" and not notes(run, "guard")


def test_detection_can_be_turned_off_and_does_not_carry_over_to_the_next_run():
    assert run_script([look], *looks(*[1] * 9), max_repeats=None, max_steps=9).stop_reason == "max_steps"
    replies = [completion(calls=[wire_call("look", '{"key": 1}')]), completion("ok")] * 6
    agent = Agent([look], replaying(*replies), "m")
    assert not [event for _ in range(6) for event in notes(agent.run("?"), "guard")]


@pytest.mark.parametrize("counts", [True, False])
def test_the_token_budget_holds_even_if_the_server_does_not_count(counts):
    replies = [completion(calls=[wire_call("look", f'{{"key": {key}}}')]) for key in range(20)]
    replies = replies if counts else [reply | {"usage": None} for reply in replies]
    run = Agent([look], replaying(*replies), "m", max_total_tokens=100).run("?")
    assert (run.stop_reason, run.steps) == ("max_total_tokens", 8 if counts else 2)


def test_the_time_budget_ends_a_run_whose_tool_hangs():
    release = threading.Event()

    @tool
    def hang():
        release.wait(60)

    run = run_script([hang, look], [asks_for("hang"), *looks(1)], max_seconds=0.5)
    release.set()
    assert run.stop_reason == "max_seconds" and states(run) == ["cancelled", "cancelled"]
    assert ["still going on" in text for text in results(run)] == [True, False]


def test_a_huge_result_keeps_both_ends_and_says_what_was_cut():
    @tool
    def dump():
        return "start" + "x" * 5_000_000 + "end"

    [text] = results(run_script([dump], asks_for("dump"), "ok"))
    assert text.startswith("start") and text.endswith("end") and len(text) < 20_200 and "4,980,008 of" in text


@pytest.mark.parametrize("name", ["max_steps", "max_seconds", "max_repeats", "max_depth", "max_total_tokens"])
@pytest.mark.parametrize("value", [0, -1, "3", True])
def test_a_limit_that_makes_no_sense_fails_at_once(name, value):
    with pytest.raises(ValueError, match=name):
        Agent([look], replaying(), "m", **{name: value})
