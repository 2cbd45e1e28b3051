"""The exercises of lesson 06."""

import copy
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr
from agentlab.testing.offline import malformed


def judge_fingerprint(fingerprint: Any) -> None:
    def of(name: str, arguments: str) -> object:
        causes: dict[type[Exception], str] = {ValueError: tr("A model can repeat a broken call too. Keep its text.")}
        got = attempt(
            tr("the arguments are {arguments}", arguments=arguments), fingerprint, name, arguments, causes=causes
        )
        causes = {TypeError: tr("A dict or a list cannot. A string can.")}
        attempt(tr("{got} goes in a set", got=brief(got)), hash, got, causes=causes)
        expect(got is not None, tr("Return the fingerprint. You returned None."))
        return got

    for difference, one, other, equal in [
        (tr("spacing"), '{"a": 1}', '{ "a":1 }', True),
        (tr("the order of keys"), '{"a": 1, "b": 2}', '{"b": 2, "a": 1}', True),
        (tr("the order of inner keys"), '{"a": [{"x": 1, "y": 2}]}', '{"a": [{"y": 2, "x": 1}]}', True),
        (tr("nothing"), '{"a": ', '{"a": ', True),
        (tr("a value"), '{"a": 1}', '{"a": 2}', False),
        (tr("a space inside a value"), '{"a": "b c"}', '{"a": "bc"}', False),
        (tr("their broken text"), '{"a": ', '{"b": ', False),
    ]:
        right = tr("the same fingerprint") if equal else tr("different fingerprints")
        expect(
            (of("f", one) == of("f", other)) == equal,
            tr(
                "{one} and {other} differ in {difference}: give {right}.",
                one=one,
                other=other,
                difference=difference,
                right=right,
            ),
        )
    expect(of("f", "{}") != of("g", "{}"), tr("Two different tools got the same fingerprint. Include the name."))


def judge_cap(cap: Any) -> None:
    for text in ("short", "0123456789"):
        got = attempt(tr("the text fits"), cap, text, 10)
        expect(
            got == text,
            tr("{text!r} fits in 10 characters, so return it as it is, not {got}.", text=text, got=brief(got)),
        )
    got = attempt(tr("the text is too long"), cap, "START" + "\u00a4" * 777 + "FINAL", 10)
    expect(
        isinstance(got, str) and got.startswith("START"),
        tr("Keep the first limit // 2 characters: {got}.", got=brief(got)),
    )
    expect(got.endswith("FINAL"), tr("Keep the end too. In a log, that is where the error is."))
    expect("\u00a4" not in got, tr("You kept more than limit // 2 characters at one end."))
    expect(
        "777" in got,
        tr("777 characters were cut, and the model should be told so. You returned {got}.", got=brief(got)),
    )


def judge_close(close_history: Any) -> None:
    def asks(*ids: str) -> dict[str, Any]:
        calls = [{"id": id, "type": "function", "function": {"name": "f", "arguments": "{}"}} for id in ids]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    question, result = {"role": "user", "content": "Go."}, {"role": "tool", "tool_call_id": "a", "content": "1"}
    cases: list[tuple[str, list[Any], int]] = [
        (tr("no call has a result"), [question, asks("a", "b")], 2),
        (tr("one call of three has a result"), [question, asks("a", "b", "c"), result], 2),
        (tr("nothing is missing"), [question, asks("a"), result, {"role": "assistant", "content": "Done."}], 0),
        (tr("the model has not replied yet"), [question], 0),
        (tr("the server used the same id in an earlier step"), [question, asks("a"), result, asks("a")], 1),
    ]
    for case, messages, missing in cases:
        given = copy.deepcopy(messages)
        got = attempt(case, close_history, given, causes={KeyError: tr("Not every message has that key.")})
        expect(given == messages, tr("You changed the list that you were given. Build a new one."))
        expect(
            isinstance(got, list) and got[: len(messages)] == messages,
            tr("When {case}, keep every message first.", case=case),
        )
        added = len(got) - len(messages)
        expect(
            added == missing,
            tr(
                "When {case}, count the calls with no result: add {missing}, not {added}.",
                case=case,
                missing=missing,
                added=added,
            ),
        )
        problem = malformed({"messages": got})
        expect(
            not problem, tr("When {case}, a server would refuse your history: {problem}", case=case, problem=problem)
        )


EXERCISES = [
    Exercise(
        "06-fingerprint",
        judge_fingerprint,
        "You compare what a call means, and no longer how it is spelled.",
        [
            "Decode the arguments, and encode them again in one fixed way. Return that in a tuple with the name.",
            "json.dumps(value, sort_keys=True) sorts at every level. If decoding fails, use the text as it is.",
        ],
        """
def fingerprint(name: str, arguments: str) -> object:
    try:
        return name, json.dumps(json.loads(arguments), sort_keys=True)
    except ValueError:
        return name, arguments
""",
    ),
    Exercise(
        "06-cap",
        judge_cap,
        "Without the note, the model would take a part for the whole. The package cuts at 20,000 characters.",
        ["text[:half] is the beginning, and text[-half:] is the end.", "The number cut is len(text) - limit."],
        r"""
def cap(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - limit} characters were cut here]\n{text[-half:]}"
""",
    ),
    Exercise(
        "06-close",
        judge_close,
        "Put this in an `except KeyboardInterrupt`, and an interrupted run can always go on.",
        [
            "Walk through the messages, and keep a list of the ids that are waiting for a result.",
            "A reply with calls starts a new list, and a tool message takes its id off it. Answer what is left.",
        ],
        """
def close_history(messages: list[dict]) -> list[dict]:
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    note = "Interrupted. This call may or may not have run."
    return messages + [{"role": "tool", "tool_call_id": id, "content": note} for id in waiting]
""",
    ),
]
