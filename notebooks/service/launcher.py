"""Run lesson 19's app in a process of its own, so that the lesson can kill it."""

import atexit
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2

from agentlab.drivers import keeper

with socket.create_server(("127.0.0.1", 0)) as free:
    PORT = free.getsockname()[1]  # the same after a restart, so that an open page goes on working
URL = f"http://127.0.0.1:{PORT}"
running: list[subprocess.Popen] = []


@atexit.register
def kill() -> None:
    """With no warning, as in a power cut."""
    while running:
        keeper.kill(running.pop())


def start(project: Path) -> None:
    """Kill the server if there is one, start another, and wait until it answers."""
    kill()
    log = project / "server.log"
    command = [sys.executable, "-m", "uvicorn", "app:app", "--host", "127.0.0.1", "--port", str(PORT)]
    with log.open("wb") as output:
        # In a session of its own, an interrupt of the kernel does not reach it. The keeper ends it with the kernel.
        options = {"cwd": project, "stdout": output, "stderr": output, "start_new_session": True}
        running.append(subprocess.Popen(keeper.kept(command), **options))
    while running[0].poll() is None:
        try:
            httpx2.get(URL, trust_env=False)
            return
        except httpx2.TransportError:
            time.sleep(0.1)
    raise RuntimeError(f"The server ended.\n{log.read_text(encoding='utf-8', errors='replace')[-2000:]}")
