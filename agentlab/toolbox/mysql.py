"""Read-only queries on MySQL or MariaDB.

A read-only transaction does not stop DROP or INTO OUTFILE. Only the account's own rights do, so an account
that may do more than read is refused.
"""

import contextlib
import re
import ssl
import threading
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql

from agentlab.errors import ToolError
from agentlab.wire.errors import is_untrusted

HARMLESS = {"USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES"}
# Any account may change its own password, so the statement must also be a query. /*! ... */ is code, not a comment.
QUERY = re.compile(
    r"(?:[\s(]|(?:--[ \t]|#)[^\n]*|/\*(?!M?!).*?\*/)*+(?:select|with|show|describe|desc|explain)\b",
    re.IGNORECASE | re.DOTALL,
)
ROLES = re.compile(r"GRANT ((?:[`\"](?:[^`\"]|``|\"\")*+[`\"][@,]?)++) TO [`\"][^`\"]*+[`\"]@.*")  # those of the user
COLUMNS = """SELECT table_name, column_name, data_type FROM information_schema.columns
    WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position"""
URL_FORM = "Write the URL as mysql://user:password@host:3306/database, with @ : / ? # in the password percent-encoded."


class MySQL:
    dialect, quote = "MySQL", "`"

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or 3306
        except ValueError:
            raise ValueError(URL_FORM) from None  # the original error would quote the password
        if not (parts.hostname and parts.username and parts.path.strip("/")) or parts.fragment:
            raise ValueError(URL_FORM)
        self._login: dict[str, Any] = {
            "host": parts.hostname,
            "port": port,
            "user": unquote(parts.username),
            "password": unquote(parts.password or "").encode("utf-8"),
            "database": unquote(parts.path.strip("/")),
            **_tls_options(parts.query),
        }

    def columns(self, rows: int, seconds: float) -> Sequence[Sequence[Any]]:
        return self.query(COLUMNS, rows, seconds)[1]

    def unreserved(self, names: set[str]) -> set[str]:
        """Those of these words that need no quotes. Each version reserves others, so the server is asked."""
        found = set()
        with self._connect(5) as db:
            for name in names:
                with contextlib.suppress(pymysql.MySQLError):
                    db.cursor().execute(f"SELECT 1 AS {name}")
                    found.add(name)
        return found

    def query(self, sql: str, rows: int, seconds: float) -> tuple[list[str], Sequence[Sequence[Any]]]:
        with self._connect(seconds) as db:
            self._require_reader(db.cursor())
            if not QUERY.match(sql):
                raise ToolError(_why_no_query(db.cursor(), sql))
            # A query can lift the server's own time limit, so a second connection ends it when the time is up.
            deadline = time.monotonic() + seconds
            timer = threading.Timer(seconds, self._kill, [db])
            timer.start()
            try:
                return self._fetch(db, sql, rows)
            except pymysql.MySQLError as error:
                if time.monotonic() >= deadline:
                    raise ToolError(f"The query was stopped at the time limit of {seconds} seconds.") from None
                raise ToolError(f"MySQL says: {_said(error)}") from None
            finally:
                timer.cancel()

    def _fetch(self, db: Any, sql: str, rows: int) -> tuple[list[str], Sequence[Sequence[Any]]]:
        cursor = db.cursor(pymysql.cursors.SSCursor)  # unbuffered: rows past the limit are not loaded
        cursor.execute("START TRANSACTION READ ONLY")  # stops a view whose function writes with its author's rights
        cursor.execute(sql)
        columns, found = [column[0] for column in cursor.description or ()], cursor.fetchmany(rows)
        if len(found) == rows:
            self._kill(db, "QUERY")  # or closing the cursor would read all the rest
        with contextlib.suppress(pymysql.MySQLError):
            cursor.close()
        return columns, found

    def _connect(self, seconds: float) -> Any:
        try:
            return pymysql.connect(**self._login, charset="utf8mb4", connect_timeout=5, read_timeout=seconds + 1)
        except pymysql.MySQLError as error:
            raise ToolError(f"Cannot connect to MySQL: {_said(error)}") from None

    def _kill(self, db: Any, what: str = "CONNECTION") -> None:
        # If this fails, the read timeout still gives control back.
        with contextlib.suppress(ToolError, pymysql.MySQLError), self._connect(1) as other:
            other.cursor().execute(f"KILL {what} {db.thread_id():d}")

    def _require_reader(self, cursor: Any) -> None:
        grants = _grants(cursor)
        for roles in [match[1] for grant in grants if (match := ROLES.fullmatch(grant))]:
            with self._connect(5) as other:  # a role's rights are listed only while it is active
                other.cursor().execute(f"SET ROLE {roles}")
                grants += _grants(other.cursor())
        for grant in grants:
            rights = re.match(r"GRANT (.+?) ON ", re.sub(r"`[^`]*`| ?\([^)]*\)", "", grant))
            if rights and not set(rights[1].split(", ")) <= HARMLESS:  # other lines revoke a right, or give a role
                raise ToolError(
                    "This MySQL account has rights or roles beyond reading, and nothing else can stop a write. Make "
                    "one: CREATE USER 'reader' IDENTIFIED BY '...'; GRANT SELECT ON your_database.* TO 'reader';"
                )


def _tls_options(query: str) -> dict[str, Any]:
    """With either option, the server must have a certificate for its own name from a trusted authority."""
    options = dict(parse_qsl(query, keep_blank_values=True))
    file, mode = options.pop("ssl_ca", None), options.pop("ssl_mode", "VERIFY_IDENTITY")
    if options or mode.upper() != "VERIFY_IDENTITY" or file == "":
        raise ValueError(f"{URL_FORM} Its only options are ?ssl_ca=FILE and ?ssl_mode=VERIFY_IDENTITY.")
    try:
        return {"ssl": ssl.create_default_context(cafile=file)} if query else {}
    except OSError:
        raise ValueError(f"ssl_ca must name a file of certificates in PEM form, and {file} is not one.") from None


def _grants(cursor: Any) -> list[str]:
    cursor.execute("SHOW GRANTS")
    return [grant for (grant,) in cursor.fetchall()]


def _why_no_query(cursor: Any, sql: str) -> str:
    try:
        cursor.execute("PREPARE attempt FROM %s", [sql])  # this parses it, and runs nothing
    except pymysql.MySQLError as error:
        if error.args[0] == pymysql.constants.ER.PARSE_ERROR:
            return f"MySQL says: {_said(error)}"
    return "The database is read-only: only SELECT is allowed."


def _said(error: pymysql.MySQLError) -> str:
    """The driver's own errors, from 2000 on, go on to quote the operating system."""
    code, text = error.args[0], str(error.args[-1])
    if is_untrusted(error):
        return "its certificate is not from a trusted authority, or is for another name. Check ssl_ca and the host."
    return text.partition(" (")[0] if isinstance(code, int) and 2000 <= code < 3000 else text
