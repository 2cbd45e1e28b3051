"""The exercises of lesson 12."""

import copy
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, expect_result
from agentlab.language import tr
from agentlab.testing.offline import malformed
from agentlab.text import Json


def _history(shape: str) -> list[Json]:
    """s is the system prompt, u the user, a an answer, and a digit a step with that many calls."""
    messages: list[Json] = []
    for place, letter in enumerate(shape):
        if letter.isdigit():
            ids = [f"call_{place}_{number}" for number in range(int(letter))]
            calls = [{"id": id, "type": "function", "function": {"name": "f", "arguments": "{}"}} for id in ids]
            messages.append({"role": "assistant", "content": None, "tool_calls": calls})
            messages += [{"role": "tool", "tool_call_id": id, "content": "ok"} for id in ids]
        else:
            messages.append({"role": {"s": "system", "u": "user", "a": "assistant"}[letter], "content": str(place)})
    return messages


def _judge(trim: Any, shape: str, count: int, head: int, tail: int) -> None:
    """The right answer is the first `head` messages and the last `tail`."""
    messages = _history(shape)
    given, wanted = copy.deepcopy(messages), messages[:head] + messages[len(messages) - tail :]
    case = tr("count is {count} and the roles are {roles}", count=count, roles=_roles(messages))
    got = attempt(case, trim, given, count)
    expect(given == messages, tr("You changed the history itself. Keep it whole, and build a new list."))
    expect(
        isinstance(got, list) and all(each in messages for each in got),
        tr("Return messages, not {got}.", got=brief(got)),
    )
    problem = got and malformed({"messages": got})
    expect(
        not problem,
        tr("When {case}, you left an orphan, and a server would refuse it: {problem}", case=case, problem=problem),
    )
    expect(
        got[:head] == wanted[:head],
        tr("When {case}, you lost the beginning: {roles}.", case=case, roles=_roles(wanted[:head])),
    )
    expect(
        got == wanted,
        tr("When {case}, keep {wanted}. You kept {got}.", case=case, wanted=_roles(wanted), got=_roles(got)),
    )


def _roles(messages: list[Json]) -> str:
    return "[" + ", ".join(message["role"] for message in messages) + "]"


def judge_tail(tail: Any) -> None:
    cases = [("uaua", 2, 0, 2), ("u1aua", 4, 0, 2), ("u1aua", 3, 0, 2), ("u1au2a", 9, 0, 9), ("suaua", 2, 1, 2)]
    for case in [*cases, ("sua", 10, 1, 2), ("su2a", 3, 1, 0), ("uaua", 0, 0, 0)]:
        _judge(tail, *case)


def judge_steps(last_steps: Any) -> None:
    for case in [("u111", 1, 1, 2), ("u1132", 2, 1, 7), ("su111", 2, 2, 4), ("u12", 5, 1, 5), ("su", 2, 2, 0)]:
        _judge(last_steps, *case)
    _judge(last_steps, "u11", 0, 1, 0)


def judge_cache(tokens_read: Any) -> None:
    for prompts, wanted, why in [
        (["abc"], 3, tr("The first prompt is read whole.")),
        (["abc", "abcde"], 5, tr("Only what follows the shared beginning is read.")),
        (["abcd", "axcd"], 7, tr("Everything after the first difference is read again.")),
        (["abc", "bcd"], 6, tr("Everything after the first difference is read again.")),
        (["abc", "x", "abc"], 7, tr("The server remembers only the previous prompt.")),
        (["abcd", "ab"], 4, tr("Only what follows the shared beginning is read.")),
        ([], 0, tr("Nothing was sent.")),
    ]:
        given = [list(prompt) for prompt in prompts]
        case = tr("the prompts are {prompts}", prompts=given)
        expect_result(case, attempt(case, tokens_read, given), wanted, why)


EXERCISES = [
    Exercise(
        "12-tail",
        judge_tail,
        "Wherever the cut falls, what you send is valid and still has its instructions.",
        [
            "Set the system prompt aside. Take the last `count` of the rest. Beware: rest[-0:] is the whole list.",
            "Then drop messages from the front until the first is a user's, or none is left.",
        ],
        """
def tail(messages: list[dict], count: int) -> list[dict]:
    system = [message for message in messages[:1] if message["role"] == "system"]
    kept = messages[max(len(messages) - count, len(system)) :]
    while kept and kept[0]["role"] != "user":
        kept = kept[1:]
    return system + kept
""",
    ),
    Exercise(
        "12-steps",
        judge_steps,
        "The agent keeps its question. If it repeats a step that it can no longer see, lesson 06's guard notices.",
        [
            "A step can have any number of results, so do not count messages. List the places of the assistant's.",
            "Keep everything before the first of those places, and everything from the right one near the end.",
        ],
        """
def last_steps(messages: list[dict], count: int) -> list[dict]:
    starts = [place for place, message in enumerate(messages) if message["role"] == "assistant"] + [len(messages)]
    return messages[: starts[0]] + messages[starts[max(len(starts) - 1 - count, 0)] :]
""",
    ),
    Exercise(
        "12-cache",
        judge_cache,
        "So put what never changes first, and what changes most often last. A clock in the system prompt loses it all.",
        [
            "Keep the previous prompt in a variable, which starts as an empty list.",
            "Go through both prompts together with zip, and stop counting at the first pair that differs.",
        ],
        """
def tokens_read(prompts: list[list[str]]) -> int:
    total, previous = 0, []
    for prompt in prompts:
        shared = 0
        for old, new in zip(previous, prompt, strict=False):
            if old != new:
                break
            shared += 1
        total, previous = total + len(prompt) - shared, prompt
    return total
""",
    ),
]
