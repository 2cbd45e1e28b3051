"""The server's process. It reads llama.Settings, prints its port, and ends when nobody uses it.

docs/speed.md has the measurements behind the choices here.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import psutil

MAX_THREADS = 8


def parameters(settings: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["file"]
    params.model_alias = {settings["name"]}
    params.force_pure_content_parser = settings["calls_as_text"]
    params.n_ctx = settings["context"]
    params.n_predict = settings["longest_reply"]
    params.sampling.temp = 0  # the likeliest token, as in the recordings, unless the request sets a temperature

    params.hostnames = ["127.0.0.1"]
    params.port = settings["port"]
    params.api_keys = [settings["key"]] if settings["key"] else []
    params.cors_origins = "http://no-web-page.invalid"  # by default, any page in a browser may read its replies
    params.ui = False
    params.endpoint_slots = False

    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    params.cache_ram_mib = 128  # for the prompts of other cells and lessons
    return params


def threads() -> int:
    """One for each real core that we may use. Threads wait for each other, so one too many is very slow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MAX_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, MAX_THREADS)


def wait_until_unused(folder: Path, linger: float, idle: float) -> None:
    last_used = time.monotonic()
    while True:
        if any(is_using(mark, idle) for mark in folder.glob("user-*")):
            last_used = time.monotonic()
        elif time.monotonic() - last_used >= linger:
            return
        time.sleep(0.5)


def is_using(mark: Path, idle: float) -> bool:
    try:
        user = psutil.Process(int(mark.name.removeprefix("user-")))
        return user.status() != psutil.STATUS_ZOMBIE and time.time() - mark.stat().st_mtime < idle
    except (psutil.Error, OSError):
        mark.unlink(missing_ok=True)
        return False


def main() -> None:
    settings = json.load(sys.stdin)
    # By default a waiting thread spins for so long that any other busy program slows the model several times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp

    server = xllamacpp.Server(parameters(settings))
    try:
        print(server.listening_address.rpartition(":")[2], flush=True)
        wait_until_unused(Path(settings["folder"]), settings["linger"], settings["idle"])
    finally:
        os._exit(0)  # an orderly exit would wait for a reply that nobody will read


if __name__ == "__main__":
    main()
