"""Calls written as text. Every case here is model-written."""

import json
import re

import pytest
from helpers import ROOT, completion, notes, ran_for, read_cases, replaying, results, run_script, wire_call

from agentlab import Agent, tool
from agentlab.recovery.scan import MAX_MARKS

PARIS = '{"name": "get_weather", "arguments": {"city": "Paris"}}'
TAGGED = f"<tool_call>\n{PARIS}\n</tool_call>"
BROKEN = '<tool_call>{"name": "get_weather", "arguments": {"city": "Pa'
RAN = [{"name": "get_weather", "arguments": {"city": "Paris"}}]
# Beside replies that are cut off, these run nothing but are corrected: a marker says that a call was meant.
UNKNOWN_BUT_MARKED = re.compile(r"<\|?tool_call|\[TOOL_CALLS\]|<function=|Action:")
# These calls are meant, but stand beside prose, so the model is asked first.
BESIDE_PROSE = (ROOT / "tests/data/beside_prose.txt").read_text(encoding="utf-8").split()


@tool
def get_weather(city: str) -> str:
    return f"sunny in {city}"


@pytest.mark.parametrize("case", read_cases("text_calls.jsonl"), ids=lambda case: case["id"])
def test_cases(case):
    ran, run = ran_for(completion(case["text"]))
    if [event.status for event in notes(run, "recovery")] == ["asked", "shown"]:
        assert not ran and run.answer == case["text"]
        assert case["id"] in BESIDE_PROSE if case["expect"] else case["family"].startswith("neg_")
    else:
        assert json.dumps(ran, sort_keys=True) == json.dumps(case["expect"], sort_keys=True)
        assert case["id"] not in BESIDE_PROSE
        unknown = case["family"] == "neg_unknown_tool" and UNKNOWN_BUT_MARKED.search(case["text"])
        assert run.steps == (2 if case["expect"] or unknown or case["family"] == "neg_truncated" else 1)


@pytest.mark.parametrize(
    "text",
    [
        f"<function_call>{PARIS}</function_call>",
        f"<tools>\n{PARIS}\n</tools>",
        f"<tool_call>\n```json\n{PARIS}\n```\n</tool_call>",
        f"```xml\n{TAGGED}\n```",
        f"functools[{PARIS}]",
        f"<tool_call>{PARIS}",
        '<tool_call>get_weather{"city": "Paris"}</tool_call>',
        '<tool_call>get_weather(city="Paris")</tool_call>',
        '<tool_call>{"name": "get_weather", "city": "Paris"}</tool_call>',
        '<tool_call><name>get_weather</name><arguments>{"city": "Paris"}</arguments></tool_call>',
        '<|tool_call>call:get_weather{city:<|"|>Paris<|"|>}<tool_call|>',
        '```tool_code\nprint(default_api.get_weather(city="Paris"))\n```',
        'get_weather{"city": "Paris"}',
        "get_weather(city='Paris')",
        "{'tool': 'get_weather', 'args': {'city': 'Paris',}}",
        '{"action": "get_weather", "action_input": {"city": "Paris"}}',
        f"```json\n{PARIS}\n```\n{TAGGED}",
        f"{TAGGED}\n<tool_response>rain</tool_response>\n{TAGGED.replace('Paris', 'Oslo')}",
        "<function=get_weather>\r\n<parameter=city>\r\nParis\r\n</parameter>\r\n</function>",
    ],
)
def test_variations_run(text):
    assert ran_for(completion(text))[0] == RAN


@pytest.mark.parametrize(
    "text",
    [
        f"> {PARIS}",
        f"> The log says\n{PARIS}",
        f"For instance, a model writes {TAGGED}",
        f"The request would be:\n\n{PARIS}",
        f"Two examples:\n```json\n{PARIS}\n```\nand\n```json\n{PARIS}\n```",
        f"```json\n{PARIS}\n```\nThat is only an example.",
        f"下面是一个示例：\n```\n{TAGGED}\n```",
        f"```markdown\n```json\n{{}}\n```\n```json\n{PARIS}\n```\n```",
        f"```js\nsend(\n{PARIS}\n)\n```",
        f"```\npayload = [\n{PARIS}\n]\n```",
        '```python\nget_weather(city="Paris")\n```',
        f"Earlier I sent this:\n{PARIS}",
        f"The file holds {PARIS} and nothing else.",
        f'It printed "{TAGGED}".',
        f"<pre>\n{PARIS}\n</pre>",
        f"[THINK]{TAGGED}[/THINK]No need.",
        f'{{"history": [\n{PARIS}\n]}}',
        f'{{"history": [...,\n{PARIS}\n]}}',
        '{"name": "get_weather", "arguments": {"city": "Paris"}, "result": "sunny"}',
        '{"name": "get_weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}',
        'get_weather: {"city": "Paris"}',
        "<tool>get_time</tool>",
        f"Once you approve, I'll run:\n{TAGGED}",
        f"With your permission I will send:\n{PARIS}",
        f"Option 1:\n{TAGGED}\nOption 2:\n{TAGGED}",
        f"{PARIS}\nor\n{PARIS}\nWhich one do you prefer?",
        f"{TAGGED}\nWait, no, wrong city.\n{TAGGED.replace('Paris', 'Oslo')}",
        f"Here is the JSON you asked for:\n{PARIS}",
        f"The contents of notes.txt:\n{TAGGED}",
        f"I checked it using {TAGGED}",
        "Use <function=get_time> to ask for the time.",
    ],
)
def test_what_is_only_shown_stays_the_answer(text):
    ran, run = ran_for(completion(text))
    assert (ran, run.answer, len(run.messages)) == ([], text, 2)
    assert run.stop_reason == ("unconfirmed_call" if run.steps == 2 else "answered")


@pytest.mark.parametrize(
    "text",
    [
        BROKEN,
        "<tool_call>",
        '<tool_call>{"city": "Paris"}</tool_call>',
        '<tool_call>{"name": "search_web", "arguments": {}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "a", "path": "b"}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "C:\\new\\dir"}}</tool_call>',
        f'<tool_call>{{"name": "write_file", "arguments": {{"path": "a", "content": "say "\n{TAGGED}',
        '<tool_call>{"name": "get_time", "arguments": ' + "[" * 100 + "]" * 100 + "}",
        "[read_file(path=__import__('os').getcwd())]",
        '[write_file("a", "b")]',
        f'[{PARIS}, {{"name": "read_file", "arguments": {{"pa',
        '<invoke name="write_file"><parameter name="path">a</parameter><parameter name="content">'
        "x</parameter></invoke> y</parameter></invoke>",
    ],
)
def test_a_broken_attempt_runs_nothing_and_is_corrected(text):
    ran, run = ran_for(completion(text))
    assert not ran and run.steps == 2 and notes(run, "recovery")[0].status in ("corrected", "asked")


def test_tags_that_just_stop_run_only_if_nothing_more_could_have_come():
    text = "<tool_call>read_file<arg_key>path</arg_key><arg_value>a</arg_value>"
    assert ran_for(completion(text))[0] and not ran_for(completion(text, finish="length"))[0]
    assert not ran_for(completion(text.replace("read_file", "get_weather").replace("path", "city")))[0]


def test_there_is_one_correction_at_a_time():
    run = run_script([get_weather], BROKEN, TAGGED, BROKEN, BROKEN, "never sent")
    assert (run.stop_reason, run.answer, run.steps) == ("broken_call", None, 4)
    assert [event.status for event in run.events if event.kind == "recovery"] == ["corrected", "recovered", "corrected"]


def test_a_whole_call_runs_and_a_broken_one_after_it_is_corrected():
    run = run_script([get_weather], TAGGED + BROKEN, "ok")
    assert [message["role"] for message in run.messages] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
        "assistant",
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_a_recovered_call_enters_the_history_as_a_proper_one(stream):
    run = run_script([get_weather], TAGGED, "ok", stream=stream)
    call = wire_call("get_weather", '{"city": "Paris"}', "c00002000")
    assert run.messages[1] == {"role": "assistant", "content": None, "tool_calls": [call]}
    assert "recovered    1 call written as text" in repr(run) and results(run) == ["sunny in Paris"]


def test_a_recovered_call_meets_validation_and_permissions():
    guarded = tool(permission="confirm")(get_weather)
    invalid, denied = results(run_script([guarded], TAGGED.replace('"Paris"', "[]"), TAGGED, "ok"))
    assert "invalid arguments" in invalid and denied.startswith("Denied")


def test_text_is_left_alone_beside_native_calls_or_when_recovery_is_off():
    both = completion(TAGGED, [wire_call("get_weather", '{"city": "Oslo"}')])
    assert results(Agent([get_weather], replaying(both, completion("ok")), "m").run("?")) == ["sunny in Oslo"]
    assert run_script([get_weather], TAGGED, recover=False).answer == TAGGED


@pytest.mark.parametrize("text", [TAGGED + " " * 2_000_000, "`a` " * MAX_MARKS + TAGGED], ids=["long", "busy"])
def test_past_a_limit_the_reply_is_not_searched_and_the_trace_says_so(text):
    run = run_script([get_weather], text)
    assert run.answer == text and "not searched for calls" in repr(run)
