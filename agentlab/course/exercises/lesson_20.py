"""The exercises of lesson 20."""

import json
from typing import Any

import numpy as np

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, expect_result
from agentlab.language import tr
from agentlab.testing.offline import malformed


def judge_loss(masked_loss: Any) -> None:
    for probabilities, trained, wanted, why in [
        ([0.5], [True], 0.693, tr("A token's loss is minus the natural logarithm of its probability.")),
        ([0.5, 0.25], [True, True], 1.04, tr("Take the mean, not the sum.")),
        ([0.01, 0.5, 0.01], [False, True, False], 0.693, tr("Count only the trained tokens, also when you divide.")),
        ([0.0, 1.0], [False, True], 0, tr("Count only the trained tokens, also when you divide.")),
    ]:
        case = tr("the probabilities are {given} and the mask is {mask}", given=probabilities, mask=trained)
        causes = {ValueError: tr("Leave a token out before you take its logarithm.")}
        got = attempt(case, masked_loss, probabilities, trained, causes=causes)
        expect(isinstance(got, int | float | np.number), tr("Return a number, not {got}.", got=brief(got)))
        expect_result(case, round(float(got), 3), wanted, why)


def judge_merge(merge: Any) -> None:
    for inputs, outputs in [(4, 4), (5, 3)]:
        random = np.random.default_rng(0)
        weights, down, up = (random.normal(size=size) for size in [(inputs, outputs), (inputs, 2), (2, outputs)])
        given = weights.copy()
        case = tr("W has the shape {shape} and the rank is 2", shape=weights.shape)
        got = attempt(case, merge, given, down, up, 0.5, causes={ValueError: tr("Check the order of A and B.")})
        expect(np.array_equal(given, weights), tr("You changed W itself. Return a new matrix."))
        expect(np.shape(got) == weights.shape, tr("Return a matrix with the shape of W, not {got}.", got=brief(got)))
        expect(not np.allclose(got, weights + down @ up), tr("Multiply the adapter by `scale`."))
        expect(
            np.allclose(got, weights + 0.5 * down @ up),
            tr("x @ merged must equal x @ W + scale * x @ A @ B, for every x."),
        )


def judge_data(conversations: Any) -> None:
    if conversations == []:
        raise NotImplementedError
    is_messages = isinstance(conversations, list) and all(isinstance(each, list) for each in conversations)
    expect(is_messages, tr("Give a list of conversations. Each is a list of messages, as in `run.messages`."))
    for messages in conversations:
        problem = malformed({"messages": messages})
        expect(not problem, tr("One conversation is not valid: {problem}", problem=problem))
        last = messages[-1]
        expect(last["role"] == "assistant" and last["content"], tr("End each conversation with an answer."))
    questions = {json.dumps([each["content"] for each in one if each["role"] == "user"]) for one in conversations}
    expect(len(questions) >= 10, tr("Write at least 10 different questions. You have {n}.", n=len(questions)))
    has_calls = [any(each.get("tool_calls") for each in messages) for messages in conversations]
    expect(any(has_calls), tr("No conversation calls your tool."))
    expect(not all(has_calls), tr("Every conversation has a call, so the model would learn to call a tool always."))


EXERCISES = [
    Exercise(
        "20-loss",
        judge_loss,
        "That is the number on the loss curve. Without the mask, most of it would measure the tool prompt.",
        [
            "Use zip to pair each probability with its mask, and keep those whose mask is True.",
            "The loss of one token is -math.log(probability). Divide the sum by the number that you kept.",
        ],
        """
def masked_loss(probabilities: list[float], trained: list[bool]) -> float:
    losses = [-math.log(each) for each, counts in zip(probabilities, trained, strict=True) if counts]
    return sum(losses) / len(losses)
""",
    ),
    Exercise(
        "20-merge",
        judge_merge,
        "The merged model has the size and the speed of the base model, and any server can run it.",
        [
            "Take x out of both terms of x @ W + scale * x @ A @ B.",
            "A @ B has the shape of W. Use +, since += would change W itself.",
        ],
        """
def merge(W: np.ndarray, A: np.ndarray, B: np.ndarray, scale: float) -> np.ndarray:
    return W + scale * A @ B
""",
    ),
    Exercise(
        "20-data",
        judge_data,
        "A real training set needs a hundred or more, in many wordings. Write its test tasks before you train.",
        [
            "Call `demonstrate` in a loop over your tool's inputs, and keep each run's `messages`.",
            "For a question that needs no tool, give `demonstrate` an answer and no call.",
        ],
        """
@tool
def shelf_of(book: int) -> str:
    \"\"\"Find the shelf of a book, by the book's number.\"\"\"
    return f"shelf {book % 7}"


runs = [demonstrate([shelf_of], "Who wrote Emma?", "Jane Austen wrote Emma.")]
for book in range(10):
    call, answer = asks_for("shelf_of", book=book), f"It is on {shelf_of(book)}."
    runs.append(demonstrate([shelf_of], f"Where is book {book}?", call, answer))
my_conversations = [run.messages for run in runs]
""",
    ),
]
