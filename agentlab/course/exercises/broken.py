"""The capstone's three broken agents. Reading this file spoils the exercise."""

import contextlib
import io

from agentlab import Agent, Run, tool
from agentlab.course.errors import CourseError
from agentlab.language import tr
from agentlab.testing.scripts import Script, asks_for


def free_rooms(hour: int) -> str:
    """Name the rooms that are free at an hour."""
    return "Elm"


def book(room: str, hour: int, team: str) -> str:
    """Book a room."""
    return f"Booked {room} at {hour} for {team}."


def _a() -> list[Run]:
    script = Script([asks_for("free_rooms", hour=14), "Elm is free, and I have booked it for Design at 14."])
    return [Agent([tool(free_rooms)], script.client, "scripted").run("Book any free room at 14 for Design.")]


def _b() -> list[Run]:
    def free_rooms(hour: int) -> None:
        """Name the rooms that are free at an hour."""
        print("Elm")

    script = Script([asks_for("free_rooms", hour=14)] * 3)
    with contextlib.redirect_stdout(io.StringIO()):
        return [
            Agent([tool(free_rooms), tool(book)], script.client, "scripted", max_steps=3).run("What is free at 14?")
        ]


def _c() -> list[Run]:
    booking = asks_for("book", room="it", hour=9, team="Design")
    script = Script([asks_for("free_rooms", hour=14), "Elm is free at 14.", booking, "I have booked it."])
    agent = Agent([tool(free_rooms), tool(book)], script.client, "scripted")
    return [agent.run("What is free at 14?"), agent.run("Good. Book it for Design.")]


def broken_runs(letter: str) -> list[Run]:
    """What one of the capstone's broken agents does, on scripted replies."""
    if letter not in ("A", "B", "C"):
        raise CourseError(tr('The broken agents are "A", "B" and "C".'))
    return {"A": _a, "B": _b, "C": _c}[letter]()
