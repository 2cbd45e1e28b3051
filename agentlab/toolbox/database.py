"""The query_database tool: choose an engine, describe its tables to the model, and print its rows."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentlab.errors import ToolError
from agentlab.text import shorten
from agentlab.toolbox.sqlite import SQLite

if TYPE_CHECKING:
    from agentlab.toolbox.mysql import MySQL

SECONDS = 5
MAX_ROWS = 100
MAX_CELL = 1_000
MAX_SQL = 20_000
MAX_DESCRIPTION = 4_000


class Database:
    def __init__(self, database: Path | str | None) -> None:
        self._engine = _engine(database)

    def query_database(self, sql: str) -> str:
        """Run a read-only SQL query and return the rows.

        Args:
            sql: One SELECT statement.
        """
        if not 0 < len(sql.strip()) <= MAX_SQL:
            raise ToolError(f"Send one SELECT statement of at most {MAX_SQL:,} characters.")
        return _as_text(*self._engine.query(sql, MAX_ROWS + 1, SECONDS))

    def describe(self) -> str:
        """The tables and their columns, without which a model can only guess."""
        columns = self._engine.columns(MAX_DESCRIPTION, SECONDS)
        names = {name for row in columns for name in row[:2]}
        bare = self._engine.unreserved({name for name in names if name.isidentifier()})
        quote = self._engine.quote
        written = {name: name if name in bare else quote + name.replace(quote, quote * 2) + quote for name in names}
        tables: dict[str, list[str]] = {}
        for table, column, kind in columns:
            tables.setdefault(written[table], []).append(f"{written[column]} {kind}".strip())
        listed = ", ".join(f"{table}({', '.join(columns)})" for table, columns in tables.items())
        return f"{self._engine.dialect} tables: {shorten(listed, MAX_DESCRIPTION)}"


def _engine(database: Path | str | None) -> "SQLite | MySQL":
    if database is None:
        return SQLite(None)
    scheme, is_url, _ = str(database).partition("://")
    if not is_url:
        return SQLite(Path(os.path.expanduser(database)))
    if scheme.split("+")[0] not in ("mysql", "mariadb"):
        raise ValueError(f"{scheme}:// is not supported. Give the path of an SQLite file, or a mysql:// URL.")
    try:
        from agentlab.toolbox.mysql import MySQL
    except ModuleNotFoundError:
        raise ModuleNotFoundError('MySQL needs a driver. In the checkout, run: pip install ".[mysql]"') from None
    return MySQL(str(database))


def _as_text(columns: list[str], rows: Sequence[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in [columns, *rows[:MAX_ROWS]])
    if len(rows) > MAX_ROWS:
        text.write(f"(Only the first {MAX_ROWS} rows are shown: that is the limit. Filter or aggregate the rest.)")
    elif not rows:
        text.write("(no rows)")
    return text.getvalue().removesuffix("\n")


def _cell(value: object) -> str:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    return "NULL" if value is None else shorten(str(value), MAX_CELL)
