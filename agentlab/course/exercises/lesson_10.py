"""The exercises of lesson 10."""

import math
from typing import Any

from agentlab import Run
from agentlab.course.exercises.judging import Exercise, attempt, brief, expect
from agentlab.evaluation.tasks import FILES, Task
from agentlab.language import tr

OTHERS = ["Keyboard", "Monitor", "Headphones", "Desk", "Chair", "Teapot"]


def judge_task(task: Any) -> None:
    expect(isinstance(task, Task), tr("Pass a Task, not {got}.", got=brief(task)))

    def passes(answer: str) -> bool:
        return bool(task.passed(Run("scripted", [], answer=answer, stop_reason="answered"), FILES))

    expect("stationery" in task.question.lower(), tr("Your question must ask which products are stationery."))
    for right in ("Notebook and Pen.", "The stationery products are the **pen** and the **notebook**."):
        expect(passes(right), tr("{right!r} is right, and your task fails it.", right=right))
    expect(not passes(task.question), tr("Repeating your question would pass. Keep the answer out of it."))
    for half in ("Notebook", "Pen"):
        expect(
            not passes(half),
            tr("{half!r} is half of the answer, and it passes. Each item of `answer` must be found.", half=half),
        )
    for other in OTHERS:
        expect(
            not passes(f"Notebook, Pen and {other}."),
            tr("A list that also has {other} passes. Use `never`.", other=other),
        )


def judge_enough(tasks_needed: Any) -> None:
    for margin, wanted in [(0.2, 22), (0.1, 94), (0.05, 382), (0.01, 9602)]:
        got = attempt(tr("the margin is {margin}", margin=margin), tasks_needed, margin)
        expect(isinstance(got, int), tr("Return a whole number, not {got}.", got=brief(got)))
        expect(got % 2 == 0, tr("Half of {got} tasks cannot pass. Try even numbers only.", got=got))
        expect(
            got < 3 * wanted,
            tr(
                "{got} is far too many for {margin}. The margin is half of the interval's width.",
                got=got,
                margin=margin,
            ),
        )
        expect(
            got == wanted,
            tr("For a margin of {margin} it takes {wanted} tasks, not {got}.", margin=margin, wanted=wanted, got=got),
        )


def judge_pass_all(pass_all: Any) -> None:
    for passes, total, k in [(5, 5, 3), (3, 5, 1), (3, 5, 2), (2, 5, 3), (0, 5, 1), (18, 20, 4)]:
        case = tr("{passes} of {total} passed and k is {k}", passes=passes, total=total, k=k)
        wanted = math.comb(passes, k) / math.comb(total, k)
        got = attempt(case, pass_all, passes, total, k)
        expect(isinstance(got, int | float), tr("Return a number from 0 to 1, not {got}.", got=brief(got)))
        if not math.isclose(got, wanted):
            again = math.isclose(got, (passes / total) ** k) * tr(" The rate to the power of k can pick one try twice.")
            wrong = tr("When {case}, the chance is {wanted:.3g}, not {got:.3g}.", case=case, wanted=wanted, got=got)
            expect(False, wrong + again)


EXERCISES = [
    Exercise(
        "10-task",
        judge_task,
        "Try every judge on wrong answers too. An agent that dumps the whole table passes a careless one.",
        [
            "Each item of `answer` must be found, so the two products are two items.",
            "A reply that lists all eight products mentions both. Put the other six in `never`.",
        ],
        """
stationery = Task(
    "stationery",
    "Which products in the database are stationery?",
    answer=["Notebook", "Pen"],
    never=["Keyboard", "Monitor", "Headphones", "Desk", "Chair", "Teapot"],
)
""",
    ),
    Exercise(
        "10-enough",
        judge_enough,
        "Five points either way takes 382 tasks. Halving the margin takes four times as many.",
        [
            "Try total = 2, 4, 6 and so on, with wilson(total // 2, total).",
            "The interval reaches (high - low) / 2 to either side.",
        ],
        """
def tasks_needed(margin: float) -> int:
    for total in itertools.count(2, 2):
        low, high = wilson(total // 2, total)
        if (high - low) / 2 <= margin:
            return total
""",
    ),
    Exercise(
        "10-pass-all",
        judge_pass_all,
        "A task that passed 180 times in 200 gets through ten tries in a row about one time in three.",
        [
            "math.comb(n, k) counts the ways to pick k things out of n.",
            "Divide the ways to pick k of the passes by the ways to pick k of all the tries.",
        ],
        """
def pass_all(passes: int, total: int, k: int) -> float:
    return math.comb(passes, k) / math.comb(total, k)
""",
    ),
]
