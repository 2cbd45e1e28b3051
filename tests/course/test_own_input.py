"""A learner's own function, file or endpoint is used whole, or refused with the reason."""

import re
import subprocess
import sys
import threading

import pytest
from helpers import ROOT, free_port, run_cells, shown
from test_lessons import sources

from agentlab.course.exercises import EXERCISES


def defined_by(lesson, *ids):
    names = {}
    for source in sources(lesson, *ids):
        exec(source, names)
    return names


def test_lesson_02_registers_the_types_that_a_function_has():
    def add(a: int, b: float, description: str, function: bool = True):
        pass

    def untyped(a, b: list[int]):
        pass

    lesson = defined_by("02_the_loop", "be285395", "7c791ec9", "02-properties", "64f44bca", "6f0f7e0c")
    lesson["register"](add, "Add.", a="A.", b="B.", description="C.", function="D.")
    properties = lesson["TOOL_SCHEMAS"][-1]["function"]["parameters"]["properties"]
    assert [each["type"] for each in properties.values()] == ["integer", "number", "string", "boolean"]
    with pytest.raises(TypeError, match="missing a required argument: 'b'"):
        lesson["register"](add, "Add.", a="A.")
    with pytest.raises(TypeError, match="type hint"):
        lesson["register"](untyped, "Add.", a="A.", b="B.")
    assert "untyped" not in lesson["TOOL_FUNCTIONS"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_lesson_18_keeps_every_word_of_a_markdown_file(tmp_path, encoding, newline):
    long = " ".join(f"word{number}" for number in range(400))
    text = f"Intro.\n# Two words\nOne.\nTwo.\n\nThree.\n## Empty\n## Two words\n```\n# code\n```\nOld\n===\n{long}"
    (file := tmp_path / "notes.md").write_text(text + "\n" + "茶" * 2000, encoding=encoding, newline=newline)
    pages = defined_by("18_search", "18-01", "18-chunks")["read_pages"](file)
    kept = " ".join([*pages, *pages.values()])
    assert set(re.findall(r"\w+", text)) <= set(re.findall(r"\w+", kept)) and kept.count("茶") == 2000
    assert pages["Two words"] == "One. Two.  Three." and max(map(len, pages.values())) <= 450


def shipped(change):
    answer = EXERCISES["14-agent"].solution.replace("    @tool\n", f"    {change}\n\n    @tool\n", 1)
    cells = sources("14_capstone", "14-01", "14-03", "14-27", "14-names", "14-28")
    run = "done = subprocess.run([sys.executable, 'rooms.py', 'Book.'], cwd=project, capture_output=True, text=True)"
    return run_cells(*cells[:2], f"LIMIT = 3\n{answer}", *cells[2:], f"{run}\nprint(done.stderr)")[-2:]


def test_lesson_14_ships_the_modules_that_an_answer_uses_and_its_script_names_a_dead_endpoint(monkeypatch):
    monkeypatch.setenv("AGENTLAB_MODEL", "m")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    wrote, ran = shipped("json.dumps(1)")
    assert "from make_agent" in shown(wrote) and "cannot be reached" in shown(ran) and "Traceback" not in shown(ran)


def test_lesson_14_refuses_to_ship_a_name_that_the_file_would_lack():
    assert "Move LIMIT inside make_agent" in shown(shipped("later = lambda: LIMIT")[0])


def test_a_raw_request_names_a_web_page_an_error_object_and_a_hang(http, monkeypatch):
    replies, done = {"page": "<html>Log in</html>", "error": {"error": {"message": "No quota"}}}, threading.Event()
    server = http(lambda path, body: (200, replies.get(body["model"]) or str(done.wait(30))))
    for name, value in {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": server.url, "AGENTLAB_TIMEOUT": "1"}.items():
        monkeypatch.setenv(name, value)
    ask = "client.chat.completions.create(model={!r}, messages=[], stream={})"
    cells = [ask.format(*each) for each in [("page", False), ("page", True), ("error", False), ("hang", False)]]
    _, *said = map(shown, run_cells("from agentlab.course import connect\nclient, _ = connect('00_setup')", *cells))
    done.set()
    for text, cause in zip(said, ["Log in", "Log in", "No quota", "AGENTLAB_TIMEOUT"], strict=True):
        assert cause in text and len(text.splitlines()) <= 3
    assert len(server.seen) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups")
def test_lesson_19s_server_outlives_an_interrupt_of_the_kernel(tmp_path):
    (tmp_path / "app.py").write_text("from starlette.applications import Starlette\napp = Starlette()", "utf-8")
    code = f"""
import os, pathlib, signal, time, httpx2
from service import launcher
launcher.start(pathlib.Path({str(tmp_path)!r}))
signal.signal(signal.SIGINT, lambda *_: None)
os.killpg(0, signal.SIGINT)
time.sleep(0.5)
print(httpx2.get(launcher.URL).status_code)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "notebooks", start_new_session=True)
        == b"404\n"
    )
