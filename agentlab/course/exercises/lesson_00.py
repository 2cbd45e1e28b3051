"""The exercises of lesson 00."""

from typing import Any

import openai

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, reply_of
from agentlab.language import tr


def judge_text(text_of: Any) -> None:
    for text in ("Hello.", "你好，世界"):
        causes: dict[type[Exception], str] = {TypeError: tr("A reply is an object, not a dict: use dots.")}
        got = attempt(tr("given a reply"), text_of, reply_of(text), causes=causes)
        expect(got is not None, tr("Your function returned None. Return the text rather than print it."))
        expect(not hasattr(got, "content"), tr("You returned the whole message. Its text is one level further in."))
        expect(
            isinstance(got, str),
            tr("You returned a {kind}, and the text is a string inside it.", kind=type(got).__name__),
        )
        expect(got == text, tr("The reply said {text!r}, but you returned {got}.", text=text, got=brief(got)))


def judge_follow_up(follow_up: Any) -> None:
    for earlier in ([], [("user", "Hi."), ("assistant", "Hello.")]):
        before = [*earlier, ("user", "Name a colour.")]
        messages = [{"role": role, "content": text} for role, text in before]
        got = attempt(tr("given a conversation"), follow_up, messages, "Green.", "Another?")
        expect(isinstance(got, list), tr("Return a list of messages, not {got}.", got=brief(got)))
        got = [item.to_dict() if isinstance(item, openai.BaseModel) else item for item in got]
        shaped = all(isinstance(item, dict) and {"role", "content"} <= item.keys() for item in got)
        expect(shaped, tr('Each message is a dict with a "role" and a "content".'))
        said = [(item.get("role"), item.get("content")) for item in got]
        expect(said[: len(before)] == before, tr("The earlier messages are missing. The model remembers none of them."))
        expect(("assistant", "Another?") not in said, tr("The answer and the question have changed places."))
        expect(
            ("assistant", "Green.") in said, tr('The model\'s answer is missing. It goes in with the role "assistant".')
        )
        expect(said[-1] == ("user", "Another?"), tr('The new question comes last, with the role "user".'))
        expect(len(said) == len(before) + 2, tr("Add two messages and no more: the answer and the new question."))


EXERCISES = [
    Exercise(
        "00-text",
        judge_text,
        "That path leads to the text of every reply in this course.",
        [
            "A reply holds a list called `choices`, with one item in it.",
            "That item has a `message`. What does it hold?",
        ],
        """
def text_of(reply: ChatCompletion) -> str:
    return reply.choices[0].message.content
""",
    ),
    Exercise(
        "00-follow-up",
        judge_follow_up,
        "That list is all the memory that a model has.",
        ["Start with the earlier messages, then add two.", 'The answer has the role "assistant", the question "user".'],
        """
def follow_up(messages: list[dict], answer: str, question: str) -> list[dict]:
    return [*messages, {"role": "assistant", "content": answer}, {"role": "user", "content": question}]
""",
    ),
]
