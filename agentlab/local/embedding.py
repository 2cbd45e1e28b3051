"""Lesson 18's embedding model. It is small enough to run in the learner's own process, through ONNX Runtime."""

import base64
import functools
import hashlib
import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

import httpx2

from agentlab.errors import UserError
from agentlab.files import replace_file
from agentlab.local import hub, model
from agentlab.local.errors import LocalModelError
from agentlab.testing.recordings import Origin
from agentlab.text import Json, sendable

NAME, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
DOWNLOAD_SIZE = "91 MB"
SHA256 = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
}
MAX_TOKENS = 512  # the model has no more positions
NO_BUILD = "The embedding model needs onnxruntime, which has no build for this platform. Recordings still replay."


def folder() -> Path:
    return model.home() / "all-MiniLM-L6-v2"


def origin() -> Origin:
    return Origin(NAME, REVISION, f"onnxruntime {importlib.metadata.version('onnxruntime')}, float32", True)


def is_installed() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def is_downloaded() -> bool:
    return all((folder() / name).is_file() for name in SHA256)


def download(handed: Path | None = None) -> Path:
    """Fetch the files, or copy them from the folder that was `handed` over. Each is checked before it is kept."""
    if not is_installed():
        raise UserError(NO_BUILD)
    wanted = [name for name in SHA256 if not _is_whole(folder(), name)]
    if wanted and not handed:
        print(f"Downloading {NAME}: {DOWNLOAD_SIZE}, once.", file=sys.stderr)
    for name in wanted:
        source = handed or _fetched(name)
        if not _is_whole(source, name):
            raise UserError(f"{source} has no whole copy of {NAME}'s {name}. Copy it again, or check HF_ENDPOINT.")
        (folder() / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(folder() / name, (source / name).read_bytes())
    return folder()


def _fetched(name: str) -> Path:
    """The folder in the hub's cache that now has this file."""
    cached = hub.fetch(NAME, REVISION, name, afresh=False).parents[name.count("/")]
    if not _is_whole(cached, name):
        hub.fetch(NAME, REVISION, name, afresh=True)
    return cached


def _is_whole(place: Path, name: str) -> bool:
    return (place / name).is_file() and hashlib.sha256((place / name).read_bytes()).hexdigest() == SHA256[name]


def respond(body: Json) -> httpx2.Response:
    """The reply to a request for /v1/embeddings."""
    texts: list[Any] = body["input"] if isinstance(body.get("input"), list) else [body.get("input")]
    if not texts or not all(isinstance(text, str) for text in texts):
        return _refusal("input must be a string, or a list of at least one.")
    tokenizer, session = _loaded(folder())
    data, total = [], 0
    for index, text in enumerate(texts):
        ids = tokenizer.encode(sendable(text)).ids
        if len(ids) > MAX_TOKENS:  # cutting it would make the rest impossible to find, and nobody would know
            return _refusal(f"input[{index}] has {len(ids)} tokens, and the limit is {MAX_TOKENS}. Split it.")
        given = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "token_type_ids": [[0] * len(ids)]}
        vector = session.run(None, given)[0][0].mean(axis=0)  # one for each token, so take their average
        vector = (vector / (vector @ vector) ** 0.5).astype("<f4")
        packed = base64.b64encode(vector.tobytes()).decode("ascii")
        written = packed if body.get("encoding_format") == "base64" else vector.tolist()
        data.append({"object": "embedding", "index": index, "embedding": written})
        total += len(ids)
    usage = {"prompt_tokens": total, "total_tokens": total}
    return httpx2.Response(200, json={"object": "list", "model": NAME, "data": data, "usage": usage})


def _refusal(message: str) -> httpx2.Response:
    return httpx2.Response(400, json={"error": {"message": message, "type": "invalid_request_error"}})


@functools.cache
def _loaded(place: Path) -> tuple[Any, Any]:
    if not all(_is_whole(place, name) for name in SHA256):
        raise LocalModelError("The embedding model is damaged. To fix it: agentlab download --embeddings")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and this is read on import
    import onnxruntime
    import tokenizers

    onnxruntime.disable_telemetry_events()
    tokenizer = tokenizers.Tokenizer.from_file(str(place / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer, onnxruntime.InferenceSession(place / "onnx/model.onnx", providers=["CPUExecutionProvider"])
