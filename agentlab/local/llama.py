"""Start llama.cpp's server in a process of its own, where a crash cannot take a kernel with it."""

import importlib.util
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from agentlab.local.model import LocalModelError
from agentlab.text import visible

PROGRAM = Path(__file__).with_name("llama_process.py")
CONTEXT = 8192  # tokens. Each takes 28 kB of memory with the course's model.
INSTEAD = 'Recordings still replay. To go live, set AGENTLAB_MODEL, or use --local after: pip install ".[local]"'


@dataclass(frozen=True)
class Settings:
    """What llama_process.py is told."""

    file: str
    name: str  # as replies will give it
    key: str  # empty: none is asked for
    folder: str  # private. It gets the log, and a file named user-PID keeps the server alive while that process is.
    port: int = 0  # any free one
    context: int = CONTEXT
    longest_reply: int = 512  # tokens, unless the request sets max_tokens: a small model can repeat itself for ever
    calls_as_text: bool = False
    linger: float = 0  # seconds for which it waits for a new user, once the last has gone
    idle: float = float("inf")  # seconds after which a user who has sent nothing no longer counts


def is_installed() -> bool:
    return importlib.util.find_spec("xllamacpp") is not None


def obstacle() -> str | None:
    """Why llama.cpp cannot run on this computer, or None. A CPU that lacks an instruction kills the trial process."""
    if not is_installed():
        return "llama.cpp is not installed, as xllamacpp has no wheel for this platform."
    trial = [sys.executable, "-P", "-c", "import xllamacpp; xllamacpp.get_system_info()"]
    if status := subprocess.run(trial, capture_output=True).returncode:
        return f"llama.cpp does not run on this computer (status {status}). On x86, it needs a CPU with AVX2."
    return None


def mark_as_user(folder: Path) -> None:
    (folder / f"user-{os.getpid()}").touch()


def start(settings: Settings) -> tuple[subprocess.Popen[bytes], int]:
    """The server's process and its port, once it answers."""
    log = Path(settings.folder, "server.log")
    with log.open("wb") as output:
        # By its path, so that it need not import agentlab. In a session of its own, so that no Ctrl-C reaches it.
        process = subprocess.Popen(
            [sys.executable, "-P", str(PROGRAM)], cwd=settings.folder, start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output,
        )  # fmt: skip
    assert process.stdin and process.stdout
    try:
        with process.stdin:  # not as an argument, which every user of the computer could read
            process.stdin.write(json.dumps(asdict(settings)).encode("utf-8"))
        with process.stdout:
            port = next((line for line in process.stdout if line.strip().isdigit()), None)
        if port is None:
            raise LocalModelError(_why_not(settings, log))
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process, int(port)


def _why_not(settings: Settings, log: Path) -> str:
    if reason := obstacle():
        return f"{reason}\n{INSTEAD}"
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    first_error = next((line.partition(" E ")[2] for line in lines if " E " in line), "nothing")
    return (
        f"llama.cpp could not load {settings.file}. Check that the file is whole, and that memory is free. "
        f"`agentlab download` mends the course's own.\nIt said: {visible(first_error[:300])}"
    )
