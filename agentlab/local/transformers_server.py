"""`transformers serve`, from the `local` extra: for recordings, and for models that llama.cpp cannot be given."""

import contextlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx2

from agentlab.errors import UserError
from agentlab.local.hub import NO_PHONING_HOME
from agentlab.text import visible

START_SECONDS = 900

# Granite writes a call as <tool_call>{...}</tool_call>. This tells the server to turn that into `tool_calls`.
GRANITE_RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|start_of_role|>assistant<|end_of_role|>",
    "fields": {
        "tool_calls": {
            "open_pattern": r"\s*<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close_pattern": r"\s*<\|end_of_text\|>", "content": "text"},
    },
}


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, ("transformers", "torch", "fastapi", "uvicorn", "accelerate")))


def start(files: Path, name: str, scratch: Path, port: int, as_published: bool) -> tuple[subprocess.Popen[bytes], bool]:
    """The server's process, once it answers, and whether the model is served as published."""
    # The server calls a model by its path, so it runs where that path spells the model's name.
    changed = _stage(files, scratch / name, as_published)
    command = [sys.executable, "-P", str(Path(__file__).with_name("transformers_process.py")), str(os.getpid())]
    command += ["serve", name, "--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    env = os.environ | NO_PHONING_HOME | {"HF_HUB_OFFLINE": "1", "PYTHONUTF8": "1"}
    log = scratch / ".server.log"
    with log.open("wb") as output:
        # A session of its own, so that a Ctrl-C which JupyterLab survives does not stop the model.
        process = subprocess.Popen(
            command, cwd=scratch, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            start_new_session=True,
        )  # fmt: skip
    try:
        _wait_until_ready(process, name, port, log)
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process, not changed


def _stage(files: Path, staged: Path, as_published: bool) -> bool:
    """Link the model's files into `staged`, and say whether a response template was added. `files` is only read."""
    staged.mkdir(parents=True)
    for file in filter(Path.is_file, files.iterdir()):
        try:
            (staged / file.name).symlink_to(file.resolve())
        except OSError:  # on Windows, links need a privilege
            shutil.copyfile(file, staged / file.name)
    config_file, template_file = staged / "tokenizer_config.json", staged / "chat_template.jinja"
    if as_published or not config_file.exists():
        return False
    config = json.loads(config_file.read_text(encoding="utf-8"))
    template = template_file.read_text(encoding="utf-8") if template_file.exists() else str(config.get("chat_template"))
    if "response_template" in config or not ("<|start_of_role|>" in template and "<tool_call>" in template):
        return False
    config_file.unlink()  # writing through the link would change the cached model
    config_file.write_text(json.dumps(config | {"response_template": GRANITE_RESPONSE_TEMPLATE}), encoding="utf-8")
    return True


def _wait_until_ready(process: subprocess.Popen[bytes], name: str, port: int, log: Path) -> None:
    print(f"Starting {name} ", end="", file=sys.stderr, flush=True)
    start = time.monotonic()
    while process.poll() is None and time.monotonic() - start < START_SECONDS:
        with contextlib.suppress(httpx2.TransportError):
            if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                print(f" ready after {time.monotonic() - start:.0f} s.", file=sys.stderr)
                return
        print(".", end="", file=sys.stderr, flush=True)
        time.sleep(1)
    print(file=sys.stderr)
    ending = visible(log.read_text(encoding="utf-8", errors="replace")[-1500:])
    raise UserError(f"The model's server did not start. Its log ends:\n{ending}")
