"""The exercises of lesson 05."""

import json
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr


def judge_integer(as_integer: Any) -> None:
    for value, right in [(3, 3), ("3", 3), (3.0, 3), ("-12", -12), (0, 0), ("9007199254740993", 9007199254740993)]:
        got = attempt(tr("the value is {value!r}", value=value), as_integer, value)
        wrong = tr("{value!r} is the int {right}, but you returned {got}.", value=value, right=right, got=brief(got))
        lost = tr(" A float has too few digits for it.") if isinstance(got, int) and abs(got - right) == 1 else ""
        expect(type(got) is int and got == right, wrong + lost)

    def refusal(value: object) -> object:
        try:
            return as_integer(value)
        except ValueError as error:
            return error

    for bad, reason in [
        (2.5, tr("that loses its fraction")),
        ("2.5", tr("that loses its fraction")),
        (True, tr("a yes is not a number")),
        ("three", tr("it has no digits")),
        ("3 or 4", tr("that is a guess")),
        ("1_000", tr("that is not just digits")),
        (float("inf"), tr("no integer is infinite")),
        (None, tr("that invents a value")),
        ([3], tr("a list is not a number")),
    ]:
        got = attempt(
            tr("the value is {value!r}", value=bad), refusal, bad, causes={Exception: tr("Raise ValueError for it.")}
        )
        expect(
            isinstance(got, ValueError),
            tr(
                "You turned {bad!r} into {got}, but {reason}. Raise ValueError.", bad=bad, got=brief(got), reason=reason
            ),
        )


def judge_unwrap(unwrap: Any) -> None:
    city, own, text = {"city": "Oslo"}, {"arguments": {"verbose": True}}, {"content": '{"a": 1}'}
    cases: list[tuple[str, Any, dict[str, Any]]] = [
        (tr("the call is valid"), city, city),
        (tr("it is encoded twice"), json.dumps(city), city),
        (tr("it is wrapped"), {"arguments": city}, city),
        (tr("what is wrapped is encoded again"), {"arguments": json.dumps(city)}, city),
        (tr("the wrapper itself is encoded twice"), json.dumps({"arguments": city}), city),
        (tr("the tool has a parameter called arguments"), own, own),
        (tr("a valid value is a string of JSON"), text, text),
    ]
    for case, sent, right in cases:
        got = attempt(case, unwrap, json.dumps(sent), list(right))
        expect(
            got == right,
            tr(
                "When {case}, as in {sent}, return {right}, not {got}.",
                case=case,
                sent=json.dumps(sent),
                right=right,
                got=brief(got),
            ),
        )
    both = {"arguments": city, "unit": "celsius"}
    got = attempt(tr("another key stands beside arguments"), unwrap, json.dumps(both), ["city", "unit"])
    expect(
        got == both,
        tr(
            "In {sent}, arguments is not the only key, so leave it as it is. You returned {got}.",
            sent=both,
            got=brief(got),
        ),
    )


def judge_choice(one_of: Any) -> None:
    units, sizes = ["celsius", "fahrenheit"], ["mb", "MB"]
    for case, value, allowed, right in [
        (tr("the value is allowed"), "celsius", units, "celsius"),
        (tr("only its case differs"), "Fahrenheit", units, "fahrenheit"),
        (tr("it has spaces around it"), " celsius ", units, "celsius"),
        (tr("the allowed spelling has capitals"), "usd", ["EUR", "USD"], "USD"),
        (tr("it is something else"), "kelvin", units, None),
        (tr("it is only the start of one"), "c", units, None),
        (tr("it is valid, though another differs only in case"), "MB", sizes, "MB"),
        (tr("it could be either of two"), "Mb", sizes, None),
    ]:
        got = attempt(case, one_of, value, allowed)
        expect(
            got == right,
            tr(
                "When {case}, as with {value!r} and {allowed}, return {right!r}, not {got}.",
                case=case,
                value=value,
                allowed=allowed,
                right=right,
                got=brief(got),
            ),
        )


EXERCISES = [
    Exercise(
        "05-integer",
        judge_integer,
        "int(value) alone would have booked a table for 2 when asked for 2.5, and for 1 when told True.",
        [
            "Take one type at a time. type(value) is int is false for True, where isinstance is not.",
            'A float has .is_integer(). A string has .removeprefix("-") and .isdecimal(), so it needs no float at all.',
        ],
        """
def as_integer(value: object) -> int:
    digits = type(value) is str and value.removeprefix("-").isdecimal()
    if digits or type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise ValueError(f"{value!r} is not an integer")
""",
    ),
    Exercise(
        "05-unwrap",
        judge_unwrap,
        "The schema told you when to stop unwrapping.",
        [
            "There are two kinds of layer, in either order: a string, and a dict whose only key is arguments.",
            "Loop, taking off one layer each time. The dict is a layer only if arguments is not in `parameters`.",
        ],
        """
def unwrap(raw: str, parameters: list[str]) -> dict:
    value = json.loads(raw)
    while True:
        if isinstance(value, str):
            value = json.loads(value)
        elif list(value) == ["arguments"] and "arguments" not in parameters:
            value = value["arguments"]
        else:
            return value
""",
    ),
    Exercise(
        "05-choice",
        judge_choice,
        "Valid first, then exactly one match, or else nothing. Every safe repair has that shape.",
        [
            "A value that is already allowed needs no repair.",
            "Collect every item that matches when case is ignored, and count them.",
        ],
        """
def one_of(value: str, allowed: list[str]) -> str | None:
    if value in allowed:
        return value
    found = [item for item in allowed if item.lower() == value.strip().lower()]
    return found[0] if len(found) == 1 else None
""",
    ),
]
