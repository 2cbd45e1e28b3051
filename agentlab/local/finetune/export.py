"""Merge the adapter into the weights, and see that the converted file works."""

import secrets
import shutil
from pathlib import Path
from typing import Any

import httpx2
import torch
from safetensors.torch import save_file

from agentlab.errors import UserError
from agentlab.local import serving
from agentlab.local.finetune.examples import Example

TRIAL_TOKENS = 48


def save_merged(model: Any, base: Path, scratch: Path) -> None:
    merged = model.merge_and_unload()
    weights = {name: weight.detach().to("cpu", torch.bfloat16) for name, weight in merged.named_parameters()}
    save_file(weights, scratch / "model.safetensors")
    for file in [*base.glob("*.json"), *base.glob("*.jinja")]:
        shutil.copyfile(file, scratch / file.name)


def first_reply(file: Path, example: Example) -> str:
    """How the file answers this conversation's opening. A model that has overflowed gives no probabilities."""
    prompt = list(example.tokens[: example.trained.index(True)])
    with serving.serve(str(file), key=secrets.token_urlsafe(32)) as server:
        body = {"prompt": prompt, "max_tokens": TRIAL_TOKENS, "logprobs": 1}
        headers = {"Authorization": f"Bearer {server.key}"}
        reply = httpx2.post(f"{server.url}/completions", json=body, headers=headers, timeout=600, trust_env=False)
    choice: Any = reply.json()["choices"][0] if reply.is_success else {"text": ""}
    if not choice["text"].strip() or any(token["logprob"] is None for token in choice["logprobs"]["content"]):
        raise UserError("The trained model does not answer, so it was not saved. Try a lower --learning-rate.")
    return str(choice["text"])
