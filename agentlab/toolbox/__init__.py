"""The five tools of the course. docs/tools.md gives their limits."""

from pathlib import Path

from agentlab.toolbox.calculator import calculate
from agentlab.toolbox.database import Database
from agentlab.toolbox.files import READ_A_RANGE, Workspace
from agentlab.toolbox.weather import Weather
from agentlab.tools import Tool, tool

__all__ = ["standard_tools"]


def standard_tools(
    workspace: Path | str, *, live_weather: bool = False, database: Path | str | None = None
) -> list[Tool]:
    """get_weather, query_database, calculate, read_file and write_file, in that order.

    Args:
        workspace: The only folder that the file tools can reach. It is created if it does not exist.
        live_weather: Ask Open-Meteo over the network, in place of the sample data.
        database: An SQLite file or a mysql:// URL, in place of the sample database.
    """
    files, data = Workspace(Path(workspace)), Database(database)
    query_database = tool(data.query_database, permission="confirm")
    query_database.schema["function"]["description"] += f" {data.describe()}"
    return [
        tool(Weather(live_weather).get_weather),
        query_database,
        tool(calculate),
        tool(files.read_file, permission="confirm", when_cut=READ_A_RANGE),
        tool(files.write_file, permission="confirm_always", preview=files.changes),
    ]
