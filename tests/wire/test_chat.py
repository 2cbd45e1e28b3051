import openai
import pytest
from helpers import completion, replaying, results, wire_call

from agentlab import Agent, tool
from agentlab.course import asks_for
from agentlab.testing.scripts import Script


@tool
def echo(text: str = "default") -> str:
    return text


def run_on(*replies, **options):
    return Agent([echo], replaying(*replies), "m", **options).run("Go.")


def test_missing_and_repeated_ids_are_replaced():
    calls = [wire_call("echo", "{}", id) for id in ("a", "a", None)]
    ids = [call["id"] for call in run_on(completion(calls=calls), completion("ok")).messages[1]["tool_calls"]]
    assert ids[0] == "a" and len(set(ids)) == 3 and all(ids)


def test_vendor_fields_go_back_as_they_came():
    call = wire_call("echo", "{}") | {"extra_content": {"signature": "s"}}
    message = run_on(completion(calls=[call], reasoning_content="hm"), completion("ok")).messages[1]
    assert message["reasoning_content"] == "hm" and message["tool_calls"] == [call]


def test_empty_arguments_mean_none_unless_the_reply_was_cut_off():
    whole, cut = (completion(calls=[wire_call("echo", "")], finish=finish) for finish in ("stop", "length"))
    first, second = results(run_on(whole, cut, completion("ok")))
    assert first == "default" and "cut off" in second


@pytest.mark.parametrize(
    ("text", "finish", "reason"),
    [("It was", "length", "length"), ("It was", "content_filter", "content_filter"), (None, "stop", "empty")],
)
def test_an_answer_that_is_not_whole_says_so(text, finish, reason):
    run = run_on(completion(text, finish=finish))
    assert (run.answer, run.stop_reason) == (text or "", reason)


def test_odd_token_counts_do_not_lose_the_answer():
    run = run_on(completion("ok") | {"usage": {"prompt_tokens": "3", "completion_tokens": None}})
    assert (run.answer, run.usage.total_tokens) == ("ok", 3)


def test_a_refusal_is_the_answer():
    assert run_on(completion(None, refusal="I cannot help with that.")).answer == "I cannot help with that."


def test_streaming_asks_for_usage_and_gives_the_same_history():
    lines = [[asks_for("echo", text="a"), asks_for("echo", text="b")], "ok"]
    plain, streamed = Script(lines), Script(lines)
    one, other = Agent([echo], plain.client, "m").run("?"), Agent([echo], streamed.client, "m", stream=True).run("?")
    assert one.messages == other.messages
    assert streamed.requests[0]["stream_options"] == {"include_usage": True}


def test_a_streamed_answer_is_joined_and_its_usage_counted():
    chunks = [{"choices": [{"delta": {"content": text}}]} for text in "ook"]
    run = run_on([*chunks, {"choices": [], "usage": {"prompt_tokens": 5}}], stream=True)
    assert (run.answer, run.usage.prompt_tokens) == ("ook", 5)


def test_an_azure_client_still_finds_its_deployment(http):
    server = http(lambda path, body: (200, completion("ok")))
    client = openai.AzureOpenAI(azure_endpoint=server.url, api_key="x", api_version="1")
    assert Agent([echo], client, "mine").run("?").answer == "ok" and "/deployments/mine/" in server.seen[0]["path"]
