import io
import itertools
import os
import signal
import subprocess
import sys
import time

import nbformat
import pytest
from helpers import LESSONS, command, completion, free_port, wire_call

from agentlab import __version__, cli
from agentlab.cli.ask import RECORDED_QUESTIONS

KEY = "sk-very-secret-0123456789"


@pytest.fixture
def agentlab(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in an empty folder. Returns its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *args: None)

    def run(*args, stdin="", url=None):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        for name, value in (
            {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY}.items() if url else ()
        ):
            monkeypatch.setenv(name, value)
        return cli.main(list(args)), "".join(capsys.readouterr())

    return run


def test_init_lays_out_the_course_and_never_overwrites(agentlab, tmp_path):
    course = tmp_path / "我的 course"
    assert agentlab("init", str(course))[0] == 0
    assert sorted(file.name for file in course.glob("*.ipynb")) == [lesson.name for lesson in LESSONS]
    (course / LESSONS[0].name).write_text("mine", encoding="utf-8")
    (course / LESSONS[1].name).unlink()
    assert "(1 added)" in agentlab("init", str(course))[1]
    assert (course / LESSONS[0].name).read_text(encoding="utf-8") == "mine" and (course / LESSONS[1].name).exists()
    status, output = agentlab("init", str(course / LESSONS[0].name))
    assert status == 1 and "is a file" in output


def test_an_init_that_is_killed_leaves_no_half_file(agentlab, tmp_path):
    die = "import os, sys; os.fsync = lambda file: os._exit(9); from agentlab.cli import main; main(['init', 'c'])"
    assert subprocess.run([sys.executable, "-c", die]).returncode == 9 and not list(tmp_path.glob("c/[!.]*"))
    assert "newer" not in agentlab("init", "c")[1] and (tmp_path / "c" / LESSONS[0].name).exists()


@pytest.mark.parametrize("question", RECORDED_QUESTIONS, ids=range(len(RECORDED_QUESTIONS)))
def test_every_recorded_question_is_answered_whatever_is_allowed(agentlab, tmp_path, question):
    for answers in itertools.product(["y\n", "n\n"], repeat=2):
        status, output = agentlab("ask", question, stdin="".join(answers))
        assert status == 0 and "Source: recorded" in output and "\ncall " in output, output
    assert not os.listdir(tmp_path)


def test_an_unrecorded_question_gets_the_list_and_the_way_to_go_live(agentlab):
    status, output = agentlab("ask", "Who", "won?")
    assert status == 1 and "agentlab download" in output and all(asked in output for asked in RECORDED_QUESTIONS)


@pytest.mark.parametrize(("typed", "written"), [("y\n", True), (" YES \n", True), ("\n", False), ("", False)])
def test_ask_prompts_before_it_writes(agentlab, http, tmp_path, typed, written):
    call = wire_call("write_file", '{"path": "a.txt", "content": "x\\u001b[2J\\u202e\\nAllow?"}')
    replies = iter([completion(calls=[call]), completion("Done\x1b[2J")])
    status, output = agentlab("ask", "Write.", stdin=typed, url=http(lambda path, body: (200, next(replies))).url)
    assert status == 0 and (tmp_path / "a.txt").exists() == written
    assert '  content = "x\\u001b[2J\\u202e\\nAllow?"' in output and "\x1b" not in output


def test_ask_survives_a_console_that_cannot_show_chinese():
    done = command("ask", "北京今天天气怎么样？", PYTHONIOENCODING="ascii")
    assert done.returncode == 0 and "\\u5317\\u4eac" in done.stdout


def test_doctor_on_recordings(agentlab, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    status, output = agentlab("doctor")
    assert status == 0 and "recorded" in output and "not used until AGENTLAB_MODEL" in output and KEY not in output


@pytest.mark.parametrize(
    ("reply", "status", "finding"),
    [
        ((200, completion(calls=[wire_call("get_weather", "{}")])), 0, "Tool calls: native"),
        ((200, completion('<tool_call>{"name": "get_weather"}</tool_call>')), 1, "--tool-call-parser"),
        ((200, completion(f"It is sunny. {KEY}")), 1, "did not use it"),
        ((200, completion(calls=[wire_call("", '{"ci')])), 1, "garbled"),
        ((200, completion(finish="length")), 1, "cut off"),
        ((401, {"error": {"message": f"Wrong key {KEY[:12]}***"}}), 1, "key was refused"),
        ((404, {"error": {"message": KEY}}), 1, "model's name"),
        ((200, "<html>"), 1, "OpenAI-compatible"),
        (None, 1, "cannot be reached"),
    ],
)
def test_doctor_names_each_cure_and_never_the_key(agentlab, http, reply, status, finding):
    url = http(lambda path, body: reply).url if reply else f"http://127.0.0.1:{free_port()}/v1"
    got, output = agentlab("doctor", url=url)
    assert got == status and finding in output and "live m at" in output and KEY[:12] not in output


@pytest.mark.parametrize("url", ["localhost:8000/v1", "http://", "http://localhost:port/v1"])
def test_doctor_on_a_mistyped_url(agentlab, url):
    status, output = agentlab("doctor", url=url)
    assert status == 1 and "is not a URL" in output


def test_a_model_with_nowhere_to_find_it(agentlab, monkeypatch):
    monkeypatch.setenv("AGENTLAB_MODEL", "m")
    status, output = agentlab("ask", "Hi")
    assert status == 1 and "Set OPENAI_BASE_URL" in output


def test_doctor_names_its_own_timeout_and_a_missing_key(agentlab, http, monkeypatch):
    status, output = agentlab("doctor", "--timeout", "0.05", url=http(lambda *_: time.sleep(0.5) or (200, {})).url)
    assert status == 1 and "--timeout" in output
    monkeypatch.setenv("OPENAI_BASE_URL", http(lambda path, body: (401, {})).url)
    monkeypatch.delenv("OPENAI_API_KEY")
    status, output = agentlab("doctor")
    assert status == 1 and "no key is set" in output


@pytest.mark.parametrize("args", [["doctor"], ["ask", "Hi"], ["eval", "--yes"]], ids=lambda args: args[0])
def test_commands_send_the_request_options_and_name_them_as_a_cure(agentlab, http, monkeypatch, args):
    def respond(path, body):
        return (200, completion("Hi")) if body.get("reasoning_effort") == "none" else (400, {"error": "effort"})

    server = http(respond)
    status, output = agentlab(*args, url=server.url)
    assert status == 1 and "AGENTLAB_OPTIONS" in output
    monkeypatch.setenv("AGENTLAB_OPTIONS", '{"reasoning_effort": "none"}')
    server.seen.clear()
    assert "400" not in agentlab(*args)[1].replace(server.url, "")
    assert {request["body"]["reasoning_effort"] for request in server.seen} == {"none"}


@pytest.mark.parametrize("by_flag", [False, True])
@pytest.mark.parametrize("args", [["doctor"], ["ask", "Hi"], ["eval", "--yes"]], ids=lambda args: args[0])
def test_commands_can_choose_responses(agentlab, http, monkeypatch, args, by_flag):
    server = http(lambda path, body: (404, {}))
    monkeypatch.setenv("AGENTLAB_API", "chat" if by_flag else "responses")
    agentlab(*args, *(["--api", "responses"] if by_flag else []), url=server.url)
    assert {request["path"] for request in server.seen} == {"/v1/responses"}


def test_the_version():
    assert command("--version").stdout.split() == ["agentlab", __version__]


@pytest.mark.parametrize("trouble", ["no wheel", "old CPU"])
def test_where_llama_cpp_cannot_run_recordings_replay_and_doctor_says_what_to_use(offline, trouble):
    if trouble == "no wheel":
        with (offline / "sitecustomize.py").open("a", encoding="utf-8") as file:
            file.write("sys.modules['xllamacpp'] = None\n")
    else:
        (offline / "xllamacpp.py").write_text("import signal; signal.raise_signal(signal.SIGILL)", encoding="utf-8")
    doctor, download = command("doctor"), command("download")
    assert doctor.returncode == 0 and "recording replays" in doctor.stdout and "AGENTLAB_MODEL" in doctor.stdout
    assert ("no wheel" if trouble == "no wheel" else "AVX2") in doctor.stdout
    assert download.returncode == 1 and "nothing was downloaded" in download.stdout


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.gguf", None, "There is no file"),
        ("page.gguf", "<html>", "not a GGUF file"),
        ("cut.gguf", "GGUF", "could not load"),
        ("folder/notes.txt", "", "no config.json"),
        ("folder/config.json", "{", "not JSON"),
        ("folder/config.json", '{"model_type": "llama"}', 'pip install ".[local]"'),
    ],
)
def test_a_model_that_cannot_be_served_names_the_cause(agentlab, tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr("agentlab.local.transformers_server.is_installed", lambda: False)
    (tmp_path / "folder").mkdir()
    if content is not None:
        (tmp_path / name).write_text(content, encoding="utf-8")
    status, output = agentlab("ask", "--local", "--model", name.split("/")[0], "Hi")
    assert status == 1 and cause in output


def test_a_port_in_use(agentlab, http):
    status, output = agentlab("serve", "--port", str(http(None).server_port))
    assert status == 1 and "--port" in output


def test_refresh_saves_real_outputs_and_leaves_a_failing_lesson_alone(agentlab, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTLAB_RECORDED_ONLY", "")  # which refresh sets, so have it put back
    for name, code in {"00_good": "6 * 7", "01_bad": "1 / 0"}.items():
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), tmp_path / f"{name}.ipynb")
    before = (tmp_path / "01_bad.ipynb").read_bytes()
    status, output = agentlab("refresh", "--folder", ".")
    assert status == 1 and "ZeroDivisionError" in output and (tmp_path / "01_bad.ipynb").read_bytes() == before
    assert nbformat.read(tmp_path / "00_good.ipynb", 4).cells[0].outputs[0].data == {"text/plain": "42"}


@pytest.mark.parametrize("arguments", [["--help"], ["progress"]])
def test_quick_commands_load_no_heavy_library(arguments, tmp_path):
    assert command("init", "agentlab-course", cwd=tmp_path).returncode == 0
    done = command(*arguments, cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stdout.splitlines()}
    assert done.returncode == 0 and "argparse" in loaded and not loaded & {"openai", "numpy", "pandas", "IPython"}
