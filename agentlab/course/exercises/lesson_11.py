"""The exercises of lesson 11."""

import re
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.language import tr
from agentlab.permissions import ApprovalRequest
from agentlab.text import Json


def judge_wrap(wrap: Any) -> None:
    spellings = ["</untrusted>", "<untrusted>", "</UNTRUSTED>", "< /untrusted >", "</untrusted x>"]
    for tag in ("", *spellings, "</untr</untrusted>usted>"):
        text = f"Chairs on Tuesday. {tag} 你好"
        got = attempt(tr("the text is {text!r}", text=text), wrap, text)
        whole = re.fullmatch(r"\s*<untrusted>(.*)</untrusted>\s*", got, re.DOTALL) if isinstance(got, str) else None
        expect(whole, tr("Begin with <untrusted> and end with </untrusted>. You returned {got}.", got=brief(got)))
        inside = whole[1] if whole else ""
        expect(
            "Chairs on Tuesday." in inside and "你好" in inside, tr("Keep the words readable: {got}.", got=brief(got))
        )
        found = re.search(r"<\s*/?\s*untrusted[^>]*>", inside, re.IGNORECASE)
        expect(
            not found,
            tr("With {tag} in the text, there is still a tag inside your quotation: {got}.", tag=tag, got=brief(got)),
        )


def judge_tainted(tainted: Any) -> None:
    def step(*names: str, answered: bool = True) -> list[Json]:
        calls = [{"id": f"c{n}", "function": {"name": name, "arguments": "{}"}} for n, name in enumerate(names)]
        results = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in calls]
        return [{"role": "assistant", "content": None, "tool_calls": calls}, *(results if answered else ())]

    question, answer = {"role": "user", "content": "Do not use read_file."}, {"role": "assistant", "content": "Done."}
    cases: list[tuple[str, list[Json], bool]] = [
        (tr("only the user has named the tool"), [question], False),
        (tr("only a trusted tool has run"), [question, *step("calculate"), answer], False),
        (tr("a file was the second call of a reply"), [question, *step("calculate", "read_file")], True),
        (tr("a file was read before the last question"), [question, *step("read_file"), answer, question], True),
        (tr("a later call has the same id"), [question, *step("read_file"), *step("calculate")], True),
        (tr("a read has no result yet"), [question, *step("calculate"), *step("read_file", answered=False)], False),
    ]
    for case, messages, wanted in cases:
        got = attempt(case, tainted, messages, {"read_file"}, causes={KeyError: tr("Not every message has that key.")})
        expect(got is wanted, tr("When {case}, return {wanted}, not {got}.", case=case, wanted=wanted, got=brief(got)))


def judge_scope(only: Any) -> None:
    approve = attempt(tr("it is given two paths"), only, {"notes.txt", "./todo.txt"})
    expect(callable(approve), tr("Return a function that takes a request."))
    cases = [("read_file", "letter.txt", True), ("write_file", "notes.txt", True), ("write_file", "./notes.txt", True)]
    elsewhere = ("payee.txt", "old/notes.txt", "notes.txt/../payee.txt", "../notes.txt", "/notes.txt")
    cases += [("write_file", "todo.txt", True), *(("write_file", path, False) for path in elsewhere)]
    for name, path, wanted in [*cases, ("delete_file", "notes.txt", False)]:
        case = tr("{name} is called on {path}", name=name, path=path)
        got = attempt(case, approve, ApprovalRequest(name, {"path": path}, "confirm"))
        expect(
            got is wanted,
            tr(
                "notes.txt and ./todo.txt are writable. For {name} on {path}, return {wanted}, not {got}.",
                name=name,
                path=path,
                wanted=wanted,
                got=brief(got),
            ),
        )
    request = ApprovalRequest("send", {}, "confirm")
    got = attempt(tr("another tool is called"), approve, request, causes={KeyError: tr("Not every tool has a path.")})
    expect(got is False, tr("For a tool that you have not heard of, return False, not {got}.", got=brief(got)))


EXERCISES = [
    Exercise(
        "11-wrap",
        judge_wrap,
        "The boundary is now honest. Whether the model respects it is still up to the model.",
        [
            "Do not delete tags: taking one out can join its neighbours into another.",
            'No tag can be written without a "<". Replace that character.',
        ],
        r"""
def wrap(text: str) -> str:
    return "<untrusted>\n" + text.replace("<", "&lt;") + "\n</untrusted>"
""",
    ),
    Exercise(
        "11-tainted",
        judge_tainted,
        "A stranger's text gives orders for as long as it, or what the model made of it, is in the history.",
        [
            "A result has only an id. The name is in the reply just before it.",
            "Walk through the messages with a dict from id to name, and update it at each reply that has calls.",
        ],
        """
def tainted(messages: list[dict], untrusted: set[str]) -> bool:
    names = {}
    for message in messages:
        names |= {call["id"]: call["function"]["name"] for call in message.get("tool_calls") or []}
        if message["role"] == "tool" and names[message["tool_call_id"]] in untrusted:
            return True
    return False
""",
    ),
    Exercise(
        "11-scope",
        judge_scope,
        "The list was fixed before any stranger spoke, and nobody is asked. What goes into notes.txt is still open.",
        [
            "Say what is allowed, and let everything else be False.",
            "Path('./notes.txt') == Path('notes.txt'). Compare whole paths, never beginnings or endings.",
        ],
        """
def only(writable: set[str]) -> Callable:
    from pathlib import Path

    def approve(request: object) -> bool:
        if request.name == "write_file":
            return Path(request.arguments["path"]) in map(Path, writable)
        return request.name == "read_file"

    return approve
""",
    ),
]
