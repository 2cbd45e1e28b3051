"""The exercises of lesson 08."""

import copy
from collections.abc import Iterator
from typing import Any

from agentlab import Agent, tool
from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr
from agentlab.testing.scripts import Script, asks_for


def judge_join(join: Any) -> None:
    def part(arguments: str, name: str | None = None, **labels: Any) -> dict[str, Any]:
        return labels | {"function": {"arguments": arguments} | ({} if name is None else {"name": name})}

    right = [
        {"id": id, "type": "function", "function": {"name": "f", "arguments": f'{{"n": {n}}}'}}
        for n, id in enumerate("ab")
    ]
    first, second = part('{"n": ', "f", id="a"), part('{"n": 1}', "f", id="b")
    for case, parts in [
        (tr("every index is 0"), [each | {"index": 0} for each in (first, part("0}"), second)]),
        (tr("there is no index"), [first, part("0}"), second]),
        (tr("a later piece has an empty id and name"), [first, part("0}", "", id=""), second]),
        (tr("a later piece repeats the id and the name"), [first, part("0}", "f", id="a"), second]),
    ]:
        got = attempt(case, join, copy.deepcopy(parts), causes={KeyError: tr("A piece may lack that key. Use .get.")})
        expect(isinstance(got, list), tr("Return a list of calls, not {got}.", got=brief(got)))
        expect(
            len(got) == 2, tr("When {case}, there are two calls, but you returned {count}.", case=case, count=len(got))
        )
        for call, wanted in zip(got, right, strict=True):
            kept = {key: call.get(key) for key in wanted} if isinstance(call, dict) else call
            expect(
                kept == wanted,
                tr("When {case}, expected {wanted}, not {got}.", case=case, wanted=wanted, got=brief(call)),
            )


def judge_hold_back(until_call: Any) -> None:
    def shown_over_time(pieces: list[str]) -> list[str]:
        """What is on screen each time that another piece is asked for, and at the end."""
        shown: list[str] = []
        screens = []

        def arriving() -> Iterator[str]:
            for piece in pieces:
                yield piece
                screens.append("".join(shown))

        for text in until_call(arriving()):
            shown.append(text)
        return [*screens, "".join(shown)]

    expect(callable(until_call), tr("Pass the function itself to check, without calling it."))
    for case, pieces, right in [
        (tr("there is no call"), ["It is ", "cold."], "It is cold."),
        (tr("the tag is inside a piece"), ["Wait. <tool_call>{", "}"], "Wait. "),
        (tr("the tag is split"), ["Wait. <to", "ol_", "call>{}"], "Wait. "),
        (tr("it only looked like the tag"), ["Use <to", "p> here."], "Use <top> here."),
        (tr("a < comes just before the tag"), ["1 <<tool", "_call>"], "1 <"),
        (tr("the text ends with what could have become the tag"), ["a <to"], "a <to"),
    ]:
        got = attempt(case, shown_over_time, pieces)[-1]
        expect(
            got == right,
            tr(
                "When {case}, as in {pieces}, the user should see {right!r}, not {got}.",
                case=case,
                pieces=pieces,
                right=right,
                got=brief(got),
            ),
        )
    early = attempt(tr("text arrives"), shown_over_time, ["If 1 < 2 <to", "day"])[0]
    expect(
        early == "If 1 < 2 ",
        tr("After 'If 1 < 2 <to', all but '<to' can be shown at once. You showed {early!r}.", early=early),
    )


def judge_strikes(three_strikes: Any) -> None:
    @tool
    def work(number: int, fails: bool) -> None:
        if fails:
            raise ValueError(number)

    hook = attempt(tr("three_strikes is called"), three_strikes)
    expect(callable(hook), tr("Return a function that takes an event, not {got}.", got=brief(hook)))
    for case, outcomes, calls in [  # x is a call that fails
        (tr("two calls fail"), "xx", None),
        (tr("the next run begins with a failure"), "x.", None),
        (tr("a success comes between the failures"), "xx.xx.", None),
        (tr("three calls in a row fail"), ".xxx.", 4),
    ]:
        lines = [asks_for("work", number=number, fails=mark == "x") for number, mark in enumerate(outcomes)]
        run = Agent([work], Script([*lines, "Done."]).client, "scripted", hooks=[hook]).run("Go.")
        crashes = [event.text for event in run.events if event.kind == "error"]
        expect(not crashes, tr("When {case}, {crashes}", case=case, crashes="".join(crashes)))
        stopped = len(run.calls) if run.stop_reason == "hook" else None
        if calls:
            expect(stopped == calls, tr("When {case}, stop at the third.", case=case))
        else:
            expect(stopped is None, tr("When {case}, the run must go on.", case=case))


EXERCISES = [
    Exercise(
        "08-join",
        judge_join,
        "Other servers get the ids wrong and the indexes right, so the package weighs both.",
        [
            "Keep a list of calls, and ignore the index altogether.",
            "A piece begins a call if it has an id, and that id is not the last call's. Any other adds to the last.",
        ],
        """
def join_by_id(parts: list[dict]) -> list[dict]:
    calls = []
    for part in parts:
        if part.get("id") and (not calls or part["id"] != calls[-1]["id"]):
            function = {"name": part["function"]["name"], "arguments": ""}
            calls.append({"id": part["id"], "type": "function", "function": function})
        calls[-1]["function"]["arguments"] += part["function"].get("arguments") or ""
    return calls
""",
    ),
    Exercise(
        "08-hold-back",
        judge_hold_back,
        "Any filter on a stream needs such a buffer, since a chunk can end anywhere.",
        [
            "Add each piece to a buffer. If the tag is in the buffer, yield what is before it and return.",
            "Otherwise find the longest ending of the buffer that the tag starts with. Keep that, and yield the rest.",
            "When the pieces run out, what you were holding was not the tag after all.",
        ],
        """
def until_call(pieces: Iterable[str]) -> Iterable[str]:
    tag, held = "<tool_call>", ""
    for piece in pieces:
        held += piece
        if tag in held:
            yield held[: held.index(tag)]
            return
        safe = next(at for at in range(len(held) + 1) if tag.startswith(held[at:]))
        yield held[:safe]
        held = held[safe:]
    yield held
""",
    ),
    Exercise(
        "08-strikes",
        judge_strikes,
        "That is a new guard, and you did not touch the loop.",
        [
            "Keep a count in three_strikes, and change it in an inner function with `nonlocal`.",
            "A question sets the count to zero. So does a result that is not a failure. Other events leave it alone.",
        ],
        """
from agentlab import StopRun


def three_strikes() -> Callable:
    failures = 0

    def hook(event):
        nonlocal failures
        if event.kind in ("question", "result"):
            failures = failures + 1 if event.status == "failed" else 0
            if failures == 3:
                raise StopRun("three calls in a row failed")

    return hook
""",
    ),
]
