"""The capstone's agent, with its bookings in a database so that they outlast the program."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from openai import AsyncOpenAI, OpenAI

from agentlab import Agent, ToolError, tool


def sql(data: Path, query: str, *values: object) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(data / "rooms.db")) as database, database:
        # The key is what stops two people from booking one room at the same moment.
        database.execute("CREATE TABLE IF NOT EXISTS bookings (room, hour, team, PRIMARY KEY (room, hour))")
        return database.execute(query, values).fetchall()


def bookings(data: Path) -> dict[tuple[str, int], str]:
    return {(room, hour): team for room, hour, team in sql(data, "SELECT * FROM bookings")}


def make_agent(data: Path, client: OpenAI | AsyncOpenAI, model: str, approve: Callable, **options: Any) -> Agent:
    @tool
    def free_rooms(hour: int) -> list[str]:
        """List the meeting rooms that are free at an hour.

        Args:
            hour: From 9 to 17.
        """
        return [room for room in ("Oak", "Elm") if 9 <= hour <= 17 and (room, hour) not in bookings(data)]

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
        if not sql(data, "INSERT OR IGNORE INTO bookings VALUES (?, ?, ?) RETURNING team", room, hour, team):
            raise ToolError(f"{bookings(data).get((room, hour))} has {room} at {hour}.")
        return f"Booked {room} at {hour} for {team}."

    @tool(permission="confirm_always")
    def cancel(room: Literal["Oak", "Elm"], hour: int) -> str:
        """Cancel a booking.

        Args:
            room: The room that is booked.
            hour: When the booking starts.
        """
        if not sql(data, "DELETE FROM bookings WHERE room = ? AND hour = ? RETURNING team", room, hour):
            raise ToolError(f"Nobody has {room} at {hour}.")
        return f"Cancelled {room} at {hour}."

    return Agent([free_rooms, book, cancel], client, model, approve=approve, max_steps=6, **options)
