"""Fetch a model's published files from Hugging Face, or from the mirror in HF_ENDPOINT, into the hub's own cache."""

import os
from pathlib import Path

import httpx2
from tqdm import tqdm

from agentlab.errors import UserError
from agentlab.local import model, network
from agentlab.wire.errors import TRUST, is_untrusted

NO_PHONING_HOME = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
WEIGHTS = "model.safetensors"


def course_model(afresh: bool = False) -> Path:
    """The folder that holds the files of the course's own model. `afresh` does not trust the cache."""
    return [fetch(model.NAME, model.REVISION, name, afresh) for name in [*SMALL_FILES, WEIGHTS]][0].parent


def fetch(name: str, revision: str, file: str, afresh: bool) -> Path:
    _configure()
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(
            name,
            file,
            revision=revision,
            endpoint=_endpoint(),
            token=False,  # the model is public, so a mirror need not see the user's token
            force_download=afresh,
            tqdm_class=None if file in SMALL_FILES else tqdm,
        )
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        cure = "If you were handed the finished file, run: agentlab download --from FILE"
        raise UserError(f"The model could not be downloaded. {_cause(error)}\n{cure}") from None
    return Path(path)


def any_model(name: str, weights: bool = True) -> Path:
    _configure()
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"] if weights else ["config.json"]
    try:
        return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*/*"], endpoint=_endpoint()))
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise UserError(
            f"{name} is not a folder or a GGUF file, and it could not be downloaded. Check the name. {_cause(error)}"
        ) from None


def _configure() -> None:
    network.check_settings()
    os.environ.update(NO_PHONING_HOME)
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # Xet fetches from servers of its own, past a mirror


def _endpoint() -> str | None:
    return os.environ.get("HF_ENDPOINT", "").strip("\"' ").rstrip("/") or None


def _cause(error: Exception) -> str:
    from huggingface_hub.constants import HF_HUB_CACHE

    if is_untrusted(error):
        return f"The hub has a certificate that this computer does not trust. {TRUST}"
    if isinstance(error, OSError) and error.errno:
        return f"Its cache, {HF_HUB_CACHE}, cannot be written ({error.strerror}). Make room, or set HF_HOME."
    return (
        f"The hub did not deliver it ({type(error).__name__}). "
        "Check the network and any proxy, or set HF_ENDPOINT to a mirror, and try again."
    )
