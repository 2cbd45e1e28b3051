"""The exercises of lesson 22."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

from agentlab import ToolError
from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, expect_result
from agentlab.language import tr


def judge_resource(read_resource: Any) -> None:
    def read(folder: Path, path: str) -> object:
        try:
            return read_resource(folder, path)
        except ToolError:
            return "a ToolError"

    with tempfile.TemporaryDirectory() as scratch:
        root, outside = Path(scratch), tr("That file is outside the skill's folder.")
        for name, text in {"mail/references/a.md": "Café", "mail-old/b.md": "old", "key.txt": "secret"}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        cases = [
            ("references/a.md", "Café", tr("That file is inside the skill's folder.")),
            ("references/../references/a.md", "Café", tr("That file is inside the skill's folder.")),
            ("../key.txt", "a ToolError", outside),
            (str(root / "key.txt"), "a ToolError", outside),
            ("../mail-old/b.md", "a ToolError", tr("Compare whole folders, not the start of the text.")),
            ("missing.md", "a ToolError", tr("There is no such file.")),
            ("references", "a ToolError", tr("There is no such file.")),
        ]
        with contextlib.suppress(OSError):  # Windows may not allow links
            (root / "mail/link.md").symlink_to(root / "key.txt")
            cases.append(("link.md", "a ToolError", tr("That is a link to a file outside. Path.resolve follows it.")))
        for path, wanted, why in cases:
            case = tr("the path is {path!r}", path=path)
            causes: dict[type[Exception], str] = {OSError: tr("Raise a ToolError, so that the model learns why.")}
            expect_result(case, attempt(case, read, root / "mail", path, causes=causes), wanted, why)


def judge_budget(within_budget: Any) -> None:
    sizes = {"a": 50, "b": 80, "c": 20, "d": 30}
    for ranked, budget, wanted, why in [
        ("ab", 500, "ab", tr("Both fit.")),
        ("ba", 130, "ba", tr("A total that equals the budget fits. Keep the ranking's order.")),
        ("abc", 100, "ac", tr("Skip a tool that does not fit, and go on with the next.")),
        ("acd", 90, "ac", tr("Count the tools that you have already taken.")),
        ("aac", 500, "ac", tr("Offer each tool only once.")),
        ("b", 10, "", tr("Skip a tool that does not fit, and go on with the next.")),
    ]:
        case = tr("{ranked} have the sizes {sizes} and the budget is {n}", ranked=list(ranked), sizes=sizes, n=budget)
        got = attempt(case, within_budget, list(ranked), dict(sizes), budget)
        expect(isinstance(got, list), tr("Return a list, not {got}.", got=brief(got)))
        expect_result(case, got, list(wanted), why)


EXERCISES = [
    Exercise(
        "22-resource",
        judge_resource,
        "A stranger wrote the skill, and the model chose the path, so neither may decide what can be read.",
        [
            "(folder / path).resolve() removes each .. and follows links. Resolve the folder too.",
            "Then ask is_relative_to and is_file, before you read anything.",
        ],
        """
def read_resource(folder: Path, path: str) -> str:
    file = (folder / path).resolve()
    if not file.is_relative_to(folder.resolve()) or not file.is_file():
        raise ToolError(f"This skill has no file {path!r}.")
    return file.read_text(encoding="utf-8")
""",
    ),
    Exercise(
        "22-budget",
        judge_budget,
        "Schemas differ a lot in size, so a budget of tokens is a safer limit than a number of tools.",
        [
            "Go through the ranking, and keep a list of the names that you have taken.",
            "Take a name if it is new and its size fits in what is left. Then reduce what is left.",
        ],
        """
def within_budget(ranked: list[str], sizes: dict[str, int], budget: int) -> list[str]:
    chosen = []
    for name in dict.fromkeys(ranked):
        if sizes[name] <= budget:
            chosen.append(name)
            budget -= sizes[name]
    return chosen
""",
    ),
]
