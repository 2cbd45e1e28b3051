"""Have the model read a prompt while the learner reads the lesson, so that their first change is answered quickly.

llama.cpp keeps the last prompt that it has read, and reads only what a new one adds. It cannot be interrupted while it
reads, and an ordinary user cannot give a process back a priority that it has given up. So a prompt is sent in small
pieces, only while no cell runs, and the work ends when any kernel sends a real request.
"""

import contextlib
import hashlib
import json
import threading

import httpx2

from agentlab.errors import UserError
from agentlab.files import replace_file
from agentlab.local import shared
from agentlab.text import Json

PIECE = 64  # tokens. A real request waits for one piece at most, and llama.cpp reads smaller ones more slowly.
LATEST = "latest-prompt"  # in the server's folder: whoever writes it last has the server
WARMING = " warming"
may_work = threading.Event()  # clear while a cell runs


def warm(request: Json) -> None:
    """Start the server, and have it read this chat request, in the background."""
    threading.Thread(target=_warm, args=[request], daemon=True).start()


def make_way(server: shared.Address, request: Json) -> None:
    """A real request is about to be sent, so every warm-up stops."""
    if not shared.for_a_class():
        with contextlib.suppress(OSError):
            _write(_name(server, request))


def _warm(request: Json) -> None:
    with contextlib.suppress(UserError, OSError, httpx2.HTTPError):  # a real request will meet the fault, and report it
        before = _latest()
        server = shared.address()
        latest, name = _latest(), _name(server, request)
        is_overtaken = latest != before and not latest.endswith(WARMING)  # by a real request, while the server started
        if latest.startswith(name) or is_overtaken:
            return
        _write(claim := name + WARMING)
        headers = {"Authorization": f"Bearer {server.key}"}
        url = f"http://127.0.0.1:{server.port}"
        with httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            prompt = client.post("/apply-template", json=request).raise_for_status().json()["prompt"]
            tokens = client.post("/tokenize", json={"content": prompt}).raise_for_status().json()["tokens"]
            for end in range(PIECE, len(tokens) + PIECE, PIECE):
                may_work.wait()
                if _latest() != claim:
                    return
                client.post("/completion", json={"prompt": tokens[:end], "n_predict": 0}).raise_for_status()
        if _latest() == claim:
            _write(name)


def _name(server: shared.Address, request: Json) -> str:
    """The same for all requests that begin with the same tools and system prompt."""
    system = [message for message in request.get("messages", ())[:1] if message.get("role") == "system"]
    return hashlib.sha256(json.dumps([server.pid, request.get("tools"), system]).encode()).hexdigest()


def _latest() -> str:
    file = shared.private_folder() / LATEST
    return file.read_text(encoding="ascii") if file.exists() else ""


def _write(text: str) -> None:
    replace_file(shared.private_folder() / LATEST, text.encode("ascii"))
