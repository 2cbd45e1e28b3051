"""Start a model's server in a process of its own, where a crash cannot take a kernel with it.

Every server starts here, so each listens on loopback, checks its key, caps its replies and ends with its last user.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

LLAMA = Path(__file__).with_name("llama_process.py")
TRANSFORMERS = Path(__file__).with_name("transformers_process.py")
LOG = "server.log"
CONTEXT = 8192  # tokens. Each takes 28 kB of memory with the course's model.
MAX_TOKENS = 1024  # in a reply, unless the request sets its own limit. A model can repeat itself forever.
MAX_THREADS = 8


@dataclass(frozen=True)
class Settings:
    """What the server's program is told."""

    file: str  # the weights
    name: str  # as replies will give it
    key: str  # empty: none is asked for
    folder: str  # private. It gets the log, and the files that users.py looks for.
    port: int = 0  # any free one
    context: int = CONTEXT
    max_tokens: int = MAX_TOKENS
    calls_as_text: bool = False
    linger: float = 0  # seconds for which it waits for a new user, once the last has gone
    idle: float = float("inf")  # seconds after which a user who has sent nothing no longer counts


class DidNotStart(Exception):
    """Its message is the server's log."""


def start(program: Path, settings: Settings) -> tuple[subprocess.Popen[bytes], int]:
    """The server's process and its port, once it answers."""
    log = Path(settings.folder, LOG)
    with log.open("wb") as output:
        # In a session of its own, so that no Ctrl-C reaches it.
        process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", str(program)], cwd=settings.folder, start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output,
        )  # fmt: skip
    assert process.stdin and process.stdout
    try:
        with process.stdin:  # not as an argument, which every user of the computer could read
            process.stdin.write(json.dumps(asdict(settings)).encode("utf-8"))
        with process.stdout:
            port = next((line for line in process.stdout if line.strip().isdigit()), None)
        if port is None:
            raise DidNotStart(log.read_text(encoding="utf-8", errors="replace"))
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process, int(port)


def threads() -> int:
    """One for each real core that we may use. Threads wait for each other, so one too many is very slow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MAX_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, MAX_THREADS)
