"""`transformers serve` as a program for launcher.py. It reads the settings, and prints its port when it is ready."""

import json
import os
import secrets
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agentlab.local.hub import NO_PHONING_HOME
from agentlab.local.users import wait_until_unused


def with_key(app: ASGIApp, key: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        if key and scope["type"] != "lifespan" and not secrets.compare_digest(given, f"Bearer {key}".encode()):
            await JSONResponse({"error": {"message": "Invalid API key"}}, 401)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guarded


def announce(port: int, pipe: int) -> None:
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                os.write(pipe, f"{port}\n".encode())
                return
        time.sleep(0.1)


def exit_when_unused(settings: dict[str, Any]) -> None:
    try:
        wait_until_unused(Path(settings["folder"]), settings["linger"], settings["idle"])
    finally:
        os._exit(0)


def main() -> None:
    settings, pipe = json.load(sys.stdin), os.dup(1)
    os.dup2(2, 1)  # the launcher reads only the port, so everything else goes to the log
    threading.Thread(target=exit_when_unused, args=[settings], daemon=True).start()
    threading.Thread(target=announce, args=[settings["port"], pipe], daemon=True).start()
    os.environ.update(NO_PHONING_HOME | {"HF_HUB_OFFLINE": "1"})
    from transformers.cli.serving import server
    from transformers.cli.transformers import app

    build = server.build_server  # the command has no option for a key
    server.build_server = lambda *args, **options: with_key(build(*args, **options), settings["key"])
    app(["serve", settings["name"], "--dtype", "float32", "--host", "127.0.0.1", "--port", str(settings["port"])])


if __name__ == "__main__":
    main()
