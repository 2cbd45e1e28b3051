import json
import re

import pytest
from helpers import read_cases, repaired
from hypothesis import given, settings
from hypothesis import strategies as st

from agentlab import tool
from agentlab.events import Usage
from agentlab.recovery import recover
from agentlab.wire.messages import Reply


@tool
def save(text: str, count: int = 0, tags: list[str] | None = None, force: bool = False): ...


def raw(value):
    return value if isinstance(value, str) else json.dumps(value)


def tagged(template, arguments):
    return "".join(template.replace("KEY", key).replace("VALUE", raw(value)) for key, value in arguments.items())


def whole(arguments):
    return json.dumps({"name": "save", "arguments": arguments}, ensure_ascii=False)


def python(arguments):
    return f"save({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


QUOTING = {
    "bare": whole,
    "fenced": lambda a: f"```json\n{whole(a)}\n```",
    "envelope": lambda a: json.dumps({"tool_calls": [{"function": {"name": "save", "arguments": json.dumps(a)}}]}),
    "hermes": lambda a: f"<tool_call>\n{whole(a)}\n</tool_call>",
    "python dict": lambda a: f"<tool_call>{ {'name': 'save', 'arguments': a}!r}</tool_call>",
    "granite": lambda a: f"<|tool_call|>[{whole(a)}]",
    "llama": lambda a: f"<function=save>{json.dumps(a)}</function>",
    "pythonic": lambda a: f"[{python(a)}]",
    "gemma": lambda a: f"```tool_code\nprint({python(a)})\n```",
    "mistral": lambda a: f"[TOOL_CALLS]save[ARGS]{json.dumps(a)}",
    "deepseek": lambda a: f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>save\n```json\n{json.dumps(a)}\n```",
    "kimi": lambda a: f"<|tool_call_begin|>functions.save:0<|tool_call_argument_begin|>{json.dumps(a)}",
    "harmony": lambda a: f"<|channel|>commentary to=functions.save <|constrain|>json<|message|>{json.dumps(a)}<|call|>",
    "react": lambda a: f"Action: save\nAction Input: {json.dumps(a)}",
}
RAW = {
    "qwen": lambda a: "<function=save>\n" + tagged("<parameter=KEY>\nVALUE\n</parameter>\n", a) + "</function>",
    "glm": lambda a: (
        "<tool_call>save" + tagged("<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>", a) + "</tool_call>"
    ),
    "invoke": lambda a: '<invoke name="save">' + tagged('<parameter name="KEY">VALUE</parameter>', a) + "</invoke>",
    "dsml": lambda a: (
        '<｜DSML｜invoke name="save">'
        + tagged('<｜DSML｜parameter name="KEY">VALUE</｜DSML｜parameter>', a)
        + "</｜DSML｜invoke>"
    ),
}
FORMATS = QUOTING | RAW

AWKWARD = [*"{}[]()\"'\\`\n\r\t ,:>中", "```", "</tool_call>", "<tool_call>", "<think>", "</think>", "\nObservation:"]
AWKWARD += ["</parameter> and", "</arg_value> and", "for example", whole({"text": "inner"})]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=6).map("".join)
calls = st.fixed_dictionaries(
    {"text": texts},
    optional={"count": st.integers(), "tags": st.lists(texts, max_size=2), "force": st.booleans()},
)


def recovered(text, cut_off=False):
    return recover(
        Reply({"content": text}, [], "length" if cut_off else "stop", Usage(), "m"), {"save": save}, []
    ).reply.calls


def would_run(text, cut_off=False):
    found = []
    for call in recovered(text, cut_off):
        try:
            found.append(repaired(call.arguments, save, cut_off).arguments)
        except ValueError:
            continue
    return found


@pytest.mark.parametrize("name", FORMATS)
@given(calls)
def test_any_call_comes_back_equal(name, arguments):
    assert would_run(FORMATS[name](arguments)) == [arguments]


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=20)
@given(calls, st.booleans())
def test_no_prefix_runs_with_other_arguments(name, arguments, server_says_so):
    text = FORMATS[name](arguments)
    for end in range(len(text)):
        assert would_run(text[:end], server_says_so) in ([], [arguments]), text[:end]


PIECES = sorted(
    {piece for case in read_cases("text_calls.jsonl") for piece in re.findall(r"<[^<>]*>|\w+|.", case["text"])}
)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from([*PIECES, *AWKWARD * 10, *["save"] * 30]) | st.text(st.characters(), max_size=2)))
def test_no_text_raises(pieces):
    text = "".join(pieces)
    assert all(call.name == "save" for call in recovered(text))
    try:
        repaired(text, save, False)
    except ValueError as error:
        assert str(error)
