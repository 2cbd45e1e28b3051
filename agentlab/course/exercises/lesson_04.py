"""The exercises of lesson 04."""

from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr

Case = tuple[str, str, Any]  # what completes "When ...", the text, and the right result


def _judge(reader: Any, cases: list[Case], causes: dict[type[Exception], str]) -> None:
    for case, text, right in cases:
        got = attempt(case, reader, text, causes=causes)
        expect(
            got == right,
            tr(
                "When {case}, as in {text!r}, return {right!r}, not {got}.",
                case=case,
                text=text,
                right=right,
                got=brief(got),
            ),
        )


def _call(name: str, **arguments: Any) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def judge_pythonic(python_call: Any) -> None:
    cases: list[Case] = [
        (tr("the call is plain"), 'get_weather(city="Paris")', _call("get_weather", city="Paris")),
        (tr("it has no arguments"), "get_time()", _call("get_time")),
        (tr("a string holds , and )"), "f(a='(1, 2)', b=[3, {'c': None}])", _call("f", a="(1, 2)", b=[3, {"c": None}])),
        (tr("it is cut off"), 'write_file(path="a.txt", content="Dear', None),
        (tr("an argument is code"), 'f(a=len("abc"))', None),
        (tr("an argument is code that needs no name"), 'f(a="abc".upper())', None),
        (tr("an argument is a sum"), "f(a=9 ** 9)", None),
        (tr("an argument has no name"), 'get_weather("Paris")', None),
        (tr("its arguments are unpacked from a dict"), 'f(**{"a": 1})', None),
        (tr("it is not a call"), "42", None),
        (tr("it is prose"), "I would call get_time() now", None),
    ]
    causes: dict[type[Exception], str] = {
        SyntaxError: tr("ast.parse raises that for anything that is not Python. Catch it."),
        ValueError: tr("ast.literal_eval raises that for anything that is not a literal. Catch it."),
        AttributeError: tr("Check that the expression is an ast.Call before you look inside it."),
    }
    _judge(python_call, cases, causes)


def judge_glm(glm_call: Any) -> None:
    path = "<tool_call>write_file\n<arg_key>path</arg_key>\n<arg_value>a.py</arg_value>\n"
    content = path + "<arg_key>content</arg_key><arg_value>{}</arg_value></tool_call>"
    cases: list[Case] = [
        (tr("there is one argument"), f"{path}</tool_call>", _call("write_file", path="a.py")),
        (tr("there are none"), "<tool_call>get_time</tool_call>", _call("get_time")),
        *(
            (case, content.format(value), _call("write_file", path="a.py", content=value))
            for case, value in [
                (tr("there are two"), "pass"),
                (tr("a value has several lines"), "a\nb"),
                (tr("a value holds a <"), "1 < 2"),
                (tr("a value begins with spaces"), "    pass"),
            ]
        ),
        (tr("it is cut off in a value"), f"{path}<arg_key>content</arg_key><arg_value>de", None),
        (tr("it is cut off between two arguments"), path, None),
        (tr("prose follows it"), f"{path}</tool_call> is an example.", None),
    ]
    _judge(glm_call, cases, {TypeError: tr("A pattern that does not match gives None.")})


def judge_broken(is_broken: Any) -> None:
    whole = '<tool_call>{"name": "get_time", "arguments": {}}</tool_call>'
    cases: list[Case] = [
        (tr("the call is whole"), whole, False),
        (tr("the call is cut off"), whole[:30], True),
        (tr("there is no call"), "It is noon.", False),
        (tr("the tag is in inline code"), "Granite writes `<tool_call>` first.", False),
        (tr("the tag is in reasoning"), f"<think>{whole[:30]}... no.</think>It is noon.", False),
        (tr("only the second call is cut off"), whole + whole[:30], True),
        (tr("a whole call has the tag in a string"), whole.replace("{}", '{"zone": "<tool_call>"}'), False),
        (tr("the reply begins with a brace but has no tag"), "{1, 2} is a set.", False),
        (tr("such a brace comes before a cut call"), f"{{1, 2}} is a set. {whole[:30]}", True),
    ]
    _judge(is_broken, cases, {ValueError: tr("That is how raw_decode tells you that the call is broken. Catch it.")})


EXERCISES = [
    Exercise(
        "04-pythonic",
        judge_pythonic,
        "You read a model's code without running any of it.",
        [
            'ast.parse(text, mode="eval").body is the expression. For a call it is an ast.Call.',
            "An ast.Call has .func, .args and .keywords. Each keyword has .arg and .value, and ast.literal_eval "
            "turns that value into a Python one, or raises ValueError.",
        ],
        """
import ast


def python_call(text: str) -> dict | None:
    try:
        call = ast.parse(text.strip(), mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not all(keyword.arg for keyword in call.keywords):
            return None
        arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError):
        return None
    return {"name": ast.unparse(call.func), "arguments": arguments}
""",
    ),
    Exercise(
        "04-glm",
        judge_glm,
        "Nothing is escaped in this format, so a value could even hold </arg_value>. The package copes with that.",
        [
            "Match the whole text first, from <tool_call> and the name to </tool_call>. Then look for the pairs.",
            "re.findall with two groups gives pairs, ready for dict(). Use (.*?) with re.DOTALL for a value.",
        ],
        r"""
def glm_call(text: str) -> dict | None:
    call = re.fullmatch(r"<tool_call>\s*(\w+)(.*)</tool_call>", text.strip(), re.DOTALL)
    if not call:
        return None
    pairs = re.findall(r"<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>", call[2], re.DOTALL)
    return {"name": call[1], "arguments": dict(pairs)}
""",
    ),
    Exercise(
        "04-broken",
        judge_broken,
        "Ask only once, though. A model that breaks a call twice will probably do it a third time.",
        [
            "It is the same walk as find_calls, with another thing to return.",
            "Where find_calls gives up, you have your answer, if the mark was a <tool_call> tag. If not, move on.",
        ],
        """
def is_broken(text: str) -> bool:
    at = 0
    while mark := MARK.search(text, at):
        at = mark.end()
        if mark.lastgroup == "call":
            try:
                _, at = DECODER.raw_decode(text, at)
            except json.JSONDecodeError:
                if "<tool_call>" in mark[0]:
                    return True
                at += 1  # past a brace that begins no JSON
    return False
""",
    ),
]
