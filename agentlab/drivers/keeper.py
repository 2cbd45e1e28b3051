"""Run a program, and kill it and whatever it has started when it ends, or when the process that wanted it does.

A parent that is killed can clean nothing up, and a busy child cannot notice. So this small process stands between them.
Usage: keeper.py PARENT_PID PROGRAM [ARGUMENT ...], as the leader of a new process group.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from typing import Any


def kept(command: list[str]) -> list[str]:
    """The command to run in place of this one, in a new session. Windows has no process groups of this kind."""
    return command if os.name == "nt" else [sys.executable, "-I", "-S", __file__, str(os.getpid()), *command]


def descendants(pid: int) -> list[Any]:
    import psutil

    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def kill_tree(pid: int, also: Iterable[Any] = ()) -> None:
    """Kill what this process has started, whether that has left its group or lost its parent."""
    import psutil

    for process in [*descendants(pid), *also]:
        with contextlib.suppress(psutil.Error):
            process.kill()
    with contextlib.suppress(OSError, AttributeError):
        os.killpg(pid, signal.SIGKILL)


def kill(child: "subprocess.Popen[Any]", also: Iterable[Any] = ()) -> None:
    """End a kept program now."""
    kill_tree(child.pid, also)
    child.kill()
    child.wait()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    try:
        program = subprocess.Popen(sys.argv[2:])
    except OSError as error:
        sys.exit(str(error))
    os.close(0)  # the pipes are the program's alone
    os.close(1)
    threading.Thread(target=_watch, args=[int(sys.argv[1])], daemon=True).start()
    program.wait()
    os.killpg(os.getpid(), signal.SIGKILL)
