"""Against a real MariaDB server, started here on loopback with its data in a temporary folder."""

import contextlib
import getpass
import os
import shutil
import subprocess
import tempfile

import pymysql
import pytest
from helpers import certificate, free_port, wait_for

from agentlab import ToolError
from agentlab.toolbox import database, standard_tools
from agentlab.toolbox.database import Database

SET_UP = [
    "CREATE DATABASE shop CHARACTER SET utf8mb4",
    "USE shop",
    "CREATE TABLE items (id INT, name TEXT, price DECIMAL(5, 2))",
    "INSERT INTO items VALUES (1, '茶', 2.50)",
    "CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM items; RETURN 1; END",
    "CREATE VIEW trap AS SELECT wipe() AS n",
    "CREATE TABLE `order` (`key` INT)",
    "CREATE ROLE admin, editor, viewer",
    "GRANT DELETE ON shop.* TO editor",
    "GRANT editor TO admin",
    "GRANT SELECT ON shop.* TO viewer",
    "CREATE USER analyst IDENTIFIED BY 'p@ss'",
    "GRANT viewer TO analyst",
    "SET DEFAULT ROLE viewer FOR analyst",
    "CREATE USER reader IDENTIFIED BY 'p@ss', writer IDENTIFIED BY 'p@ss', deputy IDENTIFIED BY 'p@ss'",
    "GRANT SELECT ON shop.* TO reader, writer, deputy",
    "GRANT UPDATE (name) ON shop.items TO writer",
    "GRANT admin TO deputy",
]


@pytest.fixture(scope="module")
def mariadb():
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    install, daemon = (shutil.which(name, path=path) for name in ("mariadb-install-db", "mariadbd"))
    if not (install and daemon):
        pytest.skip("MariaDB is not installed")
    port = free_port()

    def connect():
        with contextlib.suppress(pymysql.MySQLError):
            return pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True)

    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *common, *options], check=True, capture_output=True)
        options = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
        options += [f"--ssl-cert={certificate(folder, 'server')}", f"--ssl-key={folder}/server.key"]
        with subprocess.Popen([daemon, *common, *options], stderr=subprocess.DEVNULL) as server:
            try:
                with wait_for(connect) as root, root.cursor() as cursor:
                    for statement in SET_UP:
                        cursor.execute(statement)
                    cursor.url = lambda login="reader:p%40ss": f"mysql://{login}@127.0.0.1:{port}/shop"
                    cursor.certificate = f"{folder}/server.pem"
                    yield cursor
            finally:
                server.terminate()


def test_rows_and_tables(mariadb, tmp_path):
    query = standard_tools(tmp_path, database=mariadb.url())[1]
    assert "MySQL tables: items(id int, name text, price decimal)" in query.schema["function"]["description"]
    assert query("/* all */ (SELECT * FROM items)") == "id,name,price\n1,茶,2.50"
    assert query("SELECT 'DROP TABLE items; 100%' AS a;") == "a\nDROP TABLE items; 100%"


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE items",
        "TRUNCATE items",
        "SELECT 1; DELETE FROM items",
        "SELECT * FROM trap",
        "SELECT * FROM items INTO OUTFILE '{file}'",
        "SET PASSWORD = PASSWORD('changed')",
        "/*! SET PASSWORD = PASSWORD('changed') -- */ SELECT \n */",
        "/*M! SET STATEMENT tx_read_only = 0 FOR */ SELECT * FROM trap",
    ],
)
def test_nothing_can_write(mariadb, tmp_path, sql):
    shop = Database(mariadb.url())
    with pytest.raises(ToolError, match="read-only|MySQL says"):
        shop.query_database(sql.format(file=tmp_path / "out"))
    assert shop.query_database("SELECT count(*) AS n FROM items") == "n\n1" and not os.listdir(tmp_path)


@pytest.mark.parametrize("login", ["root", "writer:p%40ss", "deputy:p%40ss"])
def test_an_account_that_could_write_is_refused(mariadb, tmp_path, login):
    with pytest.raises(ToolError, match="GRANT SELECT"):
        standard_tools(tmp_path, database=mariadb.url(login))


def test_a_role_that_only_reads_is_enough_and_reserved_words_are_quoted(mariadb):
    assert Database(mariadb.url("analyst:p%40ss")).describe().endswith("`order`(`key` int)")


@pytest.mark.parametrize("sql", ["SELEC * FROM items", "SELECT nope FROM items", "What is in stock?"])
def test_an_error_is_not_called_a_refused_write(mariadb, sql):
    with pytest.raises(ToolError, match="MySQL says: (You have an error|Unknown column)"):
        Database(mariadb.url()).query_database(sql)


def test_a_refused_connection_is_not_told_in_the_systems_words():
    with pytest.raises(ToolError, match=r"server on '127.0.0.1'$"):
        Database(f"mysql://a:b@127.0.0.1:{free_port()}/shop").describe()


def test_the_row_limit(mariadb):
    assert "\n100\n(Only the first 100 rows" in Database(mariadb.url()).query_database(
        "SELECT * FROM seq_1_to_9000000000"
    )


def test_a_slow_query_is_ended_on_the_server_too(mariadb, monkeypatch):
    monkeypatch.setattr(database, "SECONDS", 0.5)
    with pytest.raises(ToolError):
        Database(mariadb.url()).query_database("SELECT BENCHMARK(90000000000, MD5('x'))")
    wait_for(lambda: not mariadb.execute("SELECT 1 FROM information_schema.processlist WHERE user = 'reader'"), 20)


@pytest.mark.parametrize("login", ["reader:hunter2", "reader:hunter2/x", "reader:hunter2#x"])
def test_errors_do_not_quote_the_password(mariadb, tmp_path, login):
    with pytest.raises((ToolError, ValueError), match="Access denied|percent-encoded") as caught:
        standard_tools(tmp_path, database=mariadb.url(login))
    assert "hunter2" not in str(caught.value)


def test_the_servers_certificate_can_be_verified(mariadb, tmp_path):
    trusted = f"?ssl_ca={mariadb.certificate}"
    assert "TLS" in Database(mariadb.url() + trusted).query_database("SHOW STATUS LIKE 'Ssl_version'")
    by_another_name = mariadb.url().replace("127.0.0.1", "localhost") + trusted
    untrusted = [f"?ssl_ca={certificate(tmp_path, 'other')}", "?ssl_mode=VERIFY_IDENTITY"]
    for url in [by_another_name, *(mariadb.url() + options for options in untrusted)]:
        with pytest.raises(ToolError, match="certificate"):
            Database(url).query_database("SELECT 1")


@pytest.mark.parametrize("options", ["ssl_mode=DISABLED", "ssl_ca=", "sslca=a.pem", "ssl_ca=no-such-file.pem"])
def test_a_mistaken_option_never_means_no_verification(options):
    with pytest.raises(ValueError, match="ssl_ca"):
        Database(f"mysql://a:b@127.0.0.1/shop?{options}")
