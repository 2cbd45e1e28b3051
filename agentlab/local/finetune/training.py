"""The training loop: LoRA on the linear layers, with a checkpoint from which an interrupted run goes on."""

import io
import math
import sys
import time
import timeit
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from tqdm import tqdm

from agentlab.errors import UserError
from agentlab.files import replace_file
from agentlab.local.finetune import attention
from agentlab.local.finetune.examples import Example, groups
from agentlab.local.finetune.gradients import ROW, batch_loss, recompute_long_inputs

RANK, WARMUP_STEPS = 16, 3
LINEAR_LAYERS = ["q_proj", "k_proj", "v_proj", "o_proj", "input_linear", "output_linear"]
CHECKPOINT_SECONDS = 20
# For the estimates. They were fitted to the course's model on a CPU.
OPERATIONS_A_WEIGHT = {torch.float32: 5.0, torch.bfloat16: 9.0}
FIXED_BYTES, BYTES_A_TOKEN = 1.4e9, 2.0e6


@dataclass
class History:
    losses: list[float] = field(default_factory=list)  # one for each step that is done
    held_out_before: float = math.nan
    held_out_after: float = math.nan
    seconds: float = 0


def load(folder: Path, seed: int) -> Any:
    """The base model with a new adapter, on a GPU if there is one. The adapter is always kept in float32."""
    torch.manual_seed(seed)
    device, options = torch.accelerator.current_accelerator(check_available=True), {"dtype": "float32"}
    if not device and has_bfloat16():
        options = {"dtype": "bfloat16", "attn_implementation": attention.NAME}
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, **options)
    # The lowest quarter of the blocks gets no adapter, so the backward pass can stop above them.
    upper = list(range(base.config.num_hidden_layers // 4, base.config.num_hidden_layers))
    adapter = peft.LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=LINEAR_LAYERS, layers_to_transform=upper)
    return peft.get_peft_model(base, adapter).to(device or "cpu")


def has_bfloat16() -> bool:
    """Whether this CPU has instructions for it. On any other, it is much slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def estimate(model: Any, batches: list[list[Example]]) -> tuple[float, float]:
    """Seconds and bytes. The speed is that of a matrix product on this computer."""
    matrix = torch.ones(1024, 1024, dtype=model.dtype, device=model.device)
    speed = 2 * 1024**3 / min(timeit.repeat(lambda: (matrix @ matrix)[0, 0].item(), number=1, repeat=5))
    lengths = [(shared, [len(each.tokens) - shared for each in group]) for b in batches for shared, group in groups(b)]
    tokens = sum(shared + sum(own) for shared, own in lengths)
    at_once = max((shared + max(ROW, *own) for shared, own in lengths), default=0)
    weights = model.num_parameters()
    seconds = tokens * weights * OPERATIONS_A_WEIGHT[model.dtype] / speed
    return seconds, FIXED_BYTES + model.dtype.itemsize * weights + BYTES_A_TOKEN * at_once


class Trainer:
    def __init__(self, model: Any, batches: list[list[Example]], learning_rate: float, checkpoint: Path) -> None:
        self.model, self.batches, self.checkpoint, self.history = model, batches, checkpoint, History()
        recompute_long_inputs(model)
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(self.weights, learning_rate, weight_decay=0)
        self.learning_rate = learning_rate
        if checkpoint.exists():
            self._restore()

    def train(self, held_out: list[Example]) -> History:
        history, saved = self.history, time.monotonic()
        if not history.losses:
            history.held_out_before = self._loss_of(held_out)
        done = len(history.losses)
        bar = tqdm(self.batches[done:], "Training", len(self.batches), initial=done, unit="step", file=sys.stderr)
        for batch in bar:
            start = time.monotonic()
            history.losses.append(self._step(batch))
            history.seconds += time.monotonic() - start
            if time.monotonic() - saved > CHECKPOINT_SECONDS or len(history.losses) in (1, len(self.batches)):
                self._save()
                saved = time.monotonic()
            bar.set_postfix_str(f"loss {history.losses[-1]:.3f}", refresh=False)
        history.held_out_after = self._loss_of(held_out)
        return history

    def _step(self, batch: list[Example]) -> float:
        # The rate rises for a few steps, and then falls along half a cosine.
        step = len(self.history.losses)
        share = min(1, (step + 1) / WARMUP_STEPS) * (1 + math.cos(math.pi * step / len(self.batches))) / 2
        self.optimizer.param_groups[0]["lr"] = self.learning_rate * share
        if not math.isfinite(loss := batch_loss(self.model, batch)):
            raise UserError(f"The loss at step {step + 1} is not a number. Try a lower --learning-rate.")
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss

    def _loss_of(self, examples: list[Example]) -> float:
        with torch.no_grad():
            return batch_loss(self.model, examples)

    def _save(self) -> None:
        state = {"adapter": peft.get_peft_model_state_dict(self.model), "optimizer": self.optimizer.state_dict()}
        torch.save(state | {"history": asdict(self.history)}, data := io.BytesIO())
        replace_file(self.checkpoint, data.getvalue())

    def _restore(self) -> None:
        try:
            state = torch.load(self.checkpoint, self.model.device, weights_only=True)
        except Exception as error:  # torch has no one type for a damaged file
            raise UserError(
                f"{self.checkpoint} is damaged ({type(error).__name__}). Delete it to start again."
            ) from None
        peft.set_peft_model_state_dict(self.model, state["adapter"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.history = History(**state["history"])
