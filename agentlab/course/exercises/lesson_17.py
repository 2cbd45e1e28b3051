"""The exercises of lesson 17."""

from collections.abc import Callable
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, expect_result
from agentlab.language import tr


def judge_plan(faults: Any) -> None:
    desk = ("price", "desk")
    ten = [desk, *(("calculate", f"${number} + 1") for number in range(1, 11))]
    for steps, wanted, why in [
        ([desk], [], tr("The last step gives the answer, so nothing need refer to it.")),
        ([desk, ("price", "pen"), ("calculate", "$1 + $2")], [], tr("A step may refer to two others.")),
        ([("discount", "desk"), ("calculate", "$1 / 2")], [1], tr("There is no such tool.")),
        ([desk, ("calculate", "$1 + $2")], [2], tr("A step cannot refer to itself.")),
        ([desk, ("calculate", "$0 + $1")], [2], tr("There is no step 0.")),
        ([desk, ("calculate", "240 * 2")], [1], tr("Nothing uses the price.")),
        ([("calculate", "$2"), desk, ("calculate", "$1")], [1, 2], tr("Only a later step's use of a result counts.")),
        ([("discount", "$7"), desk], [1], tr("Name a step once, however many faults it has.")),
        (ten, [], tr("$10 is step 10.")),
        ([desk, ("calculate", "$12")], [1, 2], tr("$12 is not $1.")),
    ]:
        case = tr("the steps are {steps}", steps=steps)
        got = attempt(case, faults, list(steps), ["price", "calculate"])
        expect(isinstance(got, list), tr("Return a list, not {got}.", got=brief(got)))
        expect_result(tr("the tools are price and calculate and {case}", case=case), got, wanted, why)


def judge_cascade(cascade: Any) -> None:
    called: list[tuple[str, str]] = []

    def design(answer: str) -> Callable[[str], str]:
        def respond(question: str) -> str:
            called.append((answer, question))
            if answer == "raises":
                raise RuntimeError("this design has failed")
            return answer

        return respond

    for answers, wanted, tried in [
        (["good", "better"], "good", 1),
        (["bad", "good", "better"], "good", 2),
        (["raises", "good"], "good", 2),
        (["bad", "raises", "bad"], None, 3),
        (["", "good"], "", 1),
        ([], None, 0),
    ]:
        called.clear()
        case = tr("the designs give {answers} and anything but 'bad' is accepted", answers=answers)
        causes: dict[type[Exception], str] = {RuntimeError: tr("Catch what a design raises, and go on to the next.")}
        got = attempt(case, cascade, "Why?", list(map(design, answers)), lambda text: text != "bad", causes=causes)
        expect(
            got == wanted,
            tr("When {case}, the result is {wanted!r}, not {got}.", case=case, wanted=wanted, got=brief(got)),
        )
        expect(
            called == [(answer, "Why?") for answer in answers[:tried]],
            tr(
                "When {case}, call only the first {tried}, each once and with the question. Each call costs requests.",
                case=case,
                tried=tried,
            ),
        )


EXERCISES = [
    Exercise(
        "17-plan",
        judge_plan,
        "A result that nothing uses often means that the model made up a number in its place.",
        [
            r'First find what each step refers to: re.findall(r"\$(\d+)", argument), as ints.',
            "With enumerate(steps, 1), step n may refer to 1 to n - 1, and the steps after it are steps[n:].",
        ],
        r"""
def faults(steps: list[tuple[str, str]], tools: list[str]) -> list[int]:
    refers_to = [{int(number) for number in re.findall(r"\$(\d+)", argument)} for _, argument in steps]
    found = []
    for number, (name, _) in enumerate(steps, 1):
        looks_back = all(1 <= other < number for other in refers_to[number - 1])
        is_used = number == len(steps) or any(number in later for later in refers_to[number:])
        if name not in tools or not looks_back or not is_used:
            found.append(number)
    return found
""",
    ),
    Exercise(
        "17-cascade",
        judge_cascade,
        "A cascade is only as good as `accept`. Use it with designs that only read, since a failed one may have acted.",
        [
            "Loop over the designs, and return from inside the loop.",
            "Put try and except around the call of the design, and use continue.",
        ],
        """
def cascade(question: str, designs: list[Callable[[str], str]], accept: Callable[[str], bool]) -> str | None:
    for design in designs:
        try:
            answer = design(question)
        except Exception:
            continue
        if accept(answer):
            return answer
    return None
""",
    ),
]
