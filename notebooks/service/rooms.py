"""The capstone's agent, for many users. Its bookings are in a database, and each run's `deps` is a team's name."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from openai import AsyncOpenAI, OpenAI

from agentlab import Agent, RunContext, ToolError, tool


def sql(data: Path, query: str, *values: object) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(data / "rooms.db")) as database, database:
        # The key is what stops two people from booking one room at the same moment.
        database.execute("CREATE TABLE IF NOT EXISTS bookings (room, hour, team, PRIMARY KEY (room, hour))")
        database.execute("CREATE TABLE IF NOT EXISTS tickets (id PRIMARY KEY, team, run)")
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

    @tool
    def my_bookings(ctx: RunContext[str]) -> list[str]:
        """List the user's own bookings."""
        return [f"{room} at {hour}" for (room, hour), team in bookings(data).items() if team == ctx.deps]

    @tool(permission="confirm")
    def book(ctx: RunContext[str], room: Literal["Oak", "Elm"], hour: int) -> str:
        """Book a meeting room for one hour.

        Args:
            room: The room to book.
            hour: When it starts, from 9 to 17.
        """
        if not 9 <= hour <= 17:
            raise ToolError("Rooms can be booked from 9 to 17.")
        if not sql(data, "INSERT OR IGNORE INTO bookings VALUES (?, ?, ?) RETURNING team", room, hour, ctx.deps):
            raise ToolError(f"{room} is taken at {hour}.")
        return f"Booked {room} at {hour} for {ctx.deps}."

    @tool(permission="confirm_always")
    def cancel(ctx: RunContext[str], room: Literal["Oak", "Elm"], hour: int) -> str:
        """Cancel a booking.

        Args:
            room: The room that is booked.
            hour: When the booking starts.
        """
        if not sql(data, "DELETE FROM bookings WHERE (room, hour, team) = (?, ?, ?) RETURNING 1", room, hour, ctx.deps):
            raise ToolError(f"You have no booking of {room} at {hour}.")
        return f"Cancelled {room} at {hour}."

    return Agent([free_rooms, my_bookings, book, cancel], client, model, approve=approve, max_steps=6, **options)
