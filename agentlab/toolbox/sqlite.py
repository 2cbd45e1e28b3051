"""Read-only queries on SQLite, each in a short-lived process that runs sqlite_worker.py."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from concurrent import futures
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from agentlab.cancel import CancelToken, TimedOut, current_token
from agentlab.drivers import keeper
from agentlab.drivers.waiting import GRACE, Blocking, drive, in_thread
from agentlab.errors import ToolError


class SQLite:
    dialect, quote = "SQLite", '"'

    def __init__(self, file: Path | None) -> None:
        """No file means the sample database."""
        if file and not file.is_file():
            raise FileNotFoundError("The database is neither an existing SQLite file nor a mysql:// URL.")
        self._uri = uri_of(file.resolve()) if file else None

    def columns(self, rows: int, seconds: float) -> Sequence[Sequence[Any]]:
        return self.query(None, rows, seconds)[1]

    def unreserved(self, names: set[str]) -> set[str]:
        """Those of these words that stand for a column when they are written without quotes."""
        found = set()
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            for name in names:
                with contextlib.suppress(sqlite3.Error):
                    found |= {value for (value,) in db.execute(f'SELECT {name} FROM (SELECT ? AS "{name}")', [name])}
        return found & names

    def query(self, sql: str | None, rows: int, seconds: float) -> tuple[list[str], Sequence[Sequence[Any]]]:
        command = keeper.kept([sys.executable, "-I", "-S", str(Path(__file__).with_name("sqlite_worker.py"))])
        job = json.dumps({"uri": self._uri, "sql": sql, "rows": rows}).encode("utf-8")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as worker:
            talk = in_thread(lambda: worker.communicate(job)[0])
            try:
                output = drive(Blocking().wait(talk, CancelToken(current_token.get()), seconds)).result()
            except TimedOut:
                raise ToolError(f"The query was stopped at the time limit of {seconds} seconds.") from None
            finally:
                keeper.kill(worker)
                futures.wait([talk], GRACE)  # or it could read from the next pipe that gets this one's number
        if not output:
            raise ToolError("The query's process ended without a result.")
        answer = json.loads(output)
        if "error" in answer:
            raise ToolError(answer["error"])
        return answer["columns"], answer["rows"]


def uri_of(file: PurePath) -> str:
    """In `as_uri`, the server of a UNC path is the URI's host, which SQLite refuses."""
    path = file.as_posix()
    return "file://" + quote(os.fsencode(path if path.startswith("/") else f"/{path}"), safe="/:")
