"""What `agentlab finetune` checks before it trains, and how its input is collected. No model is needed."""

import difflib
import hashlib
import json

import pytest
from helpers import ROOT, command, wire_call

from agentlab.course.evaluation import FINAL, FINAL_HARDER, GENERAL, HARDER, HELD_OUT, TASKS, UNSEEN
from agentlab.errors import UserError
from agentlab.evaluation import Task, evaluate, mentions, save_conversations
from agentlab.local.finetune.conversations import read
from agentlab.testing import asks_for, scripted
from agentlab.toolbox import standard_tools

SHIPPED = ROOT / "notebooks/cases/demonstrations.jsonl"
ASK, SAY = {"role": "user", "content": "Où est 北京?\u2028"}, {"role": "assistant", "content": "Here."}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}


def calls(name="look", arguments="{}"):
    return {"role": "assistant", "content": None, "tool_calls": [wire_call(name, arguments)]}


def line(*messages):
    tools = [{"type": "function", "function": {"name": "look"}}]
    return json.dumps({"messages": messages, "tools": tools}, ensure_ascii=False)


GOOD = line(ASK, calls(), RESULT, SAY)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "data.jsonl").write_text(f"{GOOD}\n{GOOD}\n", encoding="utf-8")
    return tmp_path / "data.jsonl"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (GOOD[:-3], "this is not JSON"),
        ("[]", "a conversation looks like"),
        (line(ASK, calls(), SAY), "the call 'a' of look has no result"),
        (line(ASK, calls()), "the call 'a' of look has no result"),
        (line(ASK, calls("peek"), RESULT, SAY), "message 2 calls the unknown tool 'peek'"),
        (line(ASK, RESULT, SAY), "message 2 is a result, but no call"),
        (line(ASK, calls(arguments="{"), RESULT, SAY), "the arguments of look are not a JSON object"),
        (line(ASK), "it has no assistant message"),
        (line(ASK, SAY | {"role": "robot"}), "messages"),
        ("[" * 100_000, ""),
    ],
    ids=range(10),
)
def test_every_faulty_line_is_named(file, bad, cause):
    file.write_text("\n".join([GOOD, bad, "", GOOD, bad]), encoding="utf-8")
    with pytest.raises(UserError) as refusal:
        read(file)
    assert f"line 2: {cause}" in str(refusal.value) and f"line 5: {cause}" in str(refusal.value)


def test_a_file_as_windows_saves_it_reads_the_same(file):
    clean = read(file)
    file.write_bytes(f"{GOOD}\r\n{GOOD} \r\n\r\n".encode("utf-8-sig"))
    assert read(file) == clean and clean[0].trained == [1, 3]
    file.write_bytes(f"{GOOD}\n{GOOD}".encode("utf-16"))
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read(file)


def test_an_existing_model_is_not_replaced(file):
    (out := file.with_name("mine.gguf")).write_bytes(b"weeks of work")
    done = command("finetune", file, "--out", out)
    assert done.returncode == 1 and "--overwrite" in done.stdout and out.read_bytes() == b"weeks of work"


def test_a_missing_extra_gets_one_sentence(file, offline):
    (offline / "sitecustomize.py").write_text("import sys; sys.modules['peft'] = None", encoding="utf-8")
    done = command("finetune", file, "--out", file.with_name("mine.gguf"))
    assert done.returncode == 1 and done.stdout.count("\n") == 1 and 'pip install ".[train]"' in done.stdout


def test_an_unsupported_base_gets_one_sentence(file, offline):
    pytest.importorskip("peft", reason='this needs pip install ".[train]"')
    file.with_name("config.json").write_text('{"model_type": "gpt2"}', encoding="utf-8")
    done = command("finetune", file, "--out", file.with_name("mine.gguf"), "--base", file.parent)
    assert done.returncode == 1 and done.stdout.count("\n") == 1 and "not supported as a base" in done.stdout


def test_runs_that_passed_become_a_file_and_a_failed_call_is_not_trained(tmp_path):
    good = [asks_for("get_weather", city="Olso"), asks_for("get_weather", city="Oslo"), "It is 3°C."]
    task = Task("oslo", "How cold is Oslo?", answer=["3"])
    results = evaluate([task] * 3, scripted([*good, "It is 30°C.", *good[1:]]), "scripted")
    runs, tools, file = results[results.passed].run, standard_tools(tmp_path), tmp_path / "new.jsonl"
    assert save_conversations(runs, tools, file) == 2
    assert [each.trained for each in read(file)] == [[3, 5], [1, 3]]
    with pytest.raises(UserError, match="overwrite=True"):
        save_conversations(runs[:1], tools, file)
    assert len(read(file)) == 2


def test_the_shipped_demonstrations_are_apart_from_every_test_set():
    def pieces(text):
        return {text.casefold()[start : start + 4] for start in range(max(1, len(text) - 3))}

    tasks = [*TASKS, *HELD_OUT, *UNSEEN, *HARDER, *GENERAL, *FINAL, *FINAL_HARDER]
    shipped = read(SHIPPED)
    asked = {one.messages[0]["content"]: pieces(one.messages[0]["content"]) for one in shipped}
    assert len(asked) > 3000
    for task in tasks:
        tested = pieces(task.question)
        assert not [text for text, own in asked.items() if len(own & tested) > 0.85 * min(len(own), len(tested))]
    folded = [text.casefold() for text in asked]
    assert not [task.id for task in tasks if difflib.get_close_matches(task.question.casefold(), folded, cutoff=0.9)]
    from_memory = "\n".join(one.messages[1]["content"] for one in shipped if len(one.messages) == 2)
    assert not [task.id for task in tasks if task.kind == "no-tool" and mentions(from_memory, task.answer[0])]


def test_lesson_20s_report_is_of_the_shipped_demonstrations():
    report = json.loads(SHIPPED.with_name("finetune_report.json").read_bytes())
    assert report["data_sha256"] == hashlib.sha256(SHIPPED.read_bytes()).hexdigest()
