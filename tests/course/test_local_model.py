"""`--local` and `agentlab serve`, on the real model. It is used only if it is already there: tests never download."""

import functools
import json
import random
import re
import socket
import subprocess

import httpx2
import psutil
import pytest
from helpers import AGENTLAB, command, free_port, wait_for
from mirror import published_files

from agentlab.course import connect
from agentlab.local import launcher, model, serving, transformers_server

pytestmark = pytest.mark.model


def asks_a_question_made_up_now(*options, cwd, **env):
    a, b = random.SystemRandom().sample(range(1000, 10_000), 2)
    done = command("ask", *options, f"What is {a} * {b}?", cwd=cwd, **env)
    assert done.returncode == 0 and "Source: live" in done.stdout, done.stdout
    assert re.search(rf"call[ \d]+calculate .*\nresult[ \d]+ {a * b}\n", done.stdout), done.stdout
    return done.stdout


def test_ask_needs_no_flag_once_the_model_is_there(local_model, tmp_path, offline):
    assert f"Workspace: {tmp_path}" in asks_a_question_made_up_now(cwd=tmp_path)
    assert "ok    Local model" in command("doctor").stdout


@pytest.mark.parametrize(
    ("prompt", "word"),
    [("The capital of France is", "Paris"), ("The opposite of hot is", "cold"), ("中国的首都是", "北京")],
)
def test_a_plain_prompt_goes_on_in_words_with_real_probabilities(local_model, prompt, word):
    client, name = connect("00_setup", pin=True)
    choice = client.completions.create(model=name, prompt=prompt, max_tokens=6, logprobs=1).to_dict()["choices"][0]
    assert word in choice["text"] and all(token["logprob"] <= 0 for token in choice["logprobs"]["content"])


def test_local_stops_its_server_when_it_ends(local_model, tmp_path, offline):
    port = int(re.search(r"127.0.0.1:(\d+)", asks_a_question_made_up_now("--local", cwd=tmp_path))[1])
    with pytest.raises(ConnectionError):
        socket.create_connection(("127.0.0.1", port))


def test_model_takes_a_gguf_file(model_file, tmp_path, offline):
    (tmp_path / "我的 model.gguf").symlink_to(model_file)
    asks_a_question_made_up_now("--local", "--model", "我的 model.gguf", cwd=tmp_path)


def test_model_takes_a_folder_and_converts_it(mirror, tmp_path, offline):
    assert "Converting" in asks_a_question_made_up_now("--local", "--model", published_files(), cwd=tmp_path)


def test_transformers_serves_where_llama_cpp_cannot(mirror, tmp_path, offline):
    if not transformers_server.is_installed():
        pytest.skip('this needs pip install ".[local]"')
    (offline / "xllamacpp.py").write_text("raise ImportError", encoding="utf-8")
    assert "Starting" in asks_a_question_made_up_now("--local", "--model", published_files(), cwd=tmp_path)


def test_transformers_wants_its_key_and_a_reply_ends_by_itself(mirror):
    if not transformers_server.is_installed():
        pytest.skip('this needs pip install ".[local]"')
    with serving.serve(str(published_files()), key="secret", use_llama=False, as_published=True) as server:
        body = {"model": server.origin.model, "messages": [{"role": "user", "content": "Say hi."}], "max_tokens": 40}
        url = f"{server.url}/chat/completions"
        assert httpx2.post(url, json=body).status_code == 401
        reply = httpx2.post(url, json=body, headers={"Authorization": "Bearer secret"}, timeout=120).json()
    assert reply["choices"][0]["finish_reason"] == "stop"


@pytest.mark.parametrize(("published", "ends"), [(None, 7), ({"eos_token_id": [8, 9]}, [8, 9])])
def test_transformers_is_given_a_cap_and_keeps_its_end_of_text(tmp_path, published, ends):
    (tmp_path / "config.json").write_text('{"eos_token_id": 7}', encoding="utf-8")
    if published:
        (tmp_path / "generation_config.json").write_text(json.dumps(published), encoding="utf-8")
    transformers_server._cap_replies(tmp_path, 1024)
    config = json.loads((tmp_path / "generation_config.json").read_bytes())
    assert config == {"max_new_tokens": 1024, "eos_token_id": ends}


def test_as_published_calls_arrive_as_text_and_a_killed_parent_leaves_no_server(local_model):
    port = free_port()
    serve = [*AGENTLAB, "serve", "--as-published", "--port", str(port), "--context", "512"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, encoding="utf-8") as parent:
        try:
            printed = "".join(parent.stdout.readline() for _ in range(5))
            settings = dict(re.findall(r'(\w+)="(.*)"', printed))
            children = psutil.Process(parent.pid).children(recursive=True)
            done = command("doctor", "--timeout", 300, **settings)
            long = {"messages": [{"role": "user", "content": "tea " * 600}]}
            too_long = httpx2.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=long)
        finally:
            parent.kill()
    assert done.returncode == 1 and "<tool_call>" in done.stdout and "--as-published" in done.stdout, done.stdout
    assert too_long.status_code == 400 and "context" in too_long.text
    assert children and wait_for(lambda: not any(map(is_alive, children)), 60)


@pytest.mark.parametrize("name", [model.NAME, "a file"])
def test_a_server_wants_its_key_and_caps_a_reply(local_model, model_file, monkeypatch, name):
    # The cap is lowered so that the test is short. A file of the user's has the launcher's own.
    settings = launcher.Settings
    monkeypatch.setattr(model, "MAX_TOKENS", 5)
    monkeypatch.setattr(launcher, "Settings", functools.partial(settings, max_tokens=9))
    body = {"messages": [{"role": "user", "content": "Hi"}], "ignore_eos": True}
    with serving.serve(name if name == model.NAME else str(model_file), key="secret") as server:
        url = f"{server.url}/chat/completions"
        assert httpx2.post(url, json=body).status_code == 401
        reply = httpx2.post(url, json=body, headers={"Authorization": "Bearer secret"}, timeout=120).json()
    assert reply["usage"]["completion_tokens"] == (5 if name == model.NAME else 9)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("template", "as_published", "changed"),
    [("<|start_of_role|><tool_call>", False, True), ("<|start_of_role|><tool_call>", True, False), ("x", False, False)],
)
def test_only_granite_gets_a_response_template_and_only_in_the_copy(tmp_path, template, as_published, changed):
    (tmp_path / "chat_template.jinja").write_text(template, encoding="utf-8")
    (tmp_path / "tokenizer_config.json").write_text("{}", encoding="utf-8")
    assert transformers_server._stage(tmp_path, tmp_path / "staged", as_published) == changed
    assert ("response_template" in (tmp_path / "staged/tokenizer_config.json").read_text(encoding="utf-8")) == changed
    assert (tmp_path / "tokenizer_config.json").read_text(encoding="utf-8") == "{}"
