"""`transformers serve`, from the `local` extra, for models that llama.cpp cannot be given."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

from agentlab.errors import UserError
from agentlab.local import launcher
from agentlab.text import Json, visible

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


def start(settings: launcher.Settings) -> tuple[subprocess.Popen[bytes], bool]:
    """The server's process, once it answers, and whether the model is served as published."""
    # The server calls a model by its path, so it runs where that path spells the model's name.
    staged = Path(settings.folder, settings.name)
    changed = _stage(Path(settings.file), staged, settings.calls_as_text)
    _cap_replies(staged, settings.max_tokens)
    print(f"Starting {settings.name}. This can take a minute.", file=sys.stderr)
    try:
        return launcher.start(launcher.TRANSFORMERS, settings)[0], not changed
    except launcher.DidNotStart as log:
        raise UserError(f"The model's server did not start. Its log ends:\n{visible(str(log)[-1500:])}") from None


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
    _add_to(config_file, {"response_template": GRANITE_RESPONSE_TEMPLATE})
    return True


def _cap_replies(staged: Path, max_tokens: int) -> None:
    """Once a generation config exists, transformers no longer reads the token that ends a reply from config.json."""
    file, keys = staged / "generation_config.json", {"max_new_tokens": max_tokens}
    if not file.exists() and (staged / "config.json").exists():
        keys["eos_token_id"] = json.loads((staged / "config.json").read_text(encoding="utf-8")).get("eos_token_id")
    _add_to(file, keys)


def _add_to(file: Path, keys: Json) -> None:
    config = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    file.unlink(missing_ok=True)  # writing through the link would change the cached model
    file.write_text(json.dumps(config | keys), encoding="utf-8")
