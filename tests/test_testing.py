"""Recording for a project of one's own. The servers here are scripted."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from helpers import completion, wire_call

from agentlab import Agent, AgentError, tool
from agentlab.testing import NotRecorded, async_twin, record, replay

KEY = "sk-very-secret-0123456789"


@tool
def double(number: int) -> int:
    return 2 * number


def doubling(path, body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return 200, completion(f"它是 {last['content']}")
    return 200, completion(calls=[wire_call("double", json.dumps({"number": int(last["content"])}))])


def real(server):
    return openai.OpenAI(base_url=server.url, api_key=KEY, max_retries=0)


def say(client, text, model="m", **options):
    return client.chat.completions.create(model=model, messages=[{"role": "user", "content": text}], **options)


def test_a_run_replays_with_no_server_and_the_file_holds_no_key(http, tmp_path):
    server, file = http(doubling), tmp_path / "新 folder/a.json"
    for _ in range(2):
        assert Agent([double], record(file, real(server)), "m").run("21").answer == "它是 42"
    assert [each["key"] for each in server.seen] == [f"Bearer {KEY}"] * 2
    assert Agent([double], replay(file), "m").run("21").answer == "它是 42"
    assert asyncio.run(Agent([double], async_twin(replay(file)), "m").arun("21")).answer == "它是 42"
    assert len(server.seen) == 2 and KEY not in file.read_text(encoding="utf-8")


def test_a_changed_request_says_where_it_differs(http, tmp_path):
    say(record(tmp_path / "a.json", real(http(doubling))), "1")
    with pytest.raises(NotRecorded, match=r'(?s)messages\[0\].content.*"2".*"1".*record\(\)'):
        say(replay(tmp_path / "a.json"), "2")
    with pytest.raises(AgentError, match="No reply was recorded"):
        Agent([double], replay(tmp_path / "a.json"), "m").run("1")
    with pytest.raises(NotRecorded, match="no recording"):
        replay(tmp_path / "b.json")


def test_a_stream_is_kept_in_its_pieces(http, tmp_path):
    pieces = [("a\u2028", None), ("b", "stop")]
    chunks = [{"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": end}]} for text, end in pieces]
    events = "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks)
    server = http(lambda path, body: (200, events + "data: [DONE]\n\n"))
    for client in (lambda: record(tmp_path / "a.json", real(server)), lambda: replay(tmp_path / "a.json")):
        assert [chunk.choices[0].delta.content for chunk in say(client(), "?", stream=True)] == ["a\u2028", "b"]


@pytest.mark.parametrize("fault", [(500, {"error": {"message": KEY}}), (200, "<html>"), (200, {"choices": []})])
def test_a_fault_is_not_kept(http, tmp_path, fault):
    replies = iter([fault, (200, completion("ok"))])
    agent = Agent([double], record(tmp_path / "a.json", real(http(lambda path, body: next(replies, fault)))), "m")
    try:
        agent.run("?")
    except AgentError as error:
        assert KEY not in str(error)
        agent.run("?")
    assert say(replay(tmp_path / "a.json"), "?", tools=[double.schema]).choices[0].message.content == "ok"


def test_clients_on_several_threads_lose_nothing(http, tmp_path):
    server, file, texts = http(doubling), tmp_path / "a.json", list(map(str, range(12)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: say(record(file, real(server)), text), texts))
    assert all(text in say(replay(file), text).choices[0].message.tool_calls[0].function.arguments for text in texts)


def test_a_file_that_is_another_models_or_no_recording_is_left_alone(http, tmp_path):
    client, file = real(http(doubling)), tmp_path / "a.json"
    say(record(file, client), "1")
    with pytest.raises(NotRecorded, match="holds m, not other"):
        say(record(file, client), "1", model="other")
    file.write_text("my notes", encoding="utf-8")
    with pytest.raises(Exception, match="not a recording"):
        record(file, client)
    assert file.read_text(encoding="utf-8") == "my notes"
