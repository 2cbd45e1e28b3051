"""A stand-in for Hugging Face on loopback. It serves the model's real files, from this computer's cache."""

import hashlib
import os
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from agentlab.local import hub, model


def published_files():
    os.environ.update(hub.NO_PHONING_HOME)
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(model.NAME, hub.WEIGHTS, revision=model.REVISION)
    return Path(weights).parent if isinstance(weights, str) else None


class Mirror(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked = files, []
        self.tamper = lambda name, content: content  # what is sent in place of a file
        self.url, self.cache = f"http://127.0.0.1:{self.server_port}", tempfile.TemporaryDirectory()
        self.env = {"HF_ENDPOINT": self.url, "HF_HUB_CACHE": self.cache.name, "HF_HUB_OFFLINE": "0"}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self.cache.cleanup()

    def handle_error(self, request, address):
        pass  # tests kill the client on purpose


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append((self.command, self.path))
        file = self.server.files / self.path.rpartition("/")[2]
        self.send_response(200)
        self.send_header("X-Repo-Commit", model.REVISION)
        self.send_header("ETag", hashlib.sha1(file.name.encode("utf-8")).hexdigest())
        self.send_header("Content-Length", str(file.stat().st_size))
        self.end_headers()
        return file

    def do_GET(self):
        file = self.do_HEAD()
        self.wfile.write(self.server.tamper(file.name, file.read_bytes()))

    def log_message(self, *args):
        pass
