"""The exercises of lesson 02."""

import json
from typing import Any

from agentlab.course.exercises.judging import Exercise, attempt, brief, expect, plain_cause, script_of
from agentlab.language import tr
from agentlab.testing.scripts import Line, asks_for
from agentlab.text import Json


def judge_cost(prompt_tokens: Any) -> None:
    for first, growth, steps in [(500, 40, 3), (500, 40, 1), (120, 75, 20)]:
        case = tr("first={first}, growth={growth} and steps={steps}", first=first, growth=growth, steps=steps)
        got = attempt(case, prompt_tokens, first, growth, steps)
        expect(isinstance(got, int | float), tr("Return a number, not {got}.", got=brief(got)))
        right = sum(first + growth * step for step in range(steps))
        last, extra = first + growth * (steps - 1), growth * steps
        wrong = {
            last: tr("That is the last request alone. Every request before it is paid for too."),
            first + extra: tr("That counts each token once, but the history is sent again at every step."),
            first * steps: tr("That leaves out the growth: each request is longer than the one before."),
            right + extra: tr("That is one growth too many at each step: the first request has not grown yet."),
        }
        total = tr("For {case} the total is {right}, not {got}.", case=case, right=right, got=got)
        expect(got == right, f"{total} {wrong.get(got, '')}".strip())


def _asks(*ids: str) -> Json:
    calls = [{"id": id_, "type": "function", "function": {"name": "f", "arguments": "{}"}} for id_ in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def _answers(call_id: str) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": "ok"}


def judge_unanswered(unanswered: Any) -> None:
    cases: list[tuple[str, list[Json], list[str]]] = [
        (tr("a call has no result"), [_asks("a")], ["a"]),
        (tr("every call has its result"), [_asks("a"), _answers("a"), {"role": "assistant", "content": "Done."}], []),
        (tr("only the second of three calls has a result"), [_asks("a", "b", "c"), _answers("b")], ["a", "c"]),
        (tr("the call without a result is not in the last reply"), [_asks("a"), _asks("b"), _answers("b")], ["a"]),
        (tr("tool_calls is None"), [{"role": "assistant", "content": "Hi.", "tool_calls": None}], []),
        (tr("a later call uses the id of one that was answered"), [_asks("a"), _answers("a"), _asks("a")], ["a"]),
        (tr("a later call uses the id of one that was not"), [_asks("a"), _asks("a"), _answers("a")], ["a"]),
    ]
    why = tr("Not every message has every key, and tool_calls can be None.")
    for case, messages, right in cases:
        history = [{"role": "user", "content": "Go."}, *messages]
        got = attempt(case, unanswered, history, causes={KeyError: why, TypeError: why})
        expect(isinstance(got, list | set | tuple), tr("Return a list of ids, not {got}.", got=brief(got)))
        expect(
            sorted(got, key=str) == right,
            tr("When {case}, the answer is {right}, but you returned {got}.", case=case, right=right, got=brief(got)),
        )


def _divide(a: int, b: int) -> float:
    return a / b


def _trial(
    my_agent: Any, case: str, lines: list[Line], too_many: str, max_steps: int = 5, after_calls: str = "tool_calls"
) -> tuple[Any, list[Json]]:
    """Run the learner's loop on a script. Returns its answer and its requests."""
    parameters = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
    schemas = [{"type": "function", "function": {"name": "divide", "parameters": parameters}}]
    script = script_of(lines, too_many, after_calls)
    causes: dict[type[Exception], str] = {
        ZeroDivisionError: tr("A tool's exception must go back to the model as the call's result."),
        KeyError: tr("Look tools up in `functions`, and send an unknown name back to the model as an error."),
        json.JSONDecodeError: tr("Arguments that are not JSON must go back to the model as an error."),
    }
    got = attempt(case, my_agent, script.client, "Go.", {"divide": _divide}, schemas, max_steps, causes=causes)
    expect(script.requests, tr("No request arrived. Use the client that is passed in."))
    for request in script.requests:
        expect(request.get("tools") == schemas, tr("Every request must offer the tools: pass tools=schemas."))
        expect(
            "Go." in str(request["messages"]), tr("A request has lost the question. Send the whole history each time.")
        )
    return got, script.requests


def _results(requests: list[Json]) -> list[str]:
    return [str(message["content"]) for message in requests[-1]["messages"] if message["role"] == "tool"]


def judge_loop(my_agent: Any) -> None:
    went_on = tr("The model answered without a call, but your loop went on. Return at that point.")
    got, _ = _trial(my_agent, tr("the model answers at once"), ["Hello."], went_on)
    expect(got == "Hello.", tr("Return the text of the model's answer, not {got}.", got=brief(got)))

    lines: list[Line] = [
        [asks_for("divide", a=9, b=2), asks_for("divide", b=4, a=1)],
        asks_for("divide", a=7, b=2),
        "Done.",
    ]
    got, requests = _trial(my_agent, tr("the model makes two calls in one reply, then a third"), lines, went_on)
    expect(len(requests) == 3, tr("The model still wanted a tool, but your loop had stopped. Go on until it answers."))
    results = _results(requests)
    expect(
        len(results) == 3,
        tr("The last request should hold all three results, but it holds {count}.", count=len(results)),
    )
    slip = next((cause for result in results if (cause := plain_cause(result))), "")  # its own `except` may hide one
    expect(not slip, tr("Your loop sent {sent}. {slip}", sent=brief(results[0]), slip=slip))
    expect("after **" not in results[0], tr("The arguments are a string of JSON. Decode them with json.loads."))
    not_found = "divide" in results[0] and "argument" not in results[0] and "4.5" not in results[0]
    expect(
        not not_found,
        tr("Your loop sent {sent}. Look the tool up in `functions`, not in a registry.", sent=brief(results[0])),
    )
    right = all(value in result for value, result in zip(("4.5", "0.25", "3.5"), results, strict=True))
    expect(
        right, tr("The results should be 4.5, 0.25 and 3.5, not {got}. Pass the arguments by name.", got=brief(results))
    )
    expect(got == "Done.", tr("Return the text of the model's last reply, not {got}.", got=brief(got)))

    lines = [asks_for("divide", a=1, b=1), "Done."]
    got, _ = _trial(my_agent, tr("a reply with a call ends in 'stop'"), lines, went_on, after_calls="stop")
    expect(got == "Done.", tr("Some servers set finish_reason to 'stop' on a reply with calls. Go by tool_calls."))

    for case, line, clue in [
        (tr("a tool raises"), asks_for("divide", a=1, b=0), "zero"),
        (tr("the model names a tool that does not exist"), asks_for("subtract", a=1, b=2), ""),
        (tr("the arguments are not JSON"), asks_for("divide", '{"a": 1,'), ""),
    ]:
        got, requests = _trial(my_agent, case, [line, "Sorry."], went_on)
        expect(
            got == "Sorry.",
            tr("When {case}, tell the model and let it reply. Your loop returned {got}.", case=case, got=brief(got)),
        )
        told = "".join(_results(requests))
        expect(
            told and clue in told.lower(),
            tr("When {case}, the result must say what went wrong, not {told!r}.", case=case, told=told),
        )

    too_many = tr("With max_steps=3 your loop sent a fourth request. It must stop at the step limit.")
    got, requests = _trial(
        my_agent, tr("the model never answers"), [asks_for("divide", a=1, b=1)] * 3, too_many, max_steps=3
    )
    expect(
        len(requests) == 3,
        tr("max_steps=3 allows three requests, but your loop stopped after {count}.", count=len(requests)),
    )
    expect(got is None, tr("At the step limit there is no answer, so return None, not {got}.", got=brief(got)))


EXERCISES = [
    Exercise(
        "02-cost",
        judge_cost,
        "Try prompt_tokens(500, 200, 10) and then 100 steps: ten times the steps, seventy-four times the tokens.",
        ["Write down the size of requests 1, 2 and 3.", "Counting from 0, request k holds first + k * growth tokens."],
        """
def prompt_tokens(first: int, growth: int, steps: int) -> int:
    return sum(first + growth * step for step in range(steps))
""",
    ),
    Exercise(
        "02-unanswered",
        judge_unanswered,
        "That finds a missing result. A server also wants each result straight after its call.",
        [
            "Walk through the messages in order, and keep a list of the ids that are waiting.",
            'A message with calls adds ids, and a tool message removes one. Use message.get("tool_calls") or [].',
        ],
        """
def unanswered(messages: list[dict]) -> list[str]:
    waiting = []
    for message in messages:
        waiting += [call["id"] for call in message.get("tool_calls") or []]
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
    return waiting
""",
    ),
    Exercise(
        "02-loop",
        judge_loop,
        "Your loop came through several calls, three kinds of fault and a model that never stops.",
        [
            "The outline: for each step, ask; keep the reply; if it has no calls, return its text; answer each call.",
            "Append the model's message before the results, and make each result a string.",
            "One try can cover the look-up, json.loads and the call. In the except, make the error the result.",
        ],
        """
def my_agent(client: OpenAI, question: str, functions: dict, schemas: list, max_steps: int) -> str | None:
    messages = [{"role": "user", "content": question}]
    for _ in range(max_steps):
        message = client.chat.completions.create(model=MODEL, messages=messages, tools=schemas).choices[0].message
        messages.append(message.to_dict())
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            try:
                result = functions[call.function.name](**json.loads(call.function.arguments))
            except Exception as error:
                result = f"Error: {type(error).__name__}: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})
    return None
""",
    ),
]
