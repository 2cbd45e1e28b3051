"""Tools that call tools."""

import threading

import pytest
from helpers import notes, results, run_script

from agentlab import tool
from agentlab.course import asks_for


@pytest.mark.parametrize("options", [{}, {"timeout": 60}, {"isolate": True}], ids=str)
def test_a_cycle_stops_at_its_first_repeat_and_names_its_path(options):
    @tool(**options)
    def get_weather(city: str, unit: str = "C"):
        return recommend_temp(city)

    @tool
    def recommend_temp(city: str):
        return get_weather(city, "C")

    run = run_script([get_weather], asks_for("get_weather", city="Oslo"), "ok")
    assert results(run)[0].endswith(": get_weather → recommend_temp → get_weather")
    assert [event.status for event in notes(run, "guard")] == ["refused"]


@tool
def factorial(n: int) -> int:
    return 1 if n == 1 else n * factorial(n - 1)


@tool
async def countdown(n: int) -> int:
    return 0 if n == 1 else await countdown(n - 1)


@pytest.mark.parametrize(("recursive", "value"), [(factorial, "120"), (countdown, "0")])
def test_honest_recursion_works_up_to_the_limit_also_after_a_failure(recursive, value):
    calls = [asks_for(recursive.name, n=n) for n in (6, 5)]
    too_deep, fine = results(run_script([recursive], calls, "ok"))
    assert "more than 5 deep" in too_deep and fine == value
    assert "deep" not in results(run_script([recursive], calls[0], "ok", max_depth=6))[0]
    assert factorial(10) == 3_628_800  # outside a run


def test_the_same_call_twice_in_a_row_or_on_two_threads_is_no_cycle():
    both = threading.Barrier(2)

    @tool
    def meet():
        both.wait(30)
        return factorial(3) + factorial(3)

    assert results(run_script([meet], [asks_for("meet")] * 2, "ok", parallel=True)) == ["12", "12"]


def test_an_agent_inside_a_tool_goes_on_from_its_depth():
    @tool
    def delegate(n: int):
        return results(run_script([delegate], asks_for("delegate", n=n + 1), "ok"))[0]

    assert "more than 5 deep" in results(run_script([delegate], asks_for("delegate", n=0), "ok"))[0]
