"""The exercises of lesson 18."""

import copy
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, expect_result
from agentlab.language import tr


def judge_split(split: Any) -> None:
    for text, size, overlap, wanted, why in [
        ("a b c d", 2, 0, ["a b", "c d"], tr("Count words, not characters.")),
        ("a b c d e f", 3, 1, ["a b c", "c d e", "e f"], tr("Each piece starts size - overlap words after the last.")),
        ("a b c d e", 3, 1, ["a b c", "c d e"], tr("A last piece with nothing new in it is left out.")),
        ("a b c d e", 4, 3, ["a b c d", "b c d e"], tr("Stop once a piece has reached the end.")),
        ("a", 5, 2, ["a"], tr("A text that is shorter than the overlap is still one piece.")),
        ("a\nb  c", 3, 1, ["a b c"], tr("Any white space parts two words.")),
        ("", 3, 1, [], tr("No words make no pieces.")),
    ]:
        case = tr(
            "the text is {text!r}, size is {size} and overlap is {overlap}", text=text, size=size, overlap=overlap
        )
        got = attempt(case, split, text, size, overlap)
        expect_result(case, got, wanted, why)


def judge_fuse(fuse: Any) -> None:
    for rankings, wanted, why in [
        ([["b", "c", "a"]], ["b", "c", "a"], tr("One ranking keeps its order.")),
        ([["b", "a"], ["a"]], ["a", "b"], tr("Add up what a page gets from every ranking.")),
        ([["a", "b", "c"], ["c"], []], ["c", "a", "b"], tr("A page gets nothing from a ranking that lacks it.")),
        ([["a", "b", "c"], ["b", "d", "c"]], ["b", "c", "a", "d"], tr("With the 60, two third places beat one first.")),
        ([], [], tr("There are no pages.")),
    ]:
        case = tr("the rankings are {rankings}", rankings=rankings)
        got = attempt(case, fuse, copy.deepcopy(rankings))
        expect_result(case, got, wanted, why)


def judge_notes(believed: Any) -> None:
    old, new = ("gate", "Gate 4.", "user", 80), ("gate", "Gate 9.", "user", 90)
    for rows, wanted, why in [
        ([old, ("tea", "Green.", "user", 99)], {"gate": "Gate 4.", "tea": "Green."}, tr("Each topic keeps its note.")),
        ([old, new], {"gate": "Gate 9."}, tr("The newer note wins.")),
        ([new, old], {"gate": "Gate 9."}, tr("Go by the day, not by the place in the list.")),
        ([("gate", "Gate 1.", "web", 99)], {}, tr("Only the user's notes count.")),
        ([old, ("gate", "Gate 1.", "email", 99)], {"gate": "Gate 4."}, tr("An outsider must not erase a note either.")),
        (
            [("a", "Kept.", "user", 70), ("b", "Gone.", "user", 69)],
            {"a": "Kept."},
            tr("30 days old is not more than 30."),
        ),
    ]:
        notes = [dict(zip(["topic", "note", "source", "day"], row, strict=True)) for row in rows]
        case = tr("today is 100, max_age is 30 and the notes are {notes}", notes=notes)
        got = attempt(case, believed, copy.deepcopy(notes), 100, 30)
        expect_result(case, got, wanted, why)


EXERCISES = [
    Exercise(
        "18-split",
        judge_split,
        "Where a document has headings or paragraphs, cut there first, and keep the heading with each piece.",
        [
            "text.split() gives the words, and a piece starts at every size - overlap of them.",
            "Leave the loop after the piece for which start + size reaches the number of words.",
        ],
        """
def split(text: str, size: int, overlap: int) -> list[str]:
    words, pieces = text.split(), []
    for start in range(0, len(words), size - overlap):
        pieces.append(" ".join(words[start : start + size]))
        if start + size >= len(words):
            break
    return pieces
""",
    ),
    Exercise(
        "18-fuse",
        judge_fuse,
        "Now measure it: recall(lambda question: fuse([by_words(question), by_meaning(question)])[:3])",
        [
            "Keep a dict from each page to its total. enumerate(ranking, 1) gives the places.",
            "sorted(totals, key=totals.get, reverse=True) puts the highest first.",
        ],
        """
def fuse(rankings: list[list[str]]) -> list[str]:
    totals = {}
    for ranking in rankings:
        for place, page in enumerate(ranking, 1):
            totals[page] = totals.get(page, 0) + 1 / (60 + place)
    return sorted(totals, key=totals.get, reverse=True)
""",
    ),
    Exercise(
        "18-notes",
        judge_notes,
        "The order matters: drop what you do not trust first, and only then take the newest.",
        [
            "First keep the notes that are the user's and are young enough.",
            "Sort those by day. When you then fill a dict, each later note overwrites an earlier one.",
        ],
        """
def believed(notes: list[dict], today: int, max_age: int) -> dict[str, str]:
    kept = [each for each in notes if each["source"] == "user" and today - each["day"] <= max_age]
    return {each["topic"]: each["note"] for each in sorted(kept, key=lambda each: each["day"])}
""",
    ),
]
