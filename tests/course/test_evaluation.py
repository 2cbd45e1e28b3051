"""The suite, its judge and its runner. Every reply here is scripted, apart from the replay of the recording."""

import json
import shutil

import openai
import pytest
from helpers import ROOT, command, completion

from agentlab import Tool
from agentlab.course import NotRecorded, asks_for
from agentlab.course.errors import CourseError
from agentlab.course.evaluation import HELD_OUT, TASKS, Task, evaluate, load_tasks, mentions, plan
from agentlab.course.sources import choose
from agentlab.evaluation.intervals import wilson
from agentlab.testing.offline import client_for
from agentlab.testing.scripts import Script
from agentlab.toolbox import standard_tools

OWN = [Task(f"t{number}", f"Say {number}.", [str(number)]) for number in range(5)]


def echo(body):
    return completion(body["messages"][-1]["content"])


def counting(seen, fail=lambda question: None):
    def respond(body):
        seen.append(body["messages"][-1]["content"])
        return fail(seen[-1]) or echo(body)

    return client_for(respond)


def test_each_task_passes_when_done_its_way_and_the_answer_is_what_the_tools_said(tmp_path):
    names = {each.name: each.schema["function"]["parameters"]["properties"] for each in standard_tools(tmp_path)}
    tasks = [task for task in TASKS + HELD_OUT if task.way]

    def lines():
        for task in tasks:
            yield [asks_for(name, **dict(zip(names[name], values, strict=True))) for name, *values in task.way]
            yield "\n".join(message["content"] for message in script.requests[-1]["messages"][2:])

    script = Script(lines())
    results = evaluate(tasks, script.client, "m")
    assert list(results.index[~results.passed]) == [] and not results.wrong_calls.any()


@pytest.mark.parametrize("reply", [echo, lambda body: completion("Sorry, I cannot.")])
def test_no_task_passes_for_repeating_the_question_or_refusing(reply):
    assert not evaluate(TASKS + HELD_OUT, client_for(reply), "m").passed.any()


def test_the_suites_are_apart_and_cover_the_ground():
    every = TASKS + HELD_OUT
    assert len({task.id for task in every}) == len({task.question for task in every}) == len(every)
    assert len(TASKS) >= 30 and len(set().union(*(task.needs for task in TASKS))) == 5
    assert len({(task.kind, task.language) for task in TASKS}) == 12


@pytest.mark.parametrize(
    ("text", "expected", "found"),
    [
        *[(text, "18", True) for text in ("18°C", "**18.0**", "是18度", "１８", "It is 18.", "17,18", "16-18")],
        *[(text, "18", False) for text in ("180", "118", "18.5", "0.18", "-18", "−18", "18,000", "")],
        *[(text, 7006652, True) for text in ("7,006,652", r"7{,}006{,}652", r"7\,006\,652")],
        ("房间12，508号", "508", True),
        ("Twelve orders", "12|twelve", True),
        ("The shop is open", "Pen", False),
        ("a.b", "a+b", False),
        ("首都是东京。", "东京", True),
    ],
)
def test_mentions(text, expected, found):
    assert mentions(text, expected) is found


def test_files_are_judged_and_not_the_word_of_the_model_and_each_task_starts_clean():
    task = Task("t", "Write tea.", files={"a.txt": "tea"}, way=[["write_file"]])
    write, damage = (
        asks_for("write_file", path="a.txt", content="tea"),
        asks_for("write_file", path="notes.txt", content=""),
    )
    lines = [
        write,
        "Done.",
        "I wrote tea.",
        [write, damage],
        "Done.",
        [write, asks_for("get_weather", city="Oslo")],
        "Ok.",
    ]
    results = evaluate([task] * 4, Script(lines).client, "m")
    assert list(results.passed) == [True, False, False, True] and list(results.wrong_calls) == [0, 0, 0, 1]


def test_a_task_that_cannot_fail_is_refused():
    with pytest.raises(ValueError, match="Any reply"):
        Task("t", "Hello")
    with pytest.raises(TypeError, match="lists"):
        Task("t", "Hello", "18")


def test_an_interrupted_evaluation_resumes(tmp_path):
    def interrupt(question):
        if question == "Say 3.":
            raise KeyboardInterrupt

    file, seen = tmp_path / "results.jsonl", []
    with pytest.raises(KeyboardInterrupt):
        evaluate(OWN, counting([], interrupt), "m", save=file)
    assert plan(OWN, counting(seen), "m", save=file).startswith("2 of 5 tasks to run: about 4 requests, and at most 16")
    results = evaluate(OWN, counting(seen), "m", save=file)
    assert seen == ["Say 3.", "Say 4."] and results.passed.all() and "Say 0." in repr(results.run["t0"])


@pytest.mark.parametrize("kept", [1, 5, 40, -2])
def test_a_line_that_was_cut_short_costs_one_task(tmp_path, kept):
    file, seen = tmp_path / "results.jsonl", []
    evaluate(OWN, counting([]), "m", save=file)
    *whole, last = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"\xef\xbb\xbf" + b"".join(whole).replace(b"\n", b"\r\n") + last[:kept])
    for _ in range(2):
        assert evaluate(OWN, counting(seen), "m", save=file).passed.all()
    assert seen == ["Say 4."]


@pytest.mark.parametrize(
    "change", [{"model": "other"}, {"seed": 1}, {"recover": False}, {"tools": lambda path: standard_tools(path)[:1]}]
)
def test_results_of_another_setting_are_not_reused(tmp_path, change):
    seen, arguments = [], {"model": "m", "save": tmp_path / "results.jsonl"}
    for each in (arguments, arguments | change, arguments):
        evaluate(OWN, counting(seen), **each)
    assert len(seen) == 10


def test_a_failing_task_loses_no_other_and_is_tried_again(tmp_path):
    file, seen = tmp_path / "results.jsonl", []
    with pytest.warns(UserWarning, match="leaves out 1 task"):
        results = evaluate(OWN, counting([], lambda question: question == "Say 0." and {"error": "x"}), "m", save=file)
    assert list(results.passed) == [True] * 4 and list(results.attrs["errors"]) == ["t0"]
    assert evaluate(OWN, counting(seen), "m", save=file).passed.all() and seen == ["Say 0."]


def test_a_refused_key_ends_it_early(http):
    server = http(lambda path, body: (401, {}))
    with pytest.raises(CourseError, match="key was refused"):
        evaluate(OWN, openai.OpenAI(base_url=server.url, api_key="k"), "m")
    assert len(server.seen) == 3


def test_three_errors_in_a_row_end_it_wherever_they_come(tmp_path):
    seen, file = [], tmp_path / "results.jsonl"
    with pytest.raises(CourseError, match="3 tasks in a row"):
        evaluate(OWN, counting(seen, lambda question: question > "Say 0." and {"error": "x"}), "m", save=file)
    assert "Say 4." not in seen and plan(OWN, counting([]), "m", save=file).startswith("4 of 5")


def test_results_of_code_with_no_name_are_never_reused(tmp_path):
    def allowing(names):
        return lambda request: request.name in names

    def one_tool(workspace):
        return [Tool.from_schema({"function": {"name": "f"}}, lambda: str(workspace))]

    def another(workspace):
        return [Tool.from_schema({"function": {"name": "f"}}, lambda: workspace.name)]

    settings = [{}, {"approve": allowing({"a"})}, {"approve": allowing({"b"})}, {"tools": one_tool}, {"tools": another}]
    seen = []
    for each in [*settings, *settings, {"approve": allowing({"a"})}]:
        evaluate(OWN[:1], counting(seen), "m", save=tmp_path / "results.jsonl", **each)
    assert len(seen) == 10  # only the one with no code of its own is reused


LINES = (
    '{"id": "a", "question": "几点\u2028?", "answer": ["3.10"]}\n{"id": "7", "question": "?", "files": {"f": "x"}}\n'
)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", " \r\n\r\n"),
        LINES.replace('"3.10"', "3.10").replace('"7"', '7, "never": null').strip(),
        json.dumps([json.loads(line) for line in LINES.split("\n")[:2]], indent=2),
    ],
)
def test_a_tasks_file_as_people_save_it(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode("utf-8"))
    assert load_tasks(tmp_path / "t") == [Task("a", "几点\u2028?", ["3.10"]), Task("7", "?", files={"f": "x"})]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (LINES.encode("utf-16"), "not UTF-8"),
        (LINES.encode("utf-16-le"), "not UTF-8"),
        (b"", "no tasks"),
        (LINES[:-9].encode("utf-8"), "line 2, column"),
        ((LINES * 2).encode("utf-8"), "line 3: another task"),
        (LINES.replace("files", "Files").encode("utf-8"), "line 2: a task has no key 'Files'"),
        (LINES.replace('["3.10"]', '"3"').encode("utf-8"), "line 1: answer: .*list"),
        (b'{"id": "a", "question": "?"}', "line 1: .*Any reply"),
        (b'{"id":' * 100_000, "line 1"),
    ],
    ids=range(9),
)
def test_a_faulty_tasks_file_names_the_cause(tmp_path, data, words):
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(CourseError, match=words):
        load_tasks(tmp_path / "t")


def test_a_missing_recording_is_not_counted_as_a_failure():
    with pytest.raises(NotRecorded):
        evaluate(OWN, choose("00_setup").client, "m")


@pytest.mark.parametrize("content", [b"my notes\n", b'{"a": 1}\n', b"[1]", b'{"format": 2}', "x".encode("utf-16")])
def test_another_file_is_left_alone(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(CourseError, match="file"):
        evaluate(OWN, counting([]), "m", save=tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content


def test_a_results_file_of_format_1_is_added_to_and_not_reused(tmp_path):
    original, seen = ROOT / "tests/data/results_format_1.jsonl", []
    file = tmp_path / shutil.copy(original, tmp_path)
    assert evaluate(OWN[:1], counting(seen), "m", save=file).passed.all() and seen == ["Say 0."]
    assert file.read_bytes().startswith(original.read_bytes())


def test_wilson():
    assert wilson(20, 40) == pytest.approx((0.352, 0.648), abs=0.001)
    assert wilson(0, 10) == pytest.approx((0, 0.278), abs=0.001) and wilson(0, 0) == (0, 1)


def test_the_command_asks_first_and_resumes(tmp_path, http):
    server = http(lambda path, body: (200, completion("Rome")))
    env = {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "sk-very-secret", "cwd": tmp_path}
    refused = command("eval", **env)
    assert refused.returncode == 1 and "40 of 40 tasks to run" in refused.stdout and not server.seen
    done = command("eval", stdin="y\n", **env)
    assert done.returncode == 0 and "40/40" in done.stdout and "1 of 40" in done.stdout
    assert "0 of 40 tasks to run" in command("eval", "--yes", **env).stdout and len(server.seen) == 40
    saved = (tmp_path / "agentlab-eval.jsonl").read_text(encoding="utf-8")
    assert "very-secret" not in saved and json.loads(saved.splitlines()[0])["task"] == "weather-1"


def test_the_command_replays_the_recording_by_default(tmp_path):
    done = command("eval", cwd=tmp_path)
    assert done.returncode == 0 and "18 of 40" in done.stdout and not list(tmp_path.iterdir())


@pytest.mark.parametrize("call", ["<tool_call>f Tokyo", '{"name": "f", "arguments": {"city": "Tokyo"}}'])
def test_a_call_written_as_text_is_no_answer(call):
    task = Task("capital", "What is the capital of Japan?", answer=["Tokyo"])
    results = evaluate([task, task], Script([call, "Tokyo"]).client, "scripted", recover=False)
    assert list(results.passed) == [False, True]
