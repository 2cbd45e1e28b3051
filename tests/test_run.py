"""Pausing, resuming, saving and loading."""

import asyncio
import datetime
import json
import os
import subprocess
import sys
import time

import openai
import pytest
from helpers import completion, notes, replaying, results, run_script, states, wire_call

from agentlab import PAUSE, Agent, Hook, Run, tool
from agentlab.course import asks_for, async_twin
from agentlab.testing.scripts import Script


@pytest.fixture
def desk():
    """`read` needs no approval and `send` does. `desk.ran` is what ran."""

    class Desk:
        ran = []

        @staticmethod
        def agent(*lines, client=None, **options):
            return Agent([read, send], client or Script(lines).client, "m", **{"approve": lambda _: PAUSE} | options)

    @tool
    def read(n: int = 0):
        Desk.ran.append(f"read {n}")
        return "same"

    @tool(permission="confirm", preview=lambda n, day: f"on a {day:%A}")
    def send(n: int, day: datetime.date = datetime.date(2026, 1, 1)):
        Desk.ran.append(f"send {n}")
        return day.year

    return Desk


def through_a_file(run, folder):
    run.save(folder / "run.json")
    return Run.load(folder / "run.json")


def everything(run, answer=True):
    return {request.id: answer for request in run.pending}


MIXED = [asks_for("read", n=1), asks_for("send", n="2", day="2027-02-03"), asks_for("read", n=3), asks_for("send", n=4)]


def test_calls_wait_in_order_and_none_runs_twice(desk, tmp_path):
    run = through_a_file(desk.agent(MIXED).run("?"), tmp_path)
    first, second = run.pending
    assert (run.stop_reason, desk.ran, states(run)) == ("paused", ["read 1"], ["done", "waiting", "pending", "waiting"])
    assert (first.arguments, first.preview) == ({"n": 2, "day": "2027-02-03"}, "on a Wednesday")
    assert run.messages == [{"role": "user", "content": "?"}]

    run = through_a_file(desk.agent(approve=lambda _: True).resume(run, {first.id: True}), tmp_path)
    assert [request.id for request in run.pending] == [second.id] and desk.ran == ["read 1", "send 2", "read 3"]

    run = desk.agent("Done.", approve=None).resume(run, {second.id: False})
    assert (run.answer, run.pending, len(desk.ran), run.steps) == ("Done.", [], 3, 2)
    assert results(run)[:3] == ["same", "2027", "same"] and results(run)[3].startswith("Denied")
    assert len(notes(run, "repair")) == 1 and '"n": 2' in run.messages[1]["tool_calls"][1]["function"]["arguments"]


def test_a_yes_to_a_later_call_is_kept_until_its_turn(desk, tmp_path):
    run = desk.agent(MIXED).run("?")
    run = through_a_file(desk.agent().resume(run, {run.pending[1].id: True}), tmp_path)
    assert desk.ran == ["read 1"] and len(run.pending) == 1
    desk.agent("ok").resume(run, everything(run))
    assert desk.ran == ["read 1", "send 2", "read 3", "send 4"]


def test_parallel_calls_do_not_wait_for_each_other(desk):
    run = desk.agent(MIXED, parallel=True).run("?")
    assert sorted(desk.ran) == ["read 1", "read 3"] and len(run.pending) == 2
    agent = desk.agent(client=async_twin(Script(["ok"]).client), parallel=True)
    assert asyncio.run(agent.aresume(run, everything(run))).answer == "ok" and len(desk.ran) == 4


def test_what_was_shown_is_what_runs(desk, tmp_path):
    class Double(Hook):
        def before_call(self, name, arguments):
            return {"n": arguments["n"] * 2}

    agent = desk.agent(asks_for("send", n=1), "ok", hooks=[Double()])
    run = agent.run("?")
    assert run.pending[0].arguments == {"n": 2, "day": "2026-01-01"}
    run.pending[0].arguments["n"] = 99
    agent.resume(run, everything(run))
    assert desk.ran == ["send 2"]


def test_a_wrong_resume_changes_nothing_and_a_late_answer_approves_nothing_else(desk):
    replies = [completion(calls=[wire_call("send", json.dumps({"n": n}), "same id")]) for n in (1, 2)]
    agent = desk.agent(client=replaying(*replies, completion("ok")))
    run = agent.run("?")
    answers = everything(run)
    with pytest.raises(TypeError, match="True or False"):
        agent.resume(run, everything(run, "no"))
    with pytest.raises(ValueError, match="no such tool"):
        Agent([tool(os.getcwd)], replaying(), "m").resume(run, answers)
    agent.resume(run, answers)
    with pytest.raises(ValueError, match="No pending request"):
        agent.resume(run, answers)
    assert desk.ran == ["send 1"] and agent.resume(run, everything(run)).answer == "ok"
    with pytest.raises(ValueError, match="Only a paused or failed run"):
        agent.resume(run, {})


def test_saved_arguments_are_validated_again(desk):
    @tool(permission="confirm")
    def send(n: str):
        desk.ran.append(n)

    run = desk.agent(asks_for("send", n=1)).run("?")
    run = Agent([send], Script(["ok"]).client, "m").resume(run, everything(run))
    assert not desk.ran and "invalid arguments" in results(run)[0] and not run.pending


@pytest.mark.parametrize(
    ("options", "reason", "steps"),
    [({"max_steps": 3}, "max_steps", 3), ({"max_total_tokens": 26}, "max_total_tokens", 2), ({}, "no_progress", 5)],
)
def test_budgets_carry_over(desk, tmp_path, options, reason, steps):
    def agent():
        return desk.agent(client=replaying(completion(calls=[wire_call("send", '{"n": 1}')])), **options)

    run = agent().run("?")
    while run.pending and run.steps < 10:
        run = agent().resume(through_a_file(run, tmp_path), everything(run))
    assert (run.stop_reason, run.steps) == (reason, steps)


def test_running_time_carries_over_and_paused_time_does_not(desk, tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def think(request):
        clock[0] += 6
        return PAUSE

    agent = desk.agent(asks_for("send", n=1), asks_for("send", n=2), approve=think, max_seconds=10)
    run = through_a_file(agent.run("?"), tmp_path)
    clock[0] += 1000
    assert agent.resume(run, everything(run)).stop_reason == "max_seconds" and desk.ran == ["send 1"]
    assert not run.pending and run.events[-1].seconds == 12


def test_a_call_inside_a_tool_cannot_pause():
    @tool(permission="confirm")
    def inner():
        raise AssertionError

    @tool
    def outer():
        inner()

    run = run_script([outer], asks_for("outer"), "ok", approve=lambda _: PAUSE)
    assert run.answer == "ok" and states(run) == ["denied"] and "cannot pause" in results(run)[0]


ELSEWHERE = """
import datetime, sys
from agentlab import Agent, Run, tool
from agentlab.course import scripted
@tool(permission="confirm", preview=lambda n, day: f"on a {day:%A}")
def send(n: int, day: datetime.date = datetime.date(2026, 1, 1)): print("sent", n)
run = Run.load(sys.argv[1])
print(Agent([send], scripted(["Done."]), "m").resume(run, {run.pending[0].id: True}).answer)
"""


def test_another_process_goes_on_and_the_file_holds_no_key(desk, http, tmp_path):
    server = http(lambda path, body: (200, completion(calls=[wire_call("send", '{"n": 7}')])))
    desk.agent(client=openai.OpenAI(base_url=server.url, api_key="sk-secret-123")).run("?").save(tmp_path / "暂停.json")
    said = subprocess.check_output([sys.executable, "-c", ELSEWHERE, tmp_path / "暂停.json"], encoding="utf-8")
    assert said.endswith("sent 7\nDone.\n") and b"secret" not in (tmp_path / "暂停.json").read_bytes()


def test_a_loaded_run_is_equal_and_draws_the_same(desk, tmp_path):
    run = desk.agent([asks_for("read", '{"n": "\ud800'), asks_for("<b>"), *MIXED]).run("北京 \udc80")
    loaded = through_a_file(run, tmp_path)
    assert loaded == run and loaded.state == run.state and loaded.calls == run.calls
    assert (repr(loaded), loaded._repr_html_()) == (repr(run), run._repr_html_())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_has_saved_again_loads(desk, tmp_path, encoding):
    run, file = desk.agent("答").run("问"), tmp_path / "run.json"
    run.save(file)
    file.write_text(json.dumps(json.loads(file.read_bytes()), indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert Run.load(str(file)) == run


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: b"\x80\x04pickle", "not valid JSON"),
        (lambda data: b"[" * 100_000, "not valid JSON"),
        (lambda data: b'{"format": 1, "exchanges": []}', "not an agentlab run"),
        (lambda data: b"[]", "not an agentlab run"),
        (lambda data: data.replace(b'"format": 2', b'"format": 3'), "Upgrade"),
        (lambda data: data.replace(b'"steps": 1', b'"steps": "x"'), "damaged at .*steps"),
        (lambda data: data.replace(b'"messages"', b'"massages"'), "damaged at .*messages"),
    ],
)
def test_a_cut_or_foreign_file_is_named(desk, tmp_path, damage, words):
    file = tmp_path / "run.json"
    desk.agent(MIXED).run("?").save(file)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ValueError, match=f"run.json .*{words}"):
        Run.load(file)


def test_a_save_that_fails_leaves_the_old_file(desk, tmp_path, monkeypatch):
    old = through_a_file(desk.agent("old").run("?"), tmp_path)
    monkeypatch.setattr(os, "fsync", lambda file: os.close(-1))
    with pytest.raises(OSError):
        desk.agent("new").run("?").save(tmp_path / "run.json")
    assert Run.load(tmp_path / "run.json") == old and len(list(tmp_path.iterdir())) == 1
