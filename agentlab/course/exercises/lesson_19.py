"""The exercises of lesson 19."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentlab import PAUSE, ApprovalRequest
from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr


def judge_lines(read_events: Any) -> None:
    def read(chunks: list[bytes]) -> list[tuple[object, int]]:
        """Each event, with the number of chunks that had been taken when it came."""
        taken: list[bytes] = []

        def arriving() -> Iterator[bytes]:
            for chunk in chunks:
                taken.append(chunk)
                yield chunk

        events = read_events(arriving())
        return [(event, len(taken)) for event in events] if isinstance(events, Iterable) else []

    expect(callable(read_events), tr("Pass the function itself to check, without calling it."))
    one, two, chinese = {"a": 1}, {"a": 2}, '{"a": "好"}\n'.encode()
    cases: list[tuple[str, list[bytes], list[Any]]] = [
        (tr("each chunk is a line"), [b'{"a": 1}\n', b'{"a": 2}\n'], [(one, 1), (two, 2)]),
        (tr("one chunk has two lines"), [b'{"a": 1}\n{"a": 2}\n'], [(one, 1), (two, 1)]),
        (tr("a line comes in three chunks"), [b'{"a', b'": 1', b'}\n{"a"', b": 2}\n"], [(one, 3), (two, 4)]),
        (tr("a chunk ends within a character"), [chinese[:8], chinese[8:]], [({"a": "好"}, 2)]),
        (tr("the stream ends within a line"), [b'{"a": 1}\n{"a'], [(one, 1)]),
    ]
    for case, chunks, wanted in cases:
        causes: dict[type[Exception], str] = {
            UnicodeDecodeError: tr("Keep the bytes as they are until a line is whole, and decode only then."),
            ValueError: tr("Read only whole lines, and keep what follows the last line break for the next chunk."),
        }
        got = attempt(case, read, chunks, causes=causes)
        events = [event for event, _ in wanted]
        expect(
            [event for event, _ in got] == events,
            tr("When {case}, as in {chunks}, yield {events}.", case=case, chunks=chunks, events=events),
        )
        expect(
            got == wanted, tr("Use yield, and give each event before you take the next chunk. The reader is waiting.")
        )


def judge_policy(approver_for: Any) -> None:
    taken = {("Oak", 10): "Sales"}
    approve = attempt(tr("the team is 'Design'"), approver_for, "Design", lambda: dict(taken))
    expect(callable(approve), tr("Return a function that takes a request, not {got}.", got=brief(approve)))
    taken["Elm", 9] = "Design"
    for case, name, arguments, wanted in [
        (tr("Design books for itself"), "book", {"room": "Elm", "hour": 11, "team": "Design"}, True),
        (tr("Design books for Sales"), "book", {"room": "Elm", "hour": 11, "team": "Sales"}, PAUSE),
        (tr("Design cancels what Sales has booked"), "cancel", {"room": "Oak", "hour": 10}, PAUSE),
        (tr("Design cancels what nobody has booked"), "cancel", {"room": "Oak", "hour": 9}, PAUSE),
        (tr("Design cancels what it booked after the approver was made"), "cancel", {"room": "Elm", "hour": 9}, True),
        (
            tr("Design calls a tool that the table lacks"),
            "repaint",
            {"room": "Elm", "hour": 9, "team": "Design"},
            False,
        ),
    ]:
        causes: dict[type[Exception], str] = {
            KeyError: tr("`cancel` has only a room and an hour, and they may be free.")
        }
        got = attempt(case, approve, ApprovalRequest(name, arguments, "confirm"), causes=causes)
        said, right = ("PAUSE" if each is PAUSE else brief(each) for each in (got, wanted))
        expect(got is wanted, tr("When {case}, the answer is {right}, not {said}.", case=case, right=right, said=said))


EXERCISES = [
    Exercise(
        "19-lines",
        judge_lines,
        "Code that takes a chunk for a line works on your own computer, and fails behind the first proxy.",
        [
            "Keep the bytes that are left over in a variable, and put them before the next chunk.",
            r'*whole, rest = (rest + chunk).split(b"\n") parts the whole lines from the rest. json.loads takes bytes.',
        ],
        r"""
def read_events(chunks: Iterable[bytes]) -> Iterator[dict]:
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split(b"\n")
        for line in whole:
            yield json.loads(line)
""",
    ),
    Exercise(
        "19-policy",
        judge_policy,
        "A tool that is added later is denied until someone decides about it. That is the safe way round.",
        [
            "Define a function inside approver_for, and return it. First find whose booking the request is about.",
            "Call taken() inside the inner function, so that it sees the bookings of that moment.",
        ],
        """
def approver_for(team: str, taken: Callable[[], dict]) -> Callable:
    def approve(request):
        if request.name == "book":
            owner = request.arguments["team"]
        elif request.name == "cancel":
            owner = taken().get((request.arguments["room"], request.arguments["hour"]))
        else:
            return False
        return True if owner == team else PAUSE

    return approve
""",
    ),
]
