"""llama.cpp's server, and why it may not start."""

import importlib.util
import subprocess
import sys

from agentlab.local import launcher
from agentlab.local.errors import LocalModelError
from agentlab.text import visible

INSTEAD = 'Recordings still replay. To go live, set AGENTLAB_MODEL, or use --local after: pip install ".[local]"'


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


def start(settings: launcher.Settings) -> tuple[subprocess.Popen[bytes], int]:
    try:
        return launcher.start(launcher.LLAMA, settings)
    except launcher.DidNotStart as log:
        raise LocalModelError(_why_not(settings, str(log))) from None


def _why_not(settings: launcher.Settings, log: str) -> str:
    if reason := obstacle():
        return f"{reason}\n{INSTEAD}"
    first_error = next((line.partition(" E ")[2] for line in log.splitlines() if " E " in line), "nothing")
    return (
        f"llama.cpp could not load {settings.file}. Check that the file is whole, and that memory is free. "
        f"`agentlab download` fixes the course's own.\nIt said: {visible(first_error[:300])}"
    )
