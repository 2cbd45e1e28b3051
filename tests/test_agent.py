import asyncio
import copy
import pickle
import signal
import subprocess
import sys
import threading

import openai
import pandas as pd
import pytest
from helpers import completion, free_port, replaying, results, run_script, wire_call
from hypothesis import given
from hypothesis import strategies as st

from agentlab import Agent, AgentError, tool
from agentlab.course import asks_for
from agentlab.testing.offline import malformed
from agentlab.testing.scripts import Script


@tool
def add(a: int, b: int) -> int:
    return a + b


def test_calls_run_in_order_until_the_model_answers():
    run = run_script([add], [asks_for("add", a=1, b=2), asks_for("add", a=3, b=4)], asks_for("add", a=3, b=7), "Ten.")
    assert (run.answer, run.stop_reason, results(run)) == ("Ten.", "answered", ["3", "7", "10"])
    assert " ".join(m["role"] for m in run.messages) == "user assistant tool tool assistant tool assistant"


def test_only_what_was_asked_for_is_sent():
    script = Script(["a", "b"])
    Agent([add], script.client, "m").run("Hi")
    Agent([add], script.client, "m", temperature=0, seed=1, reasoning_effort="none", extra_body={"top_k": 3}).run("Hi")
    plain, tuned = script.requests
    assert plain == {"model": "m", "tools": [add.schema], "messages": [{"role": "user", "content": "Hi"}]}
    assert tuned == plain | {"temperature": 0, "seed": 1, "reasoning_effort": "none", "top_k": 3}


def test_history_continues_with_one_system_prompt_and_is_not_changed():
    agent = Agent([add], Script(["a", "b"]).client, "m", system="Be brief.")
    first = agent.run("1")
    before = copy.deepcopy(first.messages)
    second = agent.run("2", history=first.messages)
    assert [message["content"] for message in second.messages] == ["Be brief.", "1", "a", "2", "b"]
    assert first.messages == before


@pytest.mark.parametrize(
    ("options", "error", "reason"),
    [
        ({"tools": []}, ValueError, "empty"),
        ({"tools": iter(())}, ValueError, "empty"),
        ({"tools": None}, ValueError, "empty"),
        ({"tools": [add, add]}, ValueError, "Two tools are named 'add'"),
        ({"tools": [print]}, TypeError, "@tool"),
        ({"tools": add}, TypeError, "must be a list"),
        ({"client": ("client", "model")}, TypeError, "not a tuple"),
        ({"max_steps": 0}, ValueError, "max_steps"),
        ({"approve": True}, TypeError, "approve"),
        ({"extra_body": {"tools": []}}, ValueError, "extra_body"),
        ({"api": "completions"}, ValueError, "api must be"),
        ({"output": print}, TypeError, "output must be"),
    ],
)
def test_a_wrong_set_up_fails_at_once(options, error, reason):
    with pytest.raises(error, match=reason):
        Agent(**{"tools": [add], "client": Script([]).client, "model": "m"} | options)


def test_the_step_limit_leaves_a_history_that_can_go_on():
    run = run_script([add], *[asks_for("add", a=n, b=1) for n in range(9)], max_steps=3)
    assert (run.answer, run.stop_reason, results(run)) == (None, "max_steps", ["1", "2", "3"])


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        ('{"a": 1, "b": ', "not valid JSON"),
        ("[1, 2]", "must be a JSON object"),
        ('{"a": 1, "a": 2, "b": 3}', "'a' is given twice"),
        ('{"a": NaN, "b": 1}', "NaN"),
        ('{"a": 1e999, "b": 1}', "infinite"),
        ('{"a": "\\ud800", "b": 1}', "half of a Unicode character"),
        ("[" * 100_000, "nested more than 64"),
        ('{"a":' * 65 + "1" + "}" * 65, "nested more than 64"),
        ('"' + "x" * 2_000_001, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable_arguments_go_back_to_the_model(raw, reason):
    run = run_script([add], asks_for("add", raw), "Sorry.")
    assert reason in results(run)[0] and len(results(run)[0]) < 1000
    assert run.messages[1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_an_unknown_tool_gets_the_list_of_real_ones():
    run = run_script([add], asks_for("web search"), "Sorry.")
    assert results(run) == ["Error: there is no tool named 'web search'. The tools are: add."]


@pytest.mark.parametrize("error", [RuntimeError("locked"), SystemExit("locked"), openai.OpenAIError("locked")])
def test_a_tool_that_raises_becomes_a_result(error):
    @tool
    def broken():
        raise error

    run = run_script([broken], asks_for("broken"), "Sorry.")
    assert results(run) == [f"Error: broken raised {type(error).__name__}"] and run.answer == "Sorry."


@pytest.mark.parametrize(
    ("value", "text"), [(None, "null"), ({"城": [1.5]}, '{"城":[1.5]}'), ("\udc80", "\\udc80"), (1j, '"1j"')], ids=ascii
)
def test_any_result_can_be_sent(value, text):
    @tool
    def f():
        return value

    assert results(run_script([f], asks_for("f"), "ok")) == [text]


@pytest.mark.parametrize("value", [b"\xff", {("a", 1): 2}, ["\udc80"], object()], ids=type)
def test_a_tool_that_worked_is_not_reported_as_failed_for_its_result(value):
    @tool
    def f():
        return value

    assert [event.status for event in run_script([f], asks_for("f"), "ok").events if event.kind == "result"] == ["done"]


def test_async_tools_work_while_an_event_loop_is_running():
    @tool
    async def later(n: int) -> int:
        await asyncio.sleep(0)
        return n + 1

    async def like_a_notebook():
        return results(run_script([later], asks_for("later", n=1), "ok"))

    assert asyncio.run(like_a_notebook()) == ["2"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
def test_an_interrupt_cancels_an_async_tool():
    seen = []

    @tool
    async def slow():
        await asyncio.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        try:
            await asyncio.sleep(20)
        except asyncio.CancelledError:
            seen.append("cancelled")
            raise

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    with pytest.raises(KeyboardInterrupt):
        run_script([slow], asks_for("slow"))
    signal.signal(signal.SIGINT, previous)
    assert seen == ["cancelled"]


def test_pandas_values_and_generators_arrive_whole():
    @tool
    def table():
        frame = pd.DataFrame({"n": range(100)})
        return {"sum": frame.n.sum(), "any": (frame.n < 0).any(), "frame": frame}

    @tool
    def lines(fail: bool):
        yield "a"
        if fail:
            raise OSError("gone")

    calls = [asks_for("table"), asks_for("lines", fail=False), asks_for("lines", fail=True)]
    whole, listed, failed = results(run_script([table, lines], calls, "ok"))
    assert whole.startswith('{"sum":4950,"any":false,') and '"50":50' in whole
    assert (listed, failed) == ('["a"]', "Error: lines raised OSError")


def test_tools_run_on_the_callers_thread():
    @tool
    def where():
        return threading.get_ident()

    assert results(run_script([where], asks_for("where"), "ok")) == [str(threading.get_ident())]


def test_parallel_calls_overlap_and_keep_their_order():
    second_done = threading.Event()

    @tool
    def work(n: int):
        if n == 2:
            second_done.set()
        return [n, second_done.wait(30)]

    run = run_script([work], [asks_for("work", n=1), asks_for("work", n=2)], "ok", parallel=True)
    assert results(run) == ["[1,true]", "[2,true]"]


def test_an_interrupt_keeps_the_run_and_a_valid_history():
    @tool
    def interrupted():
        raise KeyboardInterrupt

    calls = [asks_for("add", a=1, b=1), asks_for("interrupted"), asks_for("add", a=2, b=2)]
    agent = Agent([add, interrupted], Script([calls]).client, "m")
    with pytest.raises(KeyboardInterrupt):
        agent.run("Go.")
    run = agent.last_run
    assert run.stop_reason == "interrupted" and malformed({"messages": run.messages}) is None
    assert [result[:9] for result in results(run)] == ["2", "Cancelled", "Cancelled"]


def test_usage_adds_up_and_the_frame_holds_every_event():
    client = replaying(completion(calls=[wire_call("add", '{"a": 1, "b": 2}')]), completion("3"))
    run = Agent([add], client, "m").run("Go.")
    frame = run.to_frame()
    assert (run.usage.prompt_tokens, run.usage.completion_tokens, run.usage.total_tokens) == (20, 6, 26)
    assert " ".join(frame.kind) == "question request reply call start result request reply stop"
    assert frame.prompt_tokens.sum() == 20 and frame.text[5] == "3"


@pytest.mark.parametrize(
    ("status", "reply", "reason"),
    [
        (401, {"error": {"message": "Bad key sk-secret-123 (sk-se***123)"}}, "OPENAI_API_KEY"),
        (404, {"error": {"message": "no model for sk-secret-123"}}, "model's name"),
        (500, "\x1b[2Jboom", "status 500"),
        (200, {"error": "overloaded"}, "overloaded"),
        (200, "<html>Sign in</html>", "OpenAI-compatible"),
        (200, completion("Half", finish="error"), "broke off"),
        (200, {"choices": [{}]}, "expected form"),
        (200, {"choices": "x"}, "expected form"),
        (200, {"choices": [{"message": {"tool_calls": 3}}]}, "expected form"),
    ],
)
def test_a_fault_of_the_set_up_raises_with_its_cure_and_keeps_the_run(http, status, reply, reason):
    replies = iter([(200, completion(calls=[wire_call("add", '{"a": 1, "b": 2}')])), *[(status, reply)] * 3])
    server = http(lambda path, body: next(replies))
    with pytest.raises(AgentError, match=reason) as caught:
        Agent([add], openai.OpenAI(base_url=server.url, api_key="sk-secret-123", max_retries=0), "m").run("Go.")
    error = pickle.loads(pickle.dumps(caught.value))
    assert results(error.run) == ["3"] and error.run.stop_reason == "error"
    assert "sk-se" not in f"{error} {error.run!r}" and "\x1b" not in str(error)
    assert server.seen[0]["key"] == "Bearer sk-secret-123"


def test_no_server():
    client = openai.OpenAI(base_url=f"http://me:hunter2@127.0.0.1:{free_port()}/v1", api_key="x", max_retries=0)
    with pytest.raises(AgentError, match="cannot be reached") as caught:
        Agent([add], client, "m").run("Go.")
    assert "hunter2" not in str(caught.value)


any_call = st.builds(
    wire_call,
    st.sampled_from(["add", "", None]) | st.text(),
    st.sampled_from(['{"a": 1, "b": 2}', "", None, {"a": 1, "b": 2}, 7]) | st.text(st.characters()),
    st.sampled_from(["a", "b", "", None, 3]),
)


@given(
    st.lists(st.builds(completion, st.none() | st.text(st.characters()), st.lists(any_call, max_size=3)), max_size=4)
)
def test_whatever_the_model_says_the_history_stays_valid(replies):
    run = Agent([add], replaying(*replies, completion("Done.")), "m").run("Go.")
    assert run.stop_reason in ("answered", "empty") and malformed({"messages": run.messages}) is None


def test_importing_the_core_loads_nothing_heavy():
    heavy = {"pandas", "ipywidgets", "IPython", "jsonschema", "matplotlib", "agentlab.course", "agentlab.toolbox"}
    code = f"import sys; from agentlab import Agent, tool; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "[]"
