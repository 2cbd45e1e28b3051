"""The five tools of the course, and four for editing files. docs/tools.md gives their limits."""

from pathlib import Path

from agentlab.toolbox.calculator import calculate
from agentlab.toolbox.database import Database
from agentlab.toolbox.editing import CreateOnly, Editor
from agentlab.toolbox.files import READ_A_RANGE, Workspace
from agentlab.toolbox.weather import Weather
from agentlab.tools import Tool, tool

__all__ = ["editing_tools", "standard_tools"]


def standard_tools(
    workspace: Path | str, *, live_weather: bool = False, database: Path | str | None = None, overwrite: bool = True
) -> list[Tool]:
    """get_weather, query_database, calculate, read_file and write_file, in that order.

    Args:
        workspace: The only folder that the file tools can reach. It is created if it does not exist.
        live_weather: Ask Open-Meteo over the network, in place of the sample data.
        database: An SQLite file or a mysql:// URL, in place of the sample database.
        overwrite: With False, write_file only creates files. `editing_tools` can then change old ones.
    """
    files, data = (Workspace if overwrite else CreateOnly)(Path(workspace)), Database(database)
    query_database = tool(data.query_database, permission="confirm")
    query_database.schema["function"]["description"] += f" {data.describe()}"
    return [
        tool(Weather(live_weather).get_weather),
        query_database,
        tool(calculate),
        tool(files.read_file, permission="confirm", when_cut=READ_A_RANGE),
        tool(files.write_file, permission="confirm_always", preview=files.preview_write),
    ]


def editing_tools(workspace: Path | str) -> list[Tool]:
    """list_files, search_files, append_file and edit_file, in that order. They reach only this folder."""
    editor = Editor(Path(workspace))
    return [
        tool(editor.list_files, permission="confirm"),
        tool(editor.search_files, permission="confirm"),
        tool(editor.append_file, permission="confirm_always", preview=editor.preview_append),
        tool(editor.edit_file, permission="confirm_always", preview=editor.preview_edit),
    ]
