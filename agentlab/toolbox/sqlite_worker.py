"""Run one SQLite query, read-only: a job comes in on standard input as JSON, and the rows go out the same way.

This is a program of its own because SQLite cannot be stopped inside one slow function, such as `trim` on a long
string, and because its memory limit holds for a whole process. The caller kills it when its time is up.
It starts afresh for each query, so it does without pathlib and typing, which are slow to import.
"""

import contextlib
import json
import os
import sqlite3
import sys

MAX_VALUE_BYTES = 1_000_000
MAX_MEMORY_BYTES = 256 * 1024 * 1024
MAX_RESULT_CHARACTERS = 10_000_000
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
DESCRIBING = {"table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list"}
TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
refused: list[int] = []  # SQLite's own error does not always say that this was the cause


def authorize(action: int, subject: str | None, *_: str | None) -> int:
    """SQLite asks this about everything that a statement would do, so no keyword is ever searched for."""
    pragma = str(subject).lower() if action == sqlite3.SQLITE_PRAGMA else None
    allowed = action in READING or pragma in DESCRIBING or pragma == "data_version"  # full-text search asks for that
    if not allowed:
        refused.append(action)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def connect(uri: str | None) -> sqlite3.Connection:
    db = sqlite3.connect(f"{uri}?mode=ro" if uri else ":memory:", uri=True, isolation_level=None)
    if uri is None:
        with open(os.path.join(os.path.dirname(__file__), "sample.sql"), encoding="utf-8") as sample:
            db.executescript(sample.read())
    db.execute("PRAGMA temp_store = MEMORY")  # or a large sort would create files
    db.execute(f"PRAGMA hard_heap_limit = {MAX_MEMORY_BYTES}")
    return db


def describe(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Each column as (table, name, type)."""
    columns: list[tuple[str, str, str]] = []
    for (table,) in db.execute(TABLES).fetchall():
        with contextlib.suppress(sqlite3.Error):  # a view of a dropped table must not spoil the rest
            columns += db.execute("SELECT ?1, name, type FROM pragma_table_xinfo(?1) WHERE hidden != 1", [table])
    return columns


def lock_down(db: sqlite3.Connection) -> None:
    # Opening a virtual table or a table-valued function looks like a write, so it must come before the authorizer.
    describe(db)
    for function in ("json_each", "json_tree", *(f"pragma_{name}" for name in DESCRIBING)):
        with contextlib.suppress(sqlite3.Error):  # an older SQLite may lack one
            db.execute(f"SELECT * FROM {function} LIMIT 0")
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    db.set_authorizer(authorize)  # mode=ro alone would let ATTACH and VACUUM INTO create files


def answer(uri: str | None, sql: str | None, rows: int) -> dict[str, object]:
    """The rows of a query, or with no query the database's columns."""
    try:
        db = connect(uri)
        if sql is None:
            return {"columns": ["table", "name", "type"], "rows": describe(db)[:rows]}
        lock_down(db)
        cursor = db.execute(sql)
        found: list[list[object]] = []
        size = 0
        while len(found) < rows and (row := cursor.fetchone()):
            found.append([f"<{len(value)} bytes>" if isinstance(value, bytes) else value for value in row])
            size += len(str(found[-1]))
            if size > MAX_RESULT_CHARACTERS:
                return {"error": "The result is too large. Select fewer or shorter columns."}
    except MemoryError:
        return {"error": "The query was stopped at its memory limit."}
    except (sqlite3.Error, ValueError) as error:
        if refused:
            return {"error": "The database is read-only: only SELECT is allowed."}
        return {"error": f"SQLite says: {error}"}
    if cursor.description is None:
        return {"error": "That is not a query. Send one SELECT statement."}
    return {"columns": [column[0] for column in cursor.description], "rows": found}


if __name__ == "__main__":
    print(json.dumps(answer(**json.load(sys.stdin))))
