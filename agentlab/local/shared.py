"""One server for all of a learner's kernels. The first that needs it starts it, and writes down its address."""

import contextlib
import json
import os
import secrets
import socket
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import filelock
import psutil

from agentlab.files import replace_file
from agentlab.local import launcher, llama, model, users
from agentlab.local.errors import LocalModelError

CLASS_SERVER = "AGENTLAB_SERVER"
ADDRESS_FILE = f"{model.FILE_NAME}.json"  # a server that has loaded another file is not found
LINGER = 15  # seconds: so that scripts which run one after another find it started, with their prompt already read
IDLE = 30 * 60  # seconds: a kernel that was left open overnight does not keep it


@dataclass(frozen=True)
class Address:
    pid: int
    port: int
    key: str


def address(broken: Address | None = None) -> Address:
    """Where the server is. It is started if there is none, or if it is the one that was found `broken`."""
    if given := for_a_class():
        return given
    try:
        folder = private_folder()
        with filelock.FileLock(folder / "start.lock"):
            users.mark_as_user(folder)
            running = _running(folder)
            if running and running == broken:
                with contextlib.suppress(psutil.Error):
                    psutil.Process(running.pid).kill()
                running = None
            return running or _start(folder)
    except OSError as error:
        raise LocalModelError(
            f"The local model's server needs a folder of your own in {model.home()}, and cannot write there "
            f"({error.strerror}). Make room, or set AGENTLAB_HOME to another folder."
        ) from None


def for_a_class() -> Address | None:
    """A server that somebody else runs on this computer, named in the environment as PORT:KEY."""
    if not (given := os.environ.get(CLASS_SERVER)):
        return None
    port, _, key = given.partition(":")
    if not (port.isdecimal() and key.isascii() and key.isprintable() and key):
        raise LocalModelError(f"{CLASS_SERVER} must be a port and a key, as in 8090:secret.")
    return Address(0, int(port), key)


def private_folder() -> Path:
    # Two users may share AGENTLAB_HOME, and two computers may share a user's home folder.
    folder = model.home() / f"server-{quote(_user(), safe='')}-{socket.gethostname()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)  # which fails if it is somebody else's
    return folder


def _user() -> str:
    return psutil.Process().username()  # from the system, whatever the environment says


def _running(folder: Path) -> Address | None:
    try:
        known = Address(**json.loads((folder / ADDRESS_FILE).read_text(encoding="utf-8")))
        process = psutil.Process(known.pid)
        # After a crash, that number may have gone to another program.
        is_ours = process.cmdline()[-1].endswith(launcher.LLAMA.name) and folder.samefile(process.cwd())
    except (OSError, ValueError, TypeError, IndexError, psutil.Error):
        return None
    return known if is_ours else None


def _start(folder: Path) -> Address:
    key, name = secrets.token_urlsafe(32), f"{model.NAME} (live)"
    limits: dict[str, Any] = {"max_tokens": model.MAX_TOKENS, "linger": LINGER, "idle": IDLE}
    process, port = llama.start(launcher.Settings(str(model.file()), name, key, str(folder), **limits))
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay on as a zombie
    started = Address(process.pid, port, key)
    replace_file(folder / ADDRESS_FILE, json.dumps(asdict(started)).encode("utf-8"))
    return started
