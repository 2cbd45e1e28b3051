"""A server that lasts as long as one command: `agentlab serve`, or any other with `--local`."""

import contextlib
import hashlib
import importlib.metadata
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agentlab.errors import UserError
from agentlab.local import hub, launcher, llama, model, transformers_server, users
from agentlab.local.download import download
from agentlab.testing.recordings import Origin
from agentlab.wire.errors import NO_KEY

NAME = "AGENTLAB_LOCAL"  # "URL name": --local takes a new port each time, so saved results know it by this name


@dataclass(frozen=True)
class LocalServer:
    url: str
    key: str
    origin: Origin
    process: subprocess.Popen[bytes]

    @property
    def settings(self) -> dict[str, str]:
        """The environment that points lessons at this server. It replaces any real key, which is not needed."""
        return {"AGENTLAB_MODEL": self.origin.model, "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.key or NO_KEY}


@dataclass(frozen=True)
class Weights:
    name: str
    revision: str
    path: Path  # a GGUF file, for llama.cpp, or a folder of safetensors, for transformers


@contextlib.contextmanager
def serve(
    wanted: str,
    *,
    as_published: bool = False,
    port: int = 0,
    key: str = "",
    context: int = launcher.CONTEXT,
    use_llama: bool = True,
) -> Iterator[LocalServer]:
    """Serve a hub model, a folder or a GGUF file on loopback for the length of a `with` block."""
    port = free_port(port)
    with tempfile.TemporaryDirectory(prefix="agentlab-", ignore_cleanup_errors=True) as folder:
        weights = _find(wanted, Path(folder), use_llama)
        users.mark_as_user(Path(folder))
        settings = launcher.Settings(
            str(weights.path), weights.name, key, folder, port, context, calls_as_text=as_published
        )
        if weights.path.is_file():
            process, _ = llama.start(
                replace(settings, max_tokens=model.MAX_TOKENS) if wanted == model.NAME else settings
            )
            software = f"llama.cpp in xllamacpp {importlib.metadata.version('xllamacpp')}"
            software += ", Q8_0 and BF16" if wanted == model.NAME else ""
        else:
            process, as_published = transformers_server.start(settings)
            software = f"transformers serve {importlib.metadata.version('transformers')}, float32"
        try:
            origin = Origin(weights.name, weights.revision, software, as_published)
            yield LocalServer(f"http://127.0.0.1:{port}/v1", key, origin, process)
        finally:
            process.kill()
            process.wait()


def _find(wanted: str, scratch: Path, use_llama: bool) -> Weights:
    """The model in the form that will be served: for llama.cpp wherever that can be had."""
    from agentlab.local.convert import can_convert

    path = Path(wanted).expanduser().resolve()
    if path.is_file() or path.suffix.lower() == ".gguf":
        return _gguf(path)
    obstacle = llama.obstacle() if use_llama else "transformers was asked for."
    if wanted == model.NAME and not obstacle:
        return Weights(model.NAME, model.REVISION, download())

    folder = path if path.is_dir() else hub.any_model(wanted, weights=False)
    if not (folder / "config.json").is_file():
        raise UserError(f"{wanted} has no config.json, so it is not a transformers model. For GGUF, name the file.")
    if not obstacle and not can_convert(folder):
        obstacle = f"{wanted} is not a model that agentlab can convert for llama.cpp. A GGUF file of it would do."
    if obstacle and not transformers_server.is_installed():
        raise UserError(f'{obstacle}\nTo serve it with transformers, run this in the checkout: pip install ".[local]"')

    if path.is_dir():
        name, revision = path.name, f"sha256 {_digest_of(path)}"
    else:
        print(f"Fetching {wanted}. Files that are already cached are not downloaded again.", file=sys.stderr)
        folder = hub.any_model(wanted)
        name, revision = wanted, folder.name
    return Weights(name, revision, folder if obstacle else _converted(folder, scratch / "model.gguf"))


def _gguf(file: Path) -> Weights:
    if not file.is_file():
        raise UserError(f"There is no file {file}.")
    with file.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise UserError(f"{file} is not a GGUF file. For a safetensors model, name its folder.")
        stream.seek(0)
        return Weights(file.stem, f"sha256 {hashlib.file_digest(stream, 'sha256').hexdigest()}", file)


def _digest_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, folder.iterdir())):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _converted(folder: Path, target: Path) -> Path:
    from agentlab.local.convert import convert

    try:
        convert(folder, target)
    except (ValueError, KeyError) as error:
        raise UserError(f"The model in {folder} is incomplete or damaged ({error!r}). Copy it again.") from None
    return target


def free_port(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        raise UserError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
