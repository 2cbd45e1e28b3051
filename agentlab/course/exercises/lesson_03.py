"""The exercises of lesson 03."""

import json
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr
from agentlab.text import Json


def _schema(name: str, description: str = "") -> Json:
    return {"type": "function", "function": {"name": name, "description": description}}


def judge_offered(offered: Any) -> None:
    request = {"model": "m", "messages": [{"role": "system", "content": 'Your "tools": get_weather and calculate.'}]}
    cases: list[tuple[str, Json, list[str]]] = [
        (tr("two tools are sent"), {"tools": [_schema("read_file"), _schema("calculate")]}, ["read_file", "calculate"]),
        (tr("tools is null and only the system prompt names some"), {"tools": None}, []),
        (tr("the request has no tools key"), {}, []),
        (tr("tools is an empty list"), {"tools": []}, []),
    ]
    causes: dict[type[Exception], str] = {
        KeyError: tr('The "tools" key can be missing, and a tool\'s name is inside its "function".'),
        TypeError: tr('The body is JSON in bytes, and its "tools" can be null, which .get("tools", []) lets through.'),
        AttributeError: tr("The body is JSON in bytes: decode it with json.loads first."),
    }
    for case, tools, right in cases:
        got = attempt(case, offered, json.dumps(request | tools).encode("utf-8"), causes=causes)
        expect(isinstance(got, list), tr("When {case}, return a list, not {got}.", case=case, got=brief(got)))
        expect(
            sorted(got, key=str) == sorted(right),
            tr("When {case}, the names are {right}, but you returned {got}.", case=case, right=right, got=brief(got)),
        )


def judge_register(register_once: Any) -> None:
    functions: dict[str, Any] = {}
    schemas: list[Json] = []
    for name, function in [("smallest", min), ("largest", max)]:
        attempt(tr("a new tool is registered"), register_once, functions, schemas, _schema(name, "old"), function)
        expect(functions.get(name) is function, tr("The function must go into `functions`, under the schema's name."))
        expect(
            _schema(name, "old") in schemas, tr("The schema is not in the caller's list. Change that list in place.")
        )
    expect(len(schemas) == 2 and len(functions) == 2, tr("Registering a second tool must keep the first."))
    attempt(tr("a tool is registered again"), register_once, functions, schemas, _schema("smallest", "old"), min)
    expect(len(schemas) <= 2, tr("The same tool, registered twice, is now in `schemas` twice."))
    attempt(
        tr("an edited tool is registered again"), register_once, functions, schemas, _schema("smallest", "new"), sum
    )
    expect(
        _schema("smallest", "new") in schemas, tr("An edited schema was ignored. The new version must replace the old.")
    )
    expect(len(schemas) <= 2, tr("After an edit, both versions are in `schemas`. Compare names, not whole schemas."))
    expect(
        functions.get("smallest") is sum, tr("An edited function was ignored. The new version must replace the old.")
    )
    expect(_schema("largest", "old") in schemas and "largest" in functions, tr("Replacing one tool removed another."))


def judge_audit(out_of_step: Any) -> None:
    for case, functions, schemas, right in [
        (tr("the registries agree"), ["add", "read"], ["read", "add"], set()),
        (tr("a schema has no function"), ["add"], ["add", "read"], {"read"}),
        (tr("a function has no schema"), ["add", "read"], ["add"], {"read"}),
        (tr("a schema is there twice"), ["add", "read"], ["add", "read", "add"], {"add"}),
        (tr("a name is spelled in two ways"), ["add", "read_file"], ["add", "readfile"], {"read_file", "readfile"}),
    ]:
        got = attempt(case, out_of_step, dict.fromkeys(functions, print), [_schema(name) for name in schemas])
        expect(isinstance(got, set | frozenset | list | tuple), tr("Return a set of names, not {got}.", got=brief(got)))
        expect(
            set(map(str, got)) == right,
            tr(
                "When {case}, the names are {right}, but you returned {got}.",
                case=case,
                right=sorted(right),
                got=brief(list(got)),
            ),
        )


EXERCISES = [
    Exercise(
        "03-offered",
        judge_offered,
        "Next time tool_calls is None, run that first.",
        [
            "json.loads accepts bytes.",
            'There are three ways to send no tools. On the decoded dict, .get("tools") or [] covers them all.',
        ],
        """
def offered(body: bytes) -> list[str]:
    return [tool["function"]["name"] for tool in json.loads(body).get("tools") or []]
""",
    ),
    Exercise(
        "03-register",
        judge_register,
        "That cell is now safe to run twice, and it picks up your edits.",
        [
            "The dict already behaves. For the list, take out any schema of the same name before you add this one.",
            "schemas = [...] makes a new list that the caller never sees. schemas[:] = [...] changes theirs.",
        ],
        """
def register_once(functions: dict, schemas: list, schema: dict, function: Callable) -> None:
    name = schema["function"]["name"]
    functions[name] = function
    schemas[:] = [old for old in schemas if old["function"]["name"] != name] + [schema]
""",
    ),
    Exercise(
        "03-audit",
        judge_audit,
        "Two empty registries agree perfectly, though, so the audit does not replace the check for no tools.",
        [
            "Make a list of the names in the schemas.",
            "For sets, a ^ b holds what is in only one of them. list.count finds what is there twice.",
        ],
        """
def out_of_step(functions: dict, schemas: list) -> set[str]:
    names = [schema["function"]["name"] for schema in schemas]
    return (set(names) ^ set(functions)) | {name for name in names if names.count(name) > 1}
""",
    ),
]
