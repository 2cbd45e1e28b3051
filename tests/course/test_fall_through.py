"""A changed request, answered by the real model on the server that a learner's kernels share."""

import asyncio
import json
import os
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import psutil
import pydantic
import pytest
from helpers import ROOT, run_cells, servers_in, shown, wait_for
from jupyter_client.manager import run_kernel

from agentlab import Agent, tool
from agentlab.course import NotRecorded, async_twin, connect
from agentlab.course.evaluation import TASKS, evaluate
from agentlab.local import shared

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("local_model")]

RECORDED = "In one sentence, what is a large language model?"
NEW = "In one sentence, what is a teapot?"
ENDLESS = {"max_tokens": 6000, "extra_body": {"ignore_eos": True}}  # minutes of writing, unless it is stopped
SET_UP = f"""
import time
from agentlab import Agent
from agentlab.course import async_twin, connect
from agentlab.toolbox import standard_tools
client, model = connect("00_setup")
request = {{"model": model, "messages": [{{"role": "user", "content": {NEW!r}}}]}}
"""


@tool
def count_letter(word: str, letter: str) -> int:
    """Count how often a letter occurs in a word."""
    return word.count(letter)


def ask(client, question=NEW, **options):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": question}], **options)


@pytest.mark.parametrize("pin", [False, True])
def test_a_miss_is_answered_live_and_labelled_and_is_not_recorded(pin, home, capsys):
    recording = (ROOT / "notebooks/recordings/00_setup.json").read_bytes()
    client, _ = connect("00_setup", pin=pin)
    assert "live" not in ask(client, RECORDED).model and not servers_in(home)
    live, recorded = ask(client), ask(client, RECORDED)
    assert "tea" in live.choices[0].message.content and "live" in live.model and "live" not in recorded.model
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["recorded", "live", "recorded"]
    assert (ROOT / "notebooks/recordings/00_setup.json").read_bytes() == recording


def test_a_pinned_miss_never_reaches_the_endpoint(http, monkeypatch):
    server = http(None)
    monkeypatch.setenv("AGENTLAB_MODEL", "mine")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("http_proxy", server.url)
    assert "live" in ask(connect("00_setup", pin=True)[0]).model and not server.seen


def test_streams_text_calls_and_the_async_twin_share_one_server(home, capsys):
    client, model = connect("04_text_calls")
    question = "How often does the letter r occur in strawberry?"
    run = Agent([count_letter], client, model, stream=True, recover=False).run(question)
    assert run.messages[2]["content"] == "3" and "(live)" in repr(run)

    as_text = ask(connect("04_text_calls", setup="text")[0], question, tools=[count_letter.schema]).choices[0].message
    assert as_text.content.startswith("<tool_call>") and not as_text.tool_calls

    async def pieces():
        return [chunk async for chunk in await ask(async_twin(client), stream=True)]

    assert len(asyncio.run(pieces())) > 5 and len(servers_in(home)) == 1
    ask(connect("03_empty_tools", setup="larger")[0], max_tokens=1)
    assert "in place of HuggingFaceTB/SmolLM2" in capsys.readouterr().out
    with pytest.raises(openai.BadRequestError, match="context"):
        ask(client, "tea " * 9000)


def test_responses_on_the_real_endpoint():
    client, model = connect("00_setup")
    question, pieces = "How often does the letter r occur in strawberry?", []
    plain = Agent([count_letter], client, model, api="responses", recover=False).run(question)
    agent = Agent([count_letter], async_twin(client), model, api="responses", stream=True, hooks=[pieces.append])
    streamed = asyncio.run(agent.arun(question))
    for run in (plain, streamed):
        assert run.messages[2]["content"] == "3" and "3" in run.answer and run.usage.completion_tokens > 20
    assert len([event for event in pieces if event.kind == "delta"]) > 5
    assert Agent([count_letter], client, model).run("Thank you.", plain.messages).stop_reason == "answered"
    for limit in (5, 20):  # llama.cpp calls such a reply completed
        cut = Agent([count_letter], client, model, api="responses", max_steps=1, extra_body={"max_tokens": limit})
        assert not [call for call in cut.run(question).calls if call.started]
        assert cut.run("Describe a teapot at length.").stop_reason == "length"


def test_a_typed_answer_after_a_call():
    class Count(pydantic.BaseModel):
        times: int

    run = Agent([count_letter], *connect("00_setup"), output=Count).run("How often does r occur in strawberry?")
    assert run.output == Count(times=3) and run.calls[0].state == "done"


def test_an_evaluation_goes_live_only_when_asked_and_then_wholly(home):
    client, model = connect("10_measure")
    with pytest.raises(NotRecorded, match="live=True"):
        evaluate(TASKS[:1], client, model, system="Be brief.")
    assert not servers_in(home)
    assert "live" in evaluate(TASKS[:1], client, model, live=True).run.iloc[0].model


def test_the_server_is_private(home):
    address = shared.address()
    url = f"http://127.0.0.1:{address.port}"
    [server], [folder] = servers_in(home), home.glob("server-*")
    assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
    assert httpx2.post(f"{url}/v1/chat/completions", json={}).status_code == 401
    assert "html" not in httpx2.get(url).headers["content-type"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and address.key not in str([server.cmdline(), server.environ()])


def test_two_users_of_one_home_share_no_key(home, monkeypatch):
    mine = shared.address()
    monkeypatch.setattr(shared, "_user", lambda: "DOMAIN\\other")
    assert shared.address().key != mine.key and len(servers_in(home)) == 2


def test_two_kernels_at_once_get_one_server_which_goes_when_they_have(home):
    wait = f"import pathlib, os\nhome = pathlib.Path({str(home)!r})\n(home / f'ready{{os.getpid()}}').touch()\n"
    wait += "while len(list(home.glob('ready*'))) < 2: time.sleep(0.01)"
    answer = "print(client.chat.completions.create(**request).choices[0].message.content)"
    where = "from agentlab.local import shared\nshared.address()"
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: run_cells(SET_UP, wait, answer, where), range(2))
    assert "tea" in shown(one[2]) and "tea" in shown(other[2]) and shown(one[3]) == shown(other[3])
    assert len(servers_in(home)) == 1 and wait_for(lambda: not servers_in(home), shared.LINGER + 30)


def test_a_kernel_that_has_gone_quiet_does_not_keep_it(home, monkeypatch):
    monkeypatch.setattr(shared, "IDLE", 1)
    monkeypatch.setattr(shared, "LINGER", 0)
    shared.address()
    assert wait_for(lambda: not servers_in(home), 30)


def test_a_killed_server_comes_back_between_requests_and_during_one(home):
    client, model = connect("00_setup")
    ask(client, max_tokens=1)
    servers_in(home)[0].kill()
    assert "tea" in ask(client).choices[0].message.content

    [server] = servers_in(home)
    threading.Timer(0.5, server.kill).start()
    assert ask(client, max_tokens=80, extra_body={"ignore_eos": True}).usage.completion_tokens == 80

    [second], killed = servers_in(home), []

    def kill_once(event):
        if event.kind == "delta" and not killed:
            killed.append(second.kill())

    run = Agent([count_letter], client, model, stream=True, hooks=[kill_once]).run("Say hello, in ten words.")
    assert killed and run.stop_reason == "answered" and len({server, second, *servers_in(home)}) == 3


def test_a_stale_address_is_not_trusted(home, http):
    address, stranger = shared.address(), http(None)
    [file] = home.glob("server-*/*.json")
    servers_in(home)[0].kill()
    file.write_text(json.dumps({"pid": os.getpid(), "port": stranger.server_port, "key": "k"}), encoding="utf-8")
    assert "live" in ask(connect("00_setup")[0]).model and not stranger.seen and shared.address().key != address.key


def test_an_interrupt_stops_the_model_and_not_its_server(home):
    ways = [
        f"client.chat.completions.create(**request, **{ENDLESS})",
        f"for chunk in client.chat.completions.create(**request, stream=True, **{ENDLESS}): time.sleep(60)",
        f"await async_twin(client).chat.completions.create(**request, **{ENDLESS})",
        "Agent(standard_tools('.')[:1], client, model, extra_body={'max_tokens': 6000, 'ignore_eos': True}).run('Hi')",
    ]
    server = psutil.Process(shared.address().pid)
    with run_kernel() as kernel:
        kernel.execute_interactive(SET_UP, timeout=120)
        for way in ways:
            sent = kernel.execute(way)
            wait_for(lambda: server.cpu_percent(1) > 30)
            kernel.parent.interrupt_kernel()
            assert kernel.get_shell_msg(timeout=30)["parent_header"]["msg_id"] == sent
            assert wait_for(lambda: server.cpu_percent(1) < 10, 20), way
            time.sleep(0.5)  # the kernel drops what is sent just after an error
    assert servers_in(home) == [server]


def test_the_line_in_the_message_works_in_the_same_kernel(home, mirror, monkeypatch):
    next(home.glob("*.gguf")).unlink()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # so it converts the files that are in the cache
    request = "print(client.chat.completions.create(**request).choices[0].message.content)"
    cells = run_cells(SET_UP + "main = 'mine'", request, "%run -m agentlab download", request, "main")
    assert cells[2].source in shown(cells[1]) and "Source: live" in shown(cells[3]) and shown(cells[4]) == "'mine'"
    assert "error" not in [output.output_type for output in cells[2].outputs]


def test_pytest_stays_on_the_recordings(home, tmp_path):
    lesson = (ROOT / "notebooks/00_setup.ipynb").read_text(encoding="utf-8")
    (tmp_path / "00_setup.ipynb").write_text(lesson.replace("what is a large", "what is a small"), encoding="utf-8")
    (tmp_path / "conftest.py").write_bytes((ROOT / "notebooks/conftest.py").read_bytes())  # as in any course folder
    test = [sys.executable, "-m", "pytest", "--nbval-lax"]
    done = subprocess.run(test, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "Tests stay on the recordings" in done.stdout and not list(home.glob("server-*"))
