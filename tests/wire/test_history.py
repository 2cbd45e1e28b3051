"""Whatever goes in and however a run ends, the next request suits the strictest server. Replies are scripted."""

import copy
import json
import re

import httpx2
import openai
import pytest
from helpers import completion, notes, replaying, results, wire_call
from hypothesis import given
from hypothesis import strategies as st

from agentlab import Agent, AgentError, tool
from agentlab.testing.offline import client_for, malformed


@tool
def echo(text: str = "") -> str:
    return text


def strict(*replies):
    """A client that also fails the test if a request breaks a rule of Mistral's, Moonshot's or Gemini's."""
    remaining, sent = iter(replies), []

    def respond(body):
        sent.append(messages := body["messages"])
        roles = [message["role"] for message in messages]
        ids = [call["id"] for message in messages for call in message.get("tool_calls", ())]
        assert ("tool", "user") not in zip(roles, roles[1:], strict=False) and len(set(ids)) == len(ids)
        assert all(
            each.get("tool_calls") or each["content"].strip() for each in messages if each["role"] == "assistant"
        )
        return next(remaining, completion("Done."))

    client = client_for(respond)
    client.sent = sent
    return client


ids = st.sampled_from(["a", "b", "", None])
calls = st.builds(wire_call, st.just("echo"), st.sampled_from(["{}", "{", "", {"text": "x"}]), ids)
texts = st.sampled_from(["", " ", None, "hello", "half \ud83d"])
messages = st.one_of(
    st.fixed_dictionaries({"role": st.sampled_from(["user", "system"]), "content": texts}),
    st.fixed_dictionaries({"role": st.just("assistant"), "content": texts, "tool_calls": st.none() | st.lists(calls)}),
    st.fixed_dictionaries({"role": st.just("tool"), "content": texts | st.just({"n": 1}), "tool_call_id": ids}),
)


@pytest.mark.filterwarnings("ignore:Left out")
@given(st.lists(messages, max_size=7))
def test_any_history_is_sent_valid_and_is_not_changed(history):
    before, agent = copy.deepcopy(history), Agent([echo], strict(), "m", max_total_tokens=9999)
    run = agent.run("Go.", history)
    assert run.answer == "Done." and history == before and malformed({"messages": run.messages}) is None
    assert agent.run("More.", run.messages).messages[:-2] == run.messages


def test_results_stay_with_their_calls_when_ids_are_made_anew():
    step = lambda text: [  # noqa: E731
        {"role": "assistant", "tool_calls": [wire_call("echo", json.dumps({"text": text}), "same")]},
        {"role": "tool", "tool_call_id": "same", "content": text},
    ]
    with pytest.warns(UserWarning, match="Left out 1 tool result"):
        run = Agent([echo], strict(), "m").run("Go.", [step("stray")[1], *step("one"), *step("two"), step("lost")[0]])
    assert results(run)[:2] == ["one", "two"] and "missing from the history" in results(run)[2]
    assert re.fullmatch("[A-Za-z0-9]{9}", run.messages[3]["tool_call_id"])


def test_the_sdks_objects_at_any_depth():
    reply = replaying(completion(calls=[wire_call("echo", "{}")])).chat.completions.create(
        model="m", messages=[{"role": "user", "content": "?"}]
    )
    message, result = reply.choices[0].message, {"role": "tool", "tool_call_id": "a", "content": "kept"}
    for form in (message, message.model_dump(), {"role": "assistant", "tool_calls": message.tool_calls}):
        assert results(Agent([echo], strict(), "m").run("Go.", [form, result])) == ["kept"]


@pytest.mark.parametrize(
    "first",
    [
        completion(calls=[wire_call("echo", "{}")]),
        completion(" \n"),
        completion(None, finish="length", reasoning_content="Hm."),
        completion('<tool_call>{"name": "echo", "arguments": {}}</tool_call><tool_call>{"name": "ec'),
    ],
)
@pytest.mark.parametrize("max_steps", [1, 9])
def test_after_each_way_out(first, max_steps):
    client = strict(first, first)
    run = Agent([echo], client, "m", max_steps=max_steps).run("Go.")
    Agent([echo], client, "m").run("Go on.", run.messages)
    assert len(client.sent) >= 2 and ("Hm." in json.dumps(client.sent[-1])) == ("Hm." in json.dumps(first))


@pytest.mark.parametrize(
    ("finish", "reason"),
    [
        *[(word, "answered") for word in ("STOP", "end_turn", "eos", None)],
        *[(word, "length") for word in ("MAX_TOKENS", "model_length")],
        *[(word, "content_filter") for word in ("SAFETY", "sensitive")],
        *[(word, "unfinished") for word in ("insufficient_system_resource", "abort", "a new one")],
    ],
)
def test_only_a_finished_reply_is_an_answer(finish, reason):
    assert Agent([echo], replaying(completion("It is", finish=finish)), "m").run("?").stop_reason == reason


def test_reasoning_parts_go_back_also_around_a_recovered_call():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Echo it."}]}
    call = {"type": "text", "text": '{"name": "echo", "arguments": {"text": "hi"}}'}
    run = Agent([echo], replaying(completion([thought, call]), completion([thought, call | {"text": "Hi."}])), "m").run(
        "?"
    )
    assert (results(run), run.answer, run.messages[1]["content"]) == (["hi"], "Hi.", [thought])


def on(respond, **options):
    http = httpx2.Client(transport=httpx2.MockTransport(respond))
    return openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="x", http_client=http, **{"max_retries": 0} | options)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, {"error": {"code": "tool_use_failed", "failed_generation": '{"name": "echo", "arguments": {}}'}}),
        (500, {"error": "error parsing tool call: raw='{', err=unexpected end"}),
        (200, completion(finish="MALFORMED_FUNCTION_CALL")),
    ],
)
def test_an_error_for_the_models_own_broken_call_goes_back_to_it_once(status, body):
    replies = iter([httpx2.Response(status, json=body), httpx2.Response(200, json=completion("Sorry."))])
    run = Agent([echo], on(lambda request: next(replies)), "m").run("?")
    assert (run.answer, run.calls) == ("Sorry.", []) and "could not read it" in notes(run, "recovery")[0].text
    assert Agent([echo], on(lambda _: httpx2.Response(status, json=body)), "m").run("?").stop_reason == "broken_call"


def test_a_422_and_a_stall_are_named():
    with pytest.raises(AgentError, match="422. It does not accept a field"):
        Agent([echo], on(lambda _: httpx2.Response(422, json={"detail": "seed"})), "m").run("?")

    def stalling():
        yield b'data: {"choices": [{"delta": {"content": "It"}}]}\n\n'
        raise httpx2.ReadTimeout("timed out")

    client = on(lambda _: httpx2.Response(200, content=stalling(), headers={"content-type": "text/event-stream"}))
    with pytest.raises(AgentError, match="stalled"):
        Agent([echo], client, "m", stream=True).run("?")


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_an_admin_key_is_never_sent(monkeypatch, api):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "made-up-admin-key")
    sent = []
    http = httpx2.Client(transport=httpx2.MockTransport(lambda r: sent.append(r.headers.raw) or httpx2.Response(404)))
    with pytest.raises(AgentError):
        Agent([echo], openai.OpenAI(base_url="http://127.0.0.1/v1", http_client=http), "m", api=api).run("?")
    assert "made-up" not in str(sent)
