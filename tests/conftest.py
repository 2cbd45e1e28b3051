import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import servers_in
from hypothesis import settings
from mirror import Mirror, published_files

from agentlab.course import in_notebook, scratch_folder
from agentlab.course.exercises import BUILT_IN, EXERCISES
from agentlab.local import embedding, llama, model

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")

for name in (
    "AGENTLAB_API",
    "AGENTLAB_MODEL",
    "AGENTLAB_OPTIONS",
    "AGENTLAB_RECORD",
    "OPENAI_BASE_URL",
    "OPENAI_API_KEY",
    "PYTEST_ADDOPTS",
):
    os.environ.pop(name, None)
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1,localhost"
# A test has no local model unless it asks for one. Workers inherit this, so the real file's path is passed on too.
MODEL_FILE = Path(os.environ.setdefault("AGENTLAB_TEST_MODEL", str(model.file())))
os.environ["AGENTLAB_HOME"] = str(scratch_folder())


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the slow tests that repeat whole lessons")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough", False):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("AGENTLAB_TEST_EVERYTHING"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped here, but: {report.longrepr}"
    return report


@pytest.fixture
def http():
    """Start loopback servers: http(respond), where respond(path, body) gives (status, JSON or text)."""
    servers = []

    def start(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                server.seen.append({"path": self.path, "body": body, "key": self.headers.get("Authorization")})
                server.headers = self.headers
                status, reply = respond(self.path, body)
                payload = (reply if isinstance(reply, str) else json.dumps(reply)).encode("utf-8")
                self.send_response(status)
                text = "text/event-stream" if payload.startswith(b"data:") else "text/html"
                self.send_header("Content-Type", text if isinstance(reply, str) else "application/json")
                self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

            do_GET = do_POST

            def log_message(self, *args):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.url, server.seen = f"http://127.0.0.1:{server.server_port}/v1", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


# Loaded by every Python process of a test: note any attempt to reach another computer.
WATCH = """
import sys
def watch(event, args):
    host = args[0] if event == "socket.getaddrinfo" else args[1][0] if event == "socket.connect" else None
    if isinstance(host, str) and len(host) > 1 and host not in ("127.0.0.1", "localhost", "::1"):
        open({log!r}, "a", encoding="utf-8").write(host)
        raise OSError("no network")
sys.addaudithook(watch)
"""


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Fails the test if a process that it starts tries to go online. Gives a folder that is first on their path."""
    site, log = tmp_path / "site", tmp_path / "network.log"
    site.mkdir()
    (site / "sitecustomize.py").write_text(WATCH.format(log=str(log)), encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(site))
    yield site
    assert not log.exists(), log.read_text(encoding="utf-8")


@pytest.fixture
def model_file():
    if not MODEL_FILE.is_file() or not llama.is_installed():
        pytest.skip("the local model is not there: run `agentlab download` once")
    return MODEL_FILE


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An AGENTLAB_HOME of the test's own, with no model in it."""
    folder = tmp_path / "家 home"
    folder.mkdir()
    monkeypatch.setenv("AGENTLAB_HOME", str(folder))
    yield folder
    for server in servers_in(folder):
        server.kill()


@pytest.fixture
def local_model(home, model_file):
    """The same, with the real model in it."""
    (home / model.FILE_NAME).symlink_to(model_file)
    return home


@pytest.fixture
def embedding_files():
    if not (folder := MODEL_FILE.with_name(embedding.folder().name)).is_dir():
        pytest.skip("the embedding model is not there: run `agentlab download --embeddings` once")
    return folder


@pytest.fixture
def mirror():
    """A hub on loopback that serves the model's real files. `.env` points a process at it, with an empty cache."""
    if not (files := published_files()):
        pytest.skip("the model's published files are not in the hub's cache: run `agentlab download` once")
    with Mirror(files) as server:
        yield server


@pytest.fixture(autouse=True)
def a_new_cell(monkeypatch):
    monkeypatch.setattr(in_notebook, "cell", in_notebook.Cell())


@pytest.fixture(autouse=True)
def no_exercise_left_over():
    """An instructor's exercises join a table that the whole process shares."""
    yield
    for name in EXERCISES.keys() - BUILT_IN:
        del EXERCISES[name]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("agentlab.wire.retries.RETRY_DELAYS", (0.001, 0.001))
