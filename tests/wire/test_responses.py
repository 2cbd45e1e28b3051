"""`api="responses"`. Every reply here is scripted: course/test_fall_through.py uses llama.cpp's real endpoint."""

import asyncio
import json

import openai
import pytest
from helpers import completion, notes, results, states

from agentlab import PAUSE, Agent, AgentError, Run, tool
from agentlab.course import async_twin, connect

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}
either_way = pytest.mark.parametrize("stream", [False, True])


@tool
def echo(text: str = "default") -> str:
    """Say it again."""
    return text


def call(arguments, id="c1", **more):
    return {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": "echo", "arguments": arguments, **more}


def says(text, **more):
    return {
        "type": "message",
        "id": "m1",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
        **more,
    }


def response(*output, status="completed", **more):
    return {"status": status, "output": list(output), "usage": {"input_tokens": 7, "output_tokens": 2}, **more}


def as_stream(*events):
    return "".join(f"data: {json.dumps(event)}\nevent: {event['type']}\n\n" for event in events)


@pytest.fixture
def serve(http):
    def start(*replies, kind=openai.OpenAI, tools=(echo,), **options):
        remaining = iter(replies)

        def respond(path, body):
            reply = next(remaining, response(says("ok")))
            if body.get("stream") and isinstance(reply, dict):
                reply = as_stream({"type": "response.completed", "response": reply})
            return 200, reply

        server = http(respond)
        start.sent, start.url = server.seen, server.url
        return Agent(tools, kind(base_url=server.url, api_key="x"), "m", **{"api": "responses"} | options)

    return start


@either_way
def test_a_round_trip_stores_nothing_and_sends_every_item_back(serve, stream):
    first = [THOUGHT, says("Looking.", phase="commentary"), {"type": "novel", "x": 1}, call('{"text": "a"}')]
    options = {"system": "Be brief.", "seed": 1, "reasoning_effort": "low", "extra_body": {"max_tokens": 50}}
    run = serve(response(*first), stream=stream, **options).run("?")
    assert (run.answer, results(run), run.usage.total_tokens) == ("ok", ["a"], 18)
    assert serve.sent[1]["path"] == "/v1/responses" and serve.sent[1]["body"] == {
        "model": "m",
        "input": [
            {"type": "message", "role": "system", "content": "Be brief."},
            {"type": "message", "role": "user", "content": "?"},
            *first,
            {"type": "function_call_output", "call_id": "c1", "output": "a"},
        ],
        "tools": [{"type": "function", "strict": False, **echo.schema["function"]}],
        "reasoning": {"effort": "low"},
        "max_output_tokens": 50,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        **({"stream": True} if stream else {}),
    }


def test_repaired_and_recovered_calls_go_back_as_proper_ones(serve):
    written = says('<tool_call>{"name": "echo", "arguments": {"text": "b"}}</tool_call>')
    assert results(serve(response(call("{'text': 'a'}")), response(THOUGHT, written)).run("?")) == ["a", "b"]
    _, fixed, _, thought, recovered, result = serve.sent[2]["body"]["input"]
    assert (fixed, thought) == (call('{"text": "a"}'), THOUGHT)
    assert (recovered["type"], recovered["call_id"]) == ("function_call", result["call_id"])


@either_way
@pytest.mark.parametrize(
    "cut",
    [
        response(call("{}", "c0"), call('{"text": "a"}', status="incomplete")),
        response(call("{}", "c0"), call('{"text": "a"}'), status="incomplete", incomplete_details={"reason": "new"}),
        response(call("{}", "c0", status="completed"), call("", status="in_progress"), status="incomplete"),
        response(call("{}", "c0"), call('{"text": "a')),
    ],
)
def test_a_cut_call_never_runs(serve, stream, cut):
    assert states(serve(cut, stream=stream).run("?")) == ["done", "failed"]


@pytest.mark.parametrize(("why", "reason"), [("steered", "length"), ("content_filter", "content_filter")])
def test_a_cut_answer_says_so(serve, why, reason):
    assert (
        serve(response(THOUGHT, status="incomplete", incomplete_details={"reason": why})).run("?").stop_reason == reason
    )


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
def test_pieces_are_shown_and_items_that_came_before_the_end_count(serve, kind):
    seen = []
    events = [{"type": "response.reasoning_summary_text.delta", "delta": "hm"}]
    events += [{"type": "response.function_call_arguments.delta", "delta": "{"}]
    events += [{"type": "response.output_text.delta", "delta": piece} for piece in "hi"]
    events += [
        {"type": "response.output_item.done", "item": says("hi")},
        {"type": "response.completed", "response": response()},
    ]
    run = asyncio.run(serve(as_stream(*events), kind=kind, stream=True, hooks=[seen.append]).arun("?"))
    pieces = [(event.status, event.text) for event in seen if event.kind == "delta"]
    assert run.answer == "hi" and pieces == [("reasoning", "hm"), ("text", "h"), ("text", "i")]


@pytest.mark.parametrize(
    "fault",
    [
        as_stream({"type": "response.output_item.done", "item": call("{}")}),
        as_stream({"type": "response.output_item.done", "item": call("{}")}) + "data: [DONE]\n\n",
        as_stream({"type": "error", "code": "server_error", "message": "busy"}),
        response(call("{}"), status="failed", error={"code": "server_error", "message": "busy"}),
        response(call("{}"), status="in_progress"),
        "<html>Sign in</html>",
    ],
)
def test_a_reply_that_is_not_whole_runs_nothing_and_is_asked_for_again(serve, fault):
    run = serve(fault, stream=True).run("?")
    assert run.answer == "ok" and not run.calls and len(notes(run, "error")) == 1
    with pytest.raises(AgentError):
        serve(*[fault] * 3, stream=True).run("?")


def test_a_refusal_on_policy_is_not_sent_again(serve):
    with pytest.raises(AgentError, match="not allowed"):
        serve(response(status="failed", error={"code": "invalid_prompt", "message": "not allowed"})).run("?")
    assert len(serve.sent) == 1


def test_reasoning_outlives_a_save_and_goes_to_no_other_server_or_api(serve, tmp_path):
    agent = serve(response(THOUGHT, call("{}")), tools=[tool(echo, permission="confirm")], approve=lambda _: PAUSE)
    agent.run("?").save(tmp_path / "run.json")
    run = Run.load(tmp_path / "run.json")
    agent.resume(run, {run.pending[0].id: True})
    assert THOUGHT in serve.sent[1]["body"]["input"]
    for other in (serve(), serve(completion("ok"), api="chat")):
        other.run("More.", history=run.messages)
    assert "opaque" not in json.dumps(serve.sent) and "default" in json.dumps(serve.sent[0]["body"]["messages"])
    serve().run("More.", history=run.messages)
    kinds = [item["type"] for item in serve.sent[0]["body"]["input"]]
    assert kinds == ["message", "function_call", "function_call_output", "message", "message"]


@pytest.mark.parametrize(
    ("api", "status", "cure"), [("chat", 400, 'api="responses"'), ("responses", 404, 'api="chat"')]
)
def test_the_wrong_api_names_the_right_one(http, api, status, cure):
    server = http(lambda path, body: (status, {"error": {"message": "Please use /v1/responses."}}))
    with pytest.raises(AgentError, match=cure):
        Agent([echo], openai.OpenAI(base_url=server.url, api_key="x"), "m", api=api).run("?")


@either_way
def test_commentary_is_sent_back_but_is_no_part_of_the_answer(serve, stream):
    aside = says("Checking.", phase="commentary")
    run = serve(response(aside, call("{}")), response(aside, says("Yes.", phase="final_answer")), stream=stream).run(
        "?"
    )
    assert run.answer == "Yes." and serve.sent[1]["body"]["input"][1] == aside


def test_streamed_commentary_is_not_text(serve):
    added = {"type": "response.output_item.added", "output_index": 0, "item": says("", phase="commentary")}
    deltas = [{"type": "response.output_text.delta", "output_index": n, "delta": text} for n, text in enumerate("ab")]
    events = []
    stream = as_stream(added, *deltas, {"type": "response.completed", "response": response(says("b"))})
    serve(stream, stream=True, hooks=[events.append]).run("?")
    assert [(each.status, each.text) for each in events if each.kind == "delta"] == [("reasoning", "a"), ("text", "b")]


def test_groups_of_options_are_merged(serve):
    extra = {"reasoning": {"summary": "auto"}, "text": {"verbosity": "low"}}
    serve(response(says("[1]")), tools=[], output=list[int], reasoning_effort="high", extra_body=extra).run("?")
    body = serve.sent[0]["body"]
    assert body["reasoning"] == {"effort": "high", "summary": "auto"} and set(body["text"]) == {"format", "verbosity"}


def test_reasoning_that_has_only_an_id_is_left_out_with_the_ids_that_tie_to_it(serve):
    serve(response({"type": "reasoning", "id": "rs_2", "summary": []}, call("{}"))).run("?")
    sent = serve.sent[1]["body"]["input"]
    assert [item["type"] for item in sent] == ["message", "function_call", "function_call_output"]
    assert "id" not in sent[1]


def test_a_refusal_and_tokens_that_are_only_in_the_total(serve):
    refusal = says("") | {"content": [{"type": "refusal", "refusal": "No."}]}
    usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 900}
    run = serve(response(refusal, usage=usage), output=list[int]).run("?")
    assert (run.stop_reason, run.answer, run.usage.total_tokens) == ("refused", "No.", 900)


@either_way
@pytest.mark.parametrize("awaited", [False, True])
def test_the_courses_setting_makes_a_chat_client_speak_responses(serve, monkeypatch, stream, awaited):
    serve(response(THOUGHT, call('{"text": "hi"}')))
    for name, value in {"AGENTLAB_API": "responses", "AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": serve.url}.items():
        monkeypatch.setenv(name, value)
    client, model = connect("00_setup")
    agent = Agent([echo], async_twin(client) if awaited else client, model, stream=stream)
    run = asyncio.run(agent.arun("?")) if awaited else agent.run("?")
    assert (results(run), run.answer, run.usage.total_tokens) == (["hi"], "ok", 18)
    assert [each["path"] for each in serve.sent] == ["/v1/responses"] * 2 and THOUGHT in serve.sent[1]["body"]["input"]
