import threading

import pytest
from helpers import notes, results, run_script, states

from agentlab import Hook, StopRun, progress, tool
from agentlab.course import asks_for
from agentlab.notebook import timeline
from agentlab.notebook.live import Status


@tool(permission="confirm")
def double(n: int) -> int:
    progress(0.5, "half")
    return 2 * n


CALL = asks_for("double", n=1)


def hook(**methods):
    return type("Custom", (Hook,), {name: staticmethod(method) for name, method in methods.items()})()


def run_with(*hooks, **options):
    return run_script([double], CALL, "ok", hooks=hooks, **{"approve": lambda request: True} | options)


@pytest.mark.parametrize("stream", [False, True])
def test_the_same_events_come_streamed_or_not(stream):
    seen = []
    run = run_with(seen.append, stream=stream)
    kinds = "question request reply call prompt approval start progress result request delta reply stop"
    assert [event.kind for event in seen] == kinds.split()
    assert run.events == [event for event in seen if event.kind not in ("delta", "progress")]


def test_changed_arguments_are_validated_and_approved():
    asked = []
    run = run_with(hook(before_call=lambda name, arguments: {"n": 5}), approve=lambda r: not asked.append(r.arguments))
    assert asked == [{"n": 5}] and results(run) == ["10"] and notes(run, "hook")[0].after == '{"n": 5}'
    assert "invalid arguments" in results(run_with(hook(before_call=lambda name, arguments: {"n": []})))[0]


@pytest.mark.parametrize("raw", ['{"City": "Oslo", "days": "3"}', "{'arguments': {'location': 'Oslo', 'days': 3}}"])
def test_before_call_sees_repaired_arguments_also_while_one_is_missing(raw):
    seen = []

    @tool
    def forecast(city: str, days: int, user: str):
        return user

    supply = hook(before_call=lambda name, arguments: seen.append(dict(arguments)) or arguments | {"user": "me"})
    assert results(run_script([forecast], asks_for("forecast", raw), "ok", hooks=[supply])) == ["me"]
    assert seen == [{"city": "Oslo", "days": 3}]


def test_a_changed_result_leaves_no_trace_of_the_old_one():
    run = run_with(hook(after_call=lambda *_: "secret"), hook(after_call=lambda *_: "[hidden]"))
    assert results(run) == ["[hidden]"] and "secret" not in str(run.events)


def raising(error):
    def method(*_):
        raise error

    return method


@pytest.mark.parametrize(
    ("method", "result"), [("on_event", "2"), ("before_call", "did not run"), ("after_call", "withheld")]
)
def test_a_hook_that_raises_loses_no_run_and_is_reported_once(method, result):
    run = run_with(hook(**{method: raising(ValueError("oops"))}))
    assert run.answer == "ok" and result in results(run)[0]
    assert ["ValueError" in event.text for event in notes(run, "error")] == [True] and "oops" not in repr(run)


@pytest.mark.parametrize("method", ["on_event", "before_call", "after_call"])
def test_any_hook_can_stop_the_run(method):
    run = run_with(hook(**{method: raising(StopRun("enough"))}))
    assert (run.stop_reason, run.events[-1].text) == ("hook", "enough") and "2" not in results(run)


def test_the_slow_alert_comes_while_the_tool_is_running():
    alerted = threading.Event()

    @tool
    def wait():
        return alerted.wait(60)

    run = run_script(
        [wait], asks_for("wait"), "ok", slow_after=0.01, hooks=[lambda e: e.kind == "slow" and alerted.set()]
    )
    assert results(run) == ["true"] and len(notes(run, "slow")) == 1


def test_a_call_goes_through_its_states_on_screen():
    status, shown = Status(), []

    def draw(event):
        status.add(event)
        shown.append(status.as_html(event.seconds))

    run_with(draw)
    words = [">pending<", "waiting for approval", ">running<", '<progress value="0.5"', ">done<", "Answered"]
    firsts = [next(place for place, page in enumerate(shown) if word in page) for word in words]
    assert firsts == sorted(set(firsts))


def test_hostile_text_stays_text_in_the_live_view():
    status = Status()
    run_script([double], asks_for("<img>", "<img>"), "<img>\u202e", hooks=[status.add])
    assert status.as_html(0).count("&lt;img&gt;") == 3 and "\u202e" not in status.as_html(0)


def test_statistics_and_the_timeline_cover_every_call(tmp_path):
    calls = [CALL, asks_for("double", n=[]), asks_for("$\\bad$ 北")]
    run = run_script([double], calls, "ok", approve=lambda request: True)
    assert states(run) == ["done", "failed", "failed"] and [call.seconds is None for call in run.calls] == [0, 1, 1]
    assert list(run.tool_stats().loc["double"])[:2] == [2, 1]
    figure = timeline(run)
    figure.savefig(tmp_path / "timeline.png")
    assert len(figure.axes[0].patches) == 6  # two requests, one prompt and three calls
    assert run_script([double], "ok").tool_stats().empty


def test_prompts_come_one_at_a_time_from_parallel_tools():
    asking = threading.Lock()

    @tool
    def outer(n: int):
        return double(n)

    def approve(request):
        assert asking.acquire(blocking=False)
        threading.Event().wait(0.02)
        asking.release()
        return True

    run = run_script([outer], [asks_for("outer", n=n) for n in range(8)], "ok", approve=approve, parallel=True)
    assert results(run) == [str(2 * n) for n in range(8)]
