import contextlib
import os
import sqlite3
import subprocess
import time
from pathlib import PureWindowsPath

import pytest

from agentlab import ToolError
from agentlab.toolbox import database, standard_tools
from agentlab.toolbox.database import Database
from agentlab.toolbox.sqlite import uri_of

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def query(sql):
    return Database(None).query_database(sql)


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("SELECT name, price FROM products WHERE id = 4;", "name,price\nDesk,240.0"),
        ("-- note\nselect 'DROP TABLE x; ATTACH' AS \"delete\"", "delete\nDROP TABLE x; ATTACH"),
        ("SELECT NULL AS a, x'00ff' AS b, '北,京' AS c", 'a,b,c\nNULL,<2 bytes>,"北,京"'),
        ("SELECT id FROM products WHERE 0", "id\n(no rows)"),
        ("SELECT sum(value) AS s FROM json_each('[1, 2]')", "s\n3"),
    ],
)
def test_rows(sql, text):
    assert query(sql) == text


def test_the_tables_are_described_to_the_model(tmp_path):
    description = standard_tools(tmp_path)[1].schema["function"]["description"]
    assert "products(id INTEGER, name TEXT" in description and "orders(id INTEGER, product_id" in description


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "DROP TABLE t",
        "WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x",
        "CREATE TEMP TABLE u (a)",
        "ATTACH 'new.db' AS other",
        "VACUUM INTO 'copy.db'",
        "VACUUM",
        "PRAGMA journal_mode = WAL",
        "PRAGMA query_only = 0",
        "BEGIN EXCLUSIVE",
        "SELECT 1; DELETE FROM t",
        "SELECT load_extension('x')",
    ],
)
@pytest.mark.parametrize("sample", [False, True])
def test_nothing_can_write_or_create_a_file(tmp_path, monkeypatch, sql, sample):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "我的 #1?.db" if os.name != "nt" else tmp_path / "我的 #1.db"
    with contextlib.closing(sqlite3.connect(file)) as db:
        db.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1);")
    before = file.read_bytes()
    with pytest.raises(ToolError, match="read-only|one statement|not authorized"):
        Database(None if sample else file).query_database(sql.replace(" t", " orders") if sample else sql)
    assert file.read_bytes() == before and os.listdir(tmp_path) == [file.name]


def test_the_row_limit():
    lines = query(ENDLESS + "SELECT i FROM n").splitlines()
    assert lines[-2] == "100" and "first 100 rows" in lines[-1]
    assert query(ENDLESS + "SELECT i FROM n LIMIT 100").endswith("\n100")


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS + "SELECT count(*) FROM n",
        "SELECT trim(printf('%.*c', 900000, 'a'), printf('%.*c', 60000, 'b') || 'a')",  # one slow function call
    ],
)
def test_the_time_limit(monkeypatch, sql):
    monkeypatch.setattr(database, "SECONDS", 0.5)
    with pytest.raises(ToolError, match="time limit"):
        query(sql)


def test_a_stopped_query_leaves_no_reader_that_could_take_the_next_ones_rows(monkeypatch):
    communicate, finished = subprocess.Popen.communicate, []

    def slow_to_end(worker, job):
        output = communicate(worker, job)
        time.sleep(0.1)
        finished.append(worker)
        return output

    monkeypatch.setattr(subprocess.Popen, "communicate", slow_to_end)
    monkeypatch.setattr(database, "SECONDS", 0.3)
    with pytest.raises(ToolError):
        query(ENDLESS + "SELECT count(*) FROM n")
    assert len(finished) == 1


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT zeroblob(1000000000)", "too big"),
        (ENDLESS + "SELECT printf('%.*c', 900000, 'a') || i FROM n ORDER BY 1", "memory limit"),
        ("SELECT nope FROM products", "no such column: nope"),
        ("-- nothing", "not a query"),
        (" ", "Send one SELECT"),
    ],
)
def test_errors_name_their_cause(sql, reason):
    with pytest.raises(ToolError, match=reason):
        query(sql)


def test_a_wrong_database_is_refused_and_not_created(tmp_path):
    with pytest.raises(FileNotFoundError):
        standard_tools(tmp_path, database=tmp_path / "typo.db")
    with pytest.raises(ValueError, match="postgres:// is not supported"):
        standard_tools(tmp_path, database="postgres://me:pw@localhost/db")
    assert not os.listdir(tmp_path)


def test_a_database_as_people_really_have_them(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.executescript("""
            CREATE TABLE "Order Details" ("Unit Price" REAL, total REAL AS ("Unit Price" * 2));
            CREATE TABLE gone (a); CREATE VIEW stale AS SELECT * FROM gone; DROP TABLE gone;
            CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('green tea');
            CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (1, 0, 5);
        """)
    data = Database(tmp_path / "a.db")
    assert '"Order Details"("Unit Price" REAL, total REAL), notes(body)' in data.describe()
    assert data.query_database("SELECT body FROM notes WHERE notes MATCH 'tea'") == "body\ngreen tea"
    assert data.query_database("SELECT id FROM boxes WHERE high > 1") == "id\n1"
    assert data.query_database("SELECT * FROM pragma_foreign_key_list('notes')").endswith("(no rows)")
    with pytest.raises(ToolError, match="read-only"):
        data.query_database("INSERT INTO notes(notes) VALUES ('rebuild')")


def test_errors_and_reserved_words_are_told_as_they_are(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.execute('CREATE TABLE "order" ("group", name, "null", "current_date")')
    shop = Database(tmp_path / "a.db")
    assert shop.describe() == 'SQLite tables: "order"("group", name, "null", "current_date")'
    with pytest.raises(ToolError, match="no such column: authorized"):
        shop.query_database('SELECT authorized FROM "order"')


def test_a_unc_path_has_no_host_in_its_uri(tmp_path):
    assert uri_of(PureWindowsPath(r"\\nas\data\a b.db")) == "file:////nas/data/a%20b.db"
    assert uri_of(PureWindowsPath(r"C:\a#.db")) == "file:///C:/a%23.db"
