import json
import re
import shutil

import httpx2
import openai
import pytest
from helpers import ROOT, completion, wire_call

from agentlab.course import NotRecorded, connect, scripted
from agentlab.course.errors import CourseError
from agentlab.testing.matching import meaning
from agentlab.testing.offline import client_on
from agentlab.testing.recorder import Recorder
from agentlab.testing.recordings import Origin, Player, Recording

USER = {"role": "user", "content": "In one sentence, what is a large language model?"}


def asks(*ids, arguments='{"a": 1, "b": 2}', **fields):
    return {"role": "assistant", "tool_calls": [wire_call("f", arguments, id) for id in ids], **fields}


def answers(id, content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


BASE = {"model": "m", "temperature": 0, "messages": [USER, asks("a", "b"), answers("a"), answers("b", "other")]}


def test_accidents_do_not_change_a_requests_meaning():
    reply = asks("x", "y", arguments='{"b":2,\n"a":1}', content="", refusal=None, annotations=[])
    same = {"messages": [USER, reply, answers("x"), answers("y", "other")], "temperature": 0.0, "model": "other"}
    assert meaning(same | {"tools": None, "stream": False}) == meaning(BASE)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"stream": True},
        {"tool_choice": "required"},
        {"messages": [USER, asks("a", "b"), answers("b"), answers("a", "other")]},
        {"messages": [USER, asks("a", "b", arguments='{"a": 1, "b": "2"}'), answers("a"), answers("b", "other")]},
    ],
)
def test_anything_else_does(change):
    assert meaning(BASE | change) != meaning(BASE)


def test_a_key_in_the_environment_is_not_spent(http, monkeypatch, capsys):
    server = http(lambda path, body: (200, completion("live")))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real")
    client, model = connect("00_setup")
    assert type(client) is openai.OpenAI and "recorded" in capsys.readouterr().out
    assert "language model" in client.chat.completions.create(model=model, messages=[USER]).choices[0].message.content
    with pytest.raises(NotRecorded, match=r"(?s)at seed:\n +sent: +1\n +recorded: +\(nothing\).*agentlab download"):
        client.chat.completions.create(model=model, messages=[USER], seed=1)
    assert not server.seen


def test_a_named_model_goes_live_unless_pinned(http, monkeypatch, capsys):
    server = http(lambda path, body: (200, completion("live")))
    monkeypatch.setenv("OPENAI_BASE_URL", f'"{server.url}" ')
    monkeypatch.setenv("AGENTLAB_MODEL", "mine")
    for pin in (False, True):
        client, model = connect("00_setup", pin=pin)
        client.chat.completions.create(model=model, messages=[USER])
    assert [request["body"]["model"] for request in server.seen] == ["mine"]
    live, pinned = capsys.readouterr().out.splitlines()
    assert live == f"Source: live mine at {server.url}" and "pinned" in pinned


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [USER, answers("a")],
        [USER, asks("a")],
        [USER, asks("a"), answers("b")],
        [USER, asks("a"), USER, answers("a")],
        [USER, asks("a"), answers("a"), answers("a")],
        [USER, asks("a", "a"), answers("a"), answers("a")],
        [USER, asks("a"), answers("a", 7)],
        [USER, asks("a", arguments={}), answers("a")],
        [{"role": "robot", "content": "?"}],
    ],
)
def test_offline_sources_refuse_a_malformed_history(messages):
    for client in (connect("00_setup")[0], scripted(["unused"])):
        with pytest.raises(openai.BadRequestError):
            client.chat.completions.create(model="m", messages=messages)


def test_a_script_is_labelled_and_says_when_it_has_run_out(capsys):
    client = scripted(["only"])
    assert client.chat.completions.create(model="m", messages=[USER]).model == "scripted"
    assert "scripted" in capsys.readouterr().out
    with pytest.raises(openai.OpenAIError, match="after the script's last reply"):
        client.chat.completions.create(model="m", messages=[USER])


def replayed(file, body):
    return Player(Recording.load(file).exchanges).find(body)["reply"]


def recorded(server, origin, file, earlier=None):
    def post(request):
        return httpx2.post(server.url.removesuffix("/v1") + request.url.path, json=json.loads(request.content))

    return client_on(Recorder(post, origin, file, earlier)).post("/chat/completions", body=BASE, cast_to=object)


def test_the_recorder_asks_once_and_keeps_the_reply_as_it_came(http, tmp_path):
    reply, first = completion("你好", vendor_field=1), tmp_path / "a.json"
    server, origin = http(lambda path, body: (200, reply)), Origin("m", "r1", "test server", True)
    assert recorded(server, origin, first) == recorded(server, origin, first) == replayed(first, BASE) == reply
    assert recorded(server, origin, tmp_path / "b.json", first) == reply and len(server.seen) == 1
    recorded(server, Origin("m", "r2", "test server", True), tmp_path / "c.json", first)
    assert len(server.seen) == 2  # another revision's reply is not passed off as this one's


def test_a_format_1_recording_in_the_course_folder_opens(tmp_path, monkeypatch):
    """The fixture is a copy of a released recording. It must never be updated."""
    (tmp_path / "recordings").mkdir()
    shutil.copy(ROOT / "tests/data/recording_format_1.json", tmp_path / "recordings/mine.json")
    monkeypatch.chdir(tmp_path)
    client, model = connect("mine")
    reply = client.chat.completions.create(model=model, messages=[USER])
    assert model == "ibm-granite/granite-4.0-350m" and reply.usage.total_tokens == 77


@pytest.mark.parametrize(("text", "reason"), [('{"format": 2}', "Upgrade"), ("{", "not a recording"), ("[]", "not a")])
def test_an_unreadable_recording_says_so(tmp_path, text, reason):
    (tmp_path / "a.json").write_text(text, encoding="utf-8")
    with pytest.raises(CourseError, match=reason):
        Recording.load(tmp_path / "a.json")


@pytest.mark.parametrize("file", sorted((ROOT / "notebooks/recordings").glob("*.json")), ids=lambda file: file.name)
def test_recordings_name_their_origin_and_hold_only_bodies(file):
    data = json.loads(file.read_text(encoding="utf-8"))
    runtime = {"larger": "transformers serve", "embeddings": "onnxruntime"}.get(
        file.stem.partition(".")[2], "llama.cpp"
    )
    assert re.fullmatch("[0-9a-f]{40}|sha256 [0-9a-f]{64}", data["revision"]) and data["server"].startswith(runtime)
    for exchange in data["exchanges"]:
        parts = exchange["reply"] if exchange["request"].get("stream") else [exchange["reply"]]
        assert set(exchange) - {"path"} == {"request", "reply"}
        assert "path" in exchange or {part["model"] for part in parts if "error" not in part} <= {data["model"]}
