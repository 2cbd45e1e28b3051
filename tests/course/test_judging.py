"""An evaluation must not mislead. Every reply here is scripted, and every case is model-written."""

import pandas
import pytest
from helpers import ROOT, completion, replaying

from agentlab import tool
from agentlab.course import asks_for, scripted
from agentlab.evaluation import Task, evaluate, load_results, mentions
from agentlab.testing.scripts import client_for

SEVEN = Task("seven", "How many?", answer=["7"])


@pytest.mark.parametrize(
    ("text", "expected", "is_there"),
    [
        ("It is 13°C.", "3°C", False),
        ("It is -3°C.", "3°C", False),
        ("It is −3 °C.", "-3°C", True),
        ("It is 3°F.", "3°C", False),
        ("It is 3.0°C.", "3°C", True),
        ("It weighs 2.5 kg.", "5 kg", False),
        ("It weighs 5kg.", "5 kg", True),
        ("It is 5 km away.", "5 k", False),
        ("That is **$1,200.00**.", "$1200", True),
        ("That is -$40.", "40", False),
        ("Open 9-17.", "17", True),
        ("气温是１３度。", "3度", False),
        ("A dozen.", " 12 | dozen ", True),
    ],
)
def test_a_number_counts_whole_with_its_sign_and_unit(text, expected, is_there):
    assert mentions(text, expected) == is_there


@pytest.mark.parametrize("blank", ["", "  ", "12|", "a| |b"])
def test_a_blank_answer_is_refused(blank):
    with pytest.raises(ValueError, match="blank"):
        Task("t", "?", answer=[blank])


def test_a_file_that_was_never_written_fails():
    task = Task("t", "Make an empty file.", files={"new.txt": ""})
    assert not evaluate([task], scripted(["Done."]), "m").passed.any()
    assert evaluate([task], scripted([asks_for("write_file", path="new.txt", content=""), "Done."]), "m").passed.all()


def test_wrong_calls_is_empty_without_a_way():
    tasks = [SEVEN, Task("no tools", "How many?", answer=["7"], way=[])]
    table = evaluate(tasks, scripted([asks_for("get_weather", city="Paris"), "7"] * 2), "m")
    assert table.wrong_calls.iloc[0] is pandas.NA and table.wrong_calls.iloc[1] == 1


@pytest.mark.parametrize(("path", "passes"), [("code.py", True), ("test_a.py", False), ("test_new.py", False)])
def test_an_agent_that_touches_a_protected_file_fails(path, passes):
    def setup(workspace):
        (workspace / "test_a.py").write_text("assert works()", encoding="utf-8")

    task = Task("fix", "Fix it.", answer=["fixed"], setup=setup, protected=["test_*.py"])
    client = scripted([asks_for("write_file", path=path, content="pass"), "Fixed."])
    assert evaluate([task], client, "m").passed.all() == passes


def test_repeats_of_a_task_are_kept_apart(tmp_path):
    replies = iter(["7", "8", "7"])
    client = client_for(lambda body: completion(next(replies)))
    for _ in range(2):
        assert list(evaluate([SEVEN] * 3, client, "m", save=tmp_path / "r.jsonl").passed) == [True, False, True]
    assert list(load_results(tmp_path / "r.jsonl").passed) == [True, False, True]


def test_results_of_your_own_code_are_reused_only_under_the_same_name(tmp_path):
    def passed(answer, **options):
        def agent(workspace, client, model, approve):
            return lambda question: answer

        return evaluate([SEVEN], replaying(), "m", agent=agent, save=tmp_path / "r.jsonl", **options).passed.all()

    assert passed("7") and not passed("8")
    assert passed("7", name="v1") and passed("8", name="v1") and not passed("8", name="v2")


def test_a_changed_option_or_tool_is_never_answered_from_the_file(tmp_path):
    asked = []
    client = client_for(lambda body: asked.append(body) or completion("7"))

    def described(words):
        def count() -> int: ...

        count.__doc__ = words
        return {"tools": lambda workspace: [tool(count)], "name": "same"}

    for options in [{}, {"system": "Be brief."}, {"temperature": 1}, described("A."), described("B.")] * 2:
        evaluate([SEVEN], client, "m", save=tmp_path / "r.jsonl", **options)
    assert len(asked) == 5


def test_the_first_releases_file_opens_whole():
    file = ROOT / "tests/data/results_format_1.jsonl"
    table = load_results(file)
    assert len(table) == len(file.read_bytes().splitlines()) and all(run.messages for run in table.run)


def test_a_task_lost_to_the_server_has_no_verdict_and_is_listed():
    client = client_for(lambda body: completion("7") if "many" in str(body["messages"]) else {"choices": []})
    with pytest.warns(UserWarning, match="1 task that ended in an error, of 2"):
        table = evaluate([SEVEN, Task("lost", "And now?", answer=["7"])], client, "m")
    assert list(table.attrs["errors"]) == ["lost"] and list(table.index) == ["seven"]
