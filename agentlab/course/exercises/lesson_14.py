"""The exercises of lesson 14."""

from typing import Any

from agentlab.course.exercises.judging import Exercise, brief, expect
from agentlab.course.exercises.rooms import judge_agent
from agentlab.course.exercises.scoring import misses
from agentlab.language import N_, tr

CAUSES = {  # the right one, and where to look
    "A": ("tool not offered", N_("Read what each step sent. What could the model have called?")),
    "B": ("no return value", N_("The limit only ended it. Why did the model ask again? Read the first result.")),
    "C": (
        "history not passed",
        N_("Count the messages that the second question was sent with. Was any left out to fit?"),
    ),
}


def judge_debug(diagnosis: Any) -> None:
    expect(
        isinstance(diagnosis, dict) and set(diagnosis) == set(CAUSES), tr('Pass a dict with the keys "A", "B" and "C".')
    )
    if all(cause is ... for cause in diagnosis.values()):
        raise NotImplementedError
    for letter, (cause, clue) in CAUSES.items():
        given = diagnosis[letter]
        expect(given is not ..., tr("So far so good. {letter} is still to do.", letter=letter))
        expect(
            str(given).strip().lower() == cause,
            tr("{letter} is not {given}. {clue}", letter=letter, given=brief(given), clue=tr(clue)),
        )


def judge_loop(loop: Any) -> None:
    for fault, miss in misses(loop):
        expect(not miss, tr("{fault} (lesson {lesson}): {miss}", fault=fault.name, lesson=fault.lesson, miss=miss))


EXERCISES = [
    Exercise(
        "14-agent",
        judge_agent,
        "Whatever a model says, no room is booked twice and nothing changes unasked. Now talk to it.",
        [
            "Define the three functions inside make_agent, so that they see its `bookings`. Decorate each with @tool.",
            'Literal["Oak", "Elm"] as a type hint refuses other rooms, and tells the model which there are.',
            "Raise ToolError for a bad hour or a taken room. Describe parameters under Args: in the docstring.",
        ],
        '''
def make_agent(client: OpenAI, model: str, bookings: dict, approve: Callable) -> Agent:
    @tool
    def free_rooms(hour: int) -> list[str]:
        """List the meeting rooms that are free at an hour.

        Args:
            hour: From 9 to 17.
        """
        return [room for room in ("Oak", "Elm") if hour in range(9, 18) and (room, hour) not in bookings]

    @tool(permission="confirm")
    def book(room: Literal["Oak", "Elm"], hour: int, team: str) -> str:
        """Book a meeting room for one hour.

        Args:
            room: The room to book.
            hour: When it starts, from 9 to 17.
            team: Who it is for.
        """
        if not 9 <= hour <= 17:
            raise ToolError("Rooms can be booked from 9 to 17.")
        if (room, hour) in bookings:
            raise ToolError(f"{bookings[room, hour]} has {room} at {hour}. Try another room or hour.")
        bookings[room, hour] = team
        return f"Booked {room} at {hour} for {team}."

    @tool(permission="confirm_always")
    def cancel(room: Literal["Oak", "Elm"], hour: int) -> str:
        """Cancel a booking.

        Args:
            room: The room that is booked.
            hour: When the booking starts.
        """
        if (room, hour) not in bookings:
            raise ToolError(f"Nobody has {room} at {hour}.")
        return f"Cancelled {room} at {hour} for {bookings.pop((room, hour))}."

    return Agent([free_rooms, book, cancel], client, model, approve=approve, max_steps=6)
''',
    ),
    Exercise(
        "14-debug",
        judge_debug,
        "The cures: put book in the list, return instead of print, and pass history=run.messages.",
        [
            "The quiet rows say what was sent: how many messages, and which tools.",
            "None is encoded as null. And a second question should be sent with more than one message.",
        ],
        'diagnosis = {"A": "tool not offered", "B": "no return value", "C": "history not passed"}',
    ),
    Exercise(
        "14-loop",
        judge_loop,
        "Your loop meets every fault on the scorecard, and you know why each of its lines is there.",
        [
            "Put one call's path in an inner function: look up, decode, rename, approve, run. Catch every Exception.",
            "If a reply has no tool_calls, put what calls_to_run(text, names) finds into the message, with ids.",
            "Keep a list of (name, arguments, result), and stop when stale(pairs) reaches 4. Cut each result short.",
        ],
        """
def my_loop(client: OpenAI, question: str, tools: list[Tool], approve: Callable, timeout: float) -> str | None:
    messages, by_name, pairs = [{"role": "user", "content": question}], {each.name: each for each in tools}, []

    def run(name: str, text: str) -> str:
        if name not in by_name:
            return f"Error: there is no tool named {name}. The tools are: {', '.join(by_name)}."
        try:
            chosen = by_name[name]
            arguments = rename(json.loads(text), list(chosen.schema["function"]["parameters"]["properties"]))
            if chosen.permission != "auto" and approve(name, arguments) is not True:
                return "Denied: the user did not allow it, so it did not run."
            return str(with_timeout(functools.partial(chosen, **arguments), timeout))
        except Exception as error:
            return f"Error: {type(error).__name__}: {error}"

    for step in range(20):
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=[each.schema for each in tools])
        message = reply.choices[0].message.to_dict()
        calls = message.get("tool_calls") or [
            {"id": f"text_{step}_{n}", "type": "function", "function": c | {"arguments": json.dumps(c["arguments"])}}
            for n, c in enumerate(calls_to_run(message.get("content") or "", by_name))
        ]
        if not calls:
            return message.get("content")
        messages.append(message | {"tool_calls": calls})
        for call in calls:
            name, text = call["function"]["name"], call["function"]["arguments"]
            result = run(name, text)
            pairs.append((name, text, result))
            if len(result) > 20_000:
                result = result[:20_000] + " [The rest was cut.]"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if stale(pairs) >= 4:
            break
    return None
""",
    ),
]
