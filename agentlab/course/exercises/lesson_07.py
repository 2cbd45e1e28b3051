"""The exercises of lesson 07."""

from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr


def judge_wrapper(guarded: Any) -> None:
    ran: list[str] = []
    asked: list[object] = []

    def erase(path: str) -> str:
        ran.append(path)
        if path == "missing":
            raise FileNotFoundError(path)
        return "erased"

    def outcome(approve: Any, path: str = "a", by_position: bool = False) -> object:
        ran.clear()
        wrapped = attempt(tr("guarded is called"), guarded, erase, approve)
        expect(callable(wrapped), tr("Return a function, not {got}.", got=brief(wrapped)))
        try:
            return wrapped(path) if by_position else wrapped(path=path)
        except Exception as error:
            return error

    def yes(*question: object) -> bool:
        asked.append(question)
        return True

    got = outcome(yes)
    expect(
        got == "erased" and ran == ["a"],
        tr("After a yes, call it once and return its result. Got {got}.", got=brief(got)),
    )
    expect(
        asked == [("erase", {"path": "a"})],
        tr("Ask once, with the name and a dict. You asked {asked}.", asked=brief(asked)),
    )
    got = outcome(yes, by_position=True)
    by_name = got == "erased" and asked[-1:] == asked[:1] and len(asked) == 2
    expect(
        by_name,
        tr('The lesson calls its tools by position too, as in erase("a"). Ask by name. Got {got}.', got=brief(got)),
    )
    refusals = {
        tr("approve returns False"): lambda *_: False,
        tr('approve returns "no"'): lambda *_: "no",
        tr("approve crashes"): lambda *_: 1 / 0,
    }
    for case, approve in refusals.items():
        got = outcome(approve)
        expect(not ran, tr("When {case}, the function ran. Only True is a yes.", case=case))
        expect(
            isinstance(got, PermissionError),
            tr("When {case}, raise PermissionError. Got {got}.", case=case, got=brief(got)),
        )
    got = outcome(yes, "missing")
    expect(
        isinstance(got, FileNotFoundError), tr("The function's own error must come through. Got {got}.", got=brief(got))
    )


def judge_drafts(only_drafts: Any) -> None:
    for path, right, reason in [
        ("drafts/a.txt", True, tr("is inside drafts")),
        ("./drafts/2026/a.txt", True, tr("is inside drafts")),
        ("drafts/wait..what.txt", True, tr("is inside drafts: those dots are part of a name")),
        ("notes.txt", False, tr("is outside drafts")),
        ("drafts/../notes.txt", False, tr("climbs out of drafts again")),
        ("drafts/x/../../notes.txt", False, tr("climbs out of drafts again")),
        ("drafts-final/a.txt", False, tr("is in another folder, whose name only begins the same")),
        ("/drafts/a.txt", False, tr("starts at the root of the disk")),
        ("../drafts/a.txt", False, tr("is in some other folder called drafts")),
    ]:
        got = attempt(tr("the path is {path!r}", path=path), only_drafts, "write_file", {"path": path, "content": ""})
        expect(
            got is right,
            tr(
                "{path!r} {reason}, so return {right}, not {got}.",
                path=path,
                reason=reason,
                right=right,
                got=brief(got),
            ),
        )
    for name, arguments in [("read_file", {"path": "drafts/a.txt"}), ("query_database", {"sql": "SELECT 1"})]:
        got = attempt(
            tr("the tool is {name}", name=name),
            only_drafts,
            name,
            arguments,
            causes={KeyError: tr("Check the name first.")},
        )
        expect(
            got is False,
            tr("The rule is about write_file only. For {name} return False, not {got}.", name=name, got=brief(got)),
        )


def judge_narrow(narrow_approver: Any) -> None:
    answers: list[str | None] = []
    questions: list[tuple[str, list[str]]] = []

    def ask(question: str, choices: list[str]) -> str | None:
        questions.append((str(question), list(choices)))
        return answers.pop() if answers else "Deny"

    one, other = (attempt(tr("narrow_approver is called"), narrow_approver, ask) for _ in range(2))
    expect(callable(one), tr("Return a function, not {got}.", got=brief(one)))
    notes, salaries = {"path": "notes.txt", "lines": [1, 2]}, {"path": "salaries.txt", "lines": [1, 2]}
    steps: list[tuple[str, Any, str, dict[str, Any], str | None, bool]] = [
        (tr("the person chooses Allow"), one, "read_file", notes, "Allow", True),
        (tr("they allowed it only once, and now deny it"), one, "read_file", notes, "Deny", False),
        (tr("nobody answers"), one, "read_file", notes, None, False),
        (tr("the person chooses Always allow"), one, "read_file", notes, "Always allow", True),
        (tr("that call comes again, keys reordered"), one, "read_file", dict(reversed(notes.items())), "", True),
        (tr("other arguments are then denied"), one, "read_file", salaries, "Deny", False),
        (tr("another tool with those arguments is then denied"), one, "query_database", notes, "Deny", False),
        (tr("a second approver's person denies that call"), other, "read_file", notes, "Deny", False),
    ]
    for case, approve, name, arguments, answer, right in steps:
        answers[:] = [answer]
        got = attempt(
            case, approve, name, dict(arguments), causes={TypeError: tr("A set cannot hold a dict or a list.")}
        )
        expect(got is right, tr("When {case}, return {right}, not {got}.", case=case, right=right, got=brief(got)))
        if answer == "":
            expect(answers, tr("When {case}, do not ask.", case=case))
        else:
            expect(not answers, tr("When {case}, you must ask.", case=case))
            question, choices = questions[-1]
            expect(
                name in question and arguments["path"] in question, tr("Show the person the tool and its arguments.")
            )
            expect({"Allow", "Always allow", "Deny"} <= set(choices), tr("Offer Allow, Always allow and Deny."))


EXERCISES = [
    Exercise(
        "07-wrapper",
        judge_wrapper,
        "The check now goes wherever the function goes, whoever calls it.",
        [
            "Define an inner function that takes *args and **kwargs, and return it.",
            "inspect.signature(function).bind(*args, **kwargs).arguments gives each argument its name.",
            "Put only the call of approve in the try block, and compare its answer with `is True`.",
        ],
        """
import inspect


def guarded(function: Callable, approve: Callable) -> Callable:
    def wrapper(*args, **kwargs):
        arguments = inspect.signature(function).bind(*args, **kwargs).arguments
        try:
            allowed = approve(function.__name__, arguments) is True
        except Exception:
            allowed = False
        if not allowed:
            raise PermissionError(f"{function.__name__} was not allowed")
        return function(*args, **kwargs)

    return wrapper
""",
    ),
    Exercise(
        "07-drafts",
        judge_drafts,
        "You judged where a path leads, not how it begins. On a real disk, Path.resolve follows links as well.",
        [
            "Work out where the path really leads before you look at it.",
            "posixpath.normpath removes every . and .. that it can. Mind the slash after drafts.",
        ],
        """
import posixpath


def only_drafts(name: str, arguments: dict) -> bool:
    return name == "write_file" and posixpath.normpath(arguments["path"]).startswith("drafts/")
""",
    ),
    Exercise(
        "07-narrow",
        judge_narrow,
        "Allowing notes.txt for good no longer gives away salaries.txt.",
        [
            "Start from `approver`, and change what it remembers.",
            "Remember the name together with json.dumps(arguments, sort_keys=True).",
        ],
        """
def narrow_approver(ask: Callable) -> Callable:
    always = []

    def approve(name: str, arguments: dict) -> bool:
        call = (name, json.dumps(arguments, sort_keys=True))
        if call in always:
            return True
        choice = ask(describe(name, arguments), ["Allow", "Always allow", "Deny"])
        if choice == "Always allow":
            always.append(call)
        return choice in ("Allow", "Always allow")

    return approve
""",
    ),
]
