"""Recording for a project of one's own. The servers here are scripted."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from helpers import completion, wire_call

from agentlab import Agent, AgentError, tool
from agentlab.testing import NotRecorded, async_twin, record, replay
from agentlab.testing.recordings import Recording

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


RECORDER = """
import sys, openai
from agentlab.testing import record
client = record(sys.argv[1], openai.OpenAI(base_url=sys.argv[2], api_key="k"))
for number in range(int(sys.argv[3]), 60, 3):
    client.chat.completions.create(model="m", messages=[{"role": "user", "content": str(number)}])
"""


def test_processes_that_record_into_one_file_lose_nothing_and_print_nothing(http, tmp_path):
    server, file = http(doubling), tmp_path / "a.json"
    commands = [[sys.executable, "-c", RECORDER, file, server.url, str(first)] for first in range(3)]
    started = [subprocess.Popen(each, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for each in commands]
    assert [each.communicate()[0] for each in started] == [b""] * 3
    assert len(Recording.load(file).exchanges) == 60 and all(say(replay(file), str(n)) for n in (0, 31, 59))


def test_a_reply_is_added_without_writing_the_file_again(http, tmp_path, monkeypatch):
    client = record(tmp_path / "a.json", real(http(doubling)))
    say(client, "0"), say(client, "1")
    with monkeypatch.context() as patch:
        for name in ("save", "load"):
            patch.delattr(Recording, name)
        for number in range(2, 9):
            say(client, str(number))
    Recording.load(tmp_path / "a.json").save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert len(Recording.load(tmp_path / "a.json").exchanges) == 9


@pytest.mark.parametrize("odd", [{"choices": []}, {"error": {"message": "busy"}}, [], "<html>Sign in</html>"])
def test_an_odd_reply_is_not_kept_and_spoils_nothing(http, tmp_path, odd):
    replies = iter([completion("first"), odd, completion("second")])
    client = record(tmp_path / "a.json", real(http(lambda path, body: (200, next(replies)))))
    assert [Agent([double], client, "m").run(text).answer for text in "12"] == ["first", "second"]  # after a retry
    assert [Agent([double], replay(tmp_path / "a.json"), "m").run(text).answer for text in "12"] == ["first", "second"]


def test_a_requests_own_headers_are_passed_on_and_not_kept(http, tmp_path):
    server = http(doubling)
    say(record(tmp_path / "a.json", real(server)), "1", extra_headers={"X-Tenant": "north-7"})
    assert server.headers["X-Tenant"] == "north-7" and server.headers["Authorization"] == f"Bearer {KEY}"
    assert b"north-7" not in (tmp_path / "a.json").read_bytes()
