"""A server runs for as long as somebody uses it. Each user leaves a file named user-PID in the server's folder."""

import os
import time
from pathlib import Path

import psutil


def mark_as_user(folder: Path) -> None:
    (folder / f"user-{os.getpid()}").touch()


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
