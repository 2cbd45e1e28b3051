"""The button under a cell that needed the local model."""

import subprocess
import sys
import threading
from typing import Any

from agentlab import trace
from agentlab.language import tr
from agentlab.notebook import someone_is_there


def show(size: str, *options: str) -> None:
    if not someone_is_there():
        return
    import ipywidgets
    from IPython.display import display

    label = tr("Download the model ({size})", size=size)
    button = ipywidgets.Button(description=label, button_style="primary", icon="download", layout={"width": "20em"})
    status = ipywidgets.HTML()

    def start(_: object) -> None:
        button.disabled = True
        threading.Thread(target=_download, args=[button, status, options], daemon=True).start()

    button.on_click(start)
    display(ipywidgets.VBox([button, status]))


def _download(button: Any, status: Any, options: tuple[str, ...]) -> None:
    """Run the command and show what it prints. In a process of its own, it leaves the kernel free, and no larger."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", "agentlab", "download", *options]
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    status.value = trace.verbatim(tr("Starting..."))
    lines: list[str] = []
    with subprocess.Popen(command, **pipes, encoding="utf-8", errors="replace") as process:
        for line in filter(str.strip, process.stdout or ()):  # each redrawing of a progress bar is a line too
            lines.append(line.rstrip())
            status.value = trace.verbatim(lines[-1])
    if process.returncode:
        status.value = trace.verbatim("\n".join(line for line in lines[-3:] if "%|" not in line))
        button.disabled = False
    else:
        status.value = trace.verbatim(tr("The model is ready. Run the cell again."), "font-weight:600")
