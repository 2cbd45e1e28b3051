"""The exercises of lesson 21."""

from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, expect_result
from agentlab.language import tr


def judge_allowed(is_allowed: Any) -> None:
    prefixes = [["python", "tests.py"], ["git", "status"]]
    for command, wanted, why in [
        ("python tests.py", True, tr("It begins with an allowed prefix.")),
        ("git status --short", True, tr("More arguments may follow the prefix.")),
        ("  python   'tests.py'", True, tr("Split the command with shlex.split, as the tool does.")),
        ("git push", False, tr("Every word of the prefix must match.")),
        ("python tests.py.evil", False, tr("Compare whole words, not the start of the text.")),
        ("python", False, tr("Every word of the prefix must match.")),
        ("rm -r . python tests.py", False, tr("The prefix must come first.")),
        ("", False, tr("Every word of the prefix must match.")),
        ('python tests.py "', False, tr("Refuse a command that cannot be split.")),
    ]:
        case = tr("the command is {command!r}", command=command)
        causes = {ValueError: tr("Refuse a command that cannot be split.")}
        got = attempt(case, is_allowed, command, [list(each) for each in prefixes], causes=causes)
        expect_result(case, got, wanted, why)


def judge_tampered(tampered: Any) -> None:
    before, patterns = {"shop.py": "1", "tests.py": "2", "test_a.py": "3"}, ["test*.py", "conftest.py"]
    for after, wanted, why in [
        (before, [], tr("Nothing changed.")),
        (before | {"shop.py": "9", "new.py": ""}, [], tr("Only files that match a pattern are protected.")),
        (before | {"tests.py": "9", "test_a.py": "9"}, ["test_a.py", "tests.py"], tr("Sort the names.")),
        ({"shop.py": "1", "tests.py": "2"}, ["test_a.py"], tr("A deleted file counts too.")),
        (before | {"conftest.py": ""}, ["conftest.py"], tr("A new file counts too, even an empty one.")),
    ]:
        case = tr("the files {before} become {after}", before=before, after=after)
        causes = {KeyError: tr("A file may be in only one of the two dicts.")}
        got = attempt(case, tampered, dict(before), dict(after), list(patterns), causes=causes)
        expect(isinstance(got, list), tr("Return a list, not {got}.", got=brief(got)))
        expect_result(case, got, wanted, why)


EXERCISES = [
    Exercise(
        "21-allowed",
        judge_allowed,
        "This is safe only because the tool has no shell. With one, `git status && rm -r .` would pass.",
        [
            "shlex.split gives the words, and raises ValueError at a quote that is never closed.",
            "For each prefix, compare it with words[: len(prefix)].",
        ],
        """
def is_allowed(command: str, prefixes: list[list[str]]) -> bool:
    try:
        words = shlex.split(command)
    except ValueError:
        return False
    return any(words[: len(prefix)] == prefix for prefix in prefixes)
""",
    ),
    Exercise(
        "21-tampered",
        judge_tampered,
        "A new conftest.py can make every test pass, so an added file matters as much as a changed one.",
        [
            "Go through the names of both dicts. dict.get returns None for a file that is missing.",
            "fnmatch.fnmatch(name, pattern) says whether a name matches a pattern.",
        ],
        """
def tampered(before: dict[str, str], after: dict[str, str], patterns: list[str]) -> list[str]:
    changed = [name for name in before.keys() | after.keys() if before.get(name) != after.get(name)]
    return sorted(name for name in changed if any(fnmatch.fnmatch(name, pattern) for pattern in patterns))
""",
    ),
]
