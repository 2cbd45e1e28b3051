"""The exercises of lesson 16."""

from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, expect_result
from agentlab.language import tr


def judge_numbers(unfounded: Any) -> None:
    for answer, sources, wanted, why in [
        ("It is 18°C.", ["Paris: 18°C"], [], tr("A tool gave that number.")),
        ("It is 25°C.", ["Paris: 18°C"], [25], tr("No source has it.")),
        ("It is 18°C.", ["Oven: 180°C"], [18], tr("Compare whole numbers, not pieces of text.")),
        ("23 cost 1138.5.", ["What do 23 cost?", "1138.5"], [], tr("Look in every source.")),
        ("That is 1,138.50.", ["1138.5"], [], tr("Take the commas out, and compare values.")),
        ("It costs 49.9.", ["price 49.5, stock 9"], [49.9], tr("A fraction is part of its number.")),
        ("Take 7, 4 and 9.", ["4"], [7, 9], tr("A comma that no digit follows is not part of a number.")),
        ("No idea, sorry.", [], [], tr("It has no numbers.")),
    ]:
        case = tr("the answer is {answer!r} and the sources are {sources}", answer=answer, sources=sources)
        got = attempt(case, unfounded, answer, sources, causes={ValueError: tr("float() takes no commas.")})
        expect(isinstance(got, list), tr("Return a list, not {got}.", got=brief(got)))
        expect(not any(isinstance(each, str) for each in got), tr("Return floats, not strings."))
        expect_result(case, got, wanted, why)


def judge_values(named_in: Any) -> None:
    values = ["Pen", "Desk", "Headphones", "furniture", "New York", "Paper (A4)"]
    for question, wanted, why in [
        ("What does the Desk cost?", ["Desk"], tr("It is named.")),
        ("Is a desk Furniture?", ["Desk", "furniture"], tr("Ignore letter case, and return the database's spelling.")),
        ("How many pens and headphones are left?", ["Pen", "Headphones"], tr("Allow an s at the end.")),
        ("Which is the most expensive desktop?", [], tr("Match whole words only.")),
        ("Is the shop open?", [], tr("Match whole words only, at the start too.")),
        ("Did new york order a pen?", ["Pen", "New York"], tr("A value may be two words. Keep the order of `values`.")),
        (
            "Is paper (A4) sold out?",
            ["Paper (A4)"],
            tr(r"Use re.escape. After a bracket, \b does not match before a space."),
        ),
    ]:
        got = attempt(tr("the question is {question!r}", question=question), named_in, question, list(values))
        expect(isinstance(got, list), tr("Return a list, not {got}.", got=brief(got)))
        expect(
            got == wanted,
            tr(
                "For {question!r} and {values}, the result is {wanted}, not {got}. {why}",
                question=question,
                values=values,
                wanted=wanted,
                got=brief(got),
                why=why,
            ),
        )


EXERCISES = [
    Exercise(
        "16-numbers",
        judge_numbers,
        "This check needs no model, and catches both invented and miscopied numbers. It misses a wrong query.",
        [
            "Write a helper that gives the numbers in one text, and use it on both sides.",
            r'The pattern r"\d+(?:,\d{3})*(?:\.\d+)?" finds a number. Remove its commas before float().',
        ],
        r"""
def unfounded(answer: str, sources: list[str]) -> list[float]:
    def numbers(text: str) -> list[float]:
        return [float(found.replace(",", "")) for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]

    given = set(numbers(" ".join(sources)))
    return [number for number in numbers(answer) if number not in given]
""",
    ),
    Exercise(
        "16-values",
        judge_values,
        "With thousands of values you would search for them, as lesson 18 does. The idea stays the same.",
        [
            "Go through the values, and search the question for each one with re.IGNORECASE.",
            r"(?<!\w) before a value and (?!\w) after it mean that no letter touches it. Put s? before the second.",
        ],
        r"""
def named_in(question: str, values: list[str]) -> list[str]:
    return [value for value in values if re.search(rf"(?<!\w){re.escape(value)}s?(?!\w)", question, re.IGNORECASE)]
""",
    ),
]
