"""Training time beside TRL's SFTTrainer, on the same conversations and settings: python benchmarks/finetune.py

It needs the `train` extra, and `pip install trl`. Both sides get the same tokens, mask, batches, adapter and
number format.
"""

import gc
import tempfile
import time
from pathlib import Path

import datasets
import transformers
import trl

from agentlab.local import hub
from agentlab.local.finetune import conversations, examples, training
from agentlab.local.finetune.examples import Example

DATA = Path(__file__).parents[1] / "notebooks/cases/demonstrations.jsonl"
STEPS, BATCH_SIZE, LEARNING_RATE = 2, 8, 6e-4


def ours(base: Path, batches: list[list[Example]], scratch: Path) -> tuple[float, list[float]]:
    trainer = training.Trainer(training.load(base, seed=0), batches, LEARNING_RATE, scratch / "checkpoint")
    history = trainer.train(held_out=[])
    return history.seconds, history.losses


def theirs(base: Path, batches: list[list[Example]], scratch: Path) -> tuple[float, list[float]]:
    """One conversation at a time, so that it pads nothing, and with no gradient checkpointing, which is slower."""
    rows = [{"input_ids": list(each.tokens), "completion_mask": each.trained} for batch in batches for each in batch]
    batching = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": BATCH_SIZE, "max_steps": STEPS}
    order = {"shuffle_dataset": False, "train_sampling_strategy": "sequential", "max_length": None}
    speed = {"gradient_checkpointing": False, "bf16": training.has_bfloat16(), "use_cpu": True}
    output = {"output_dir": scratch, "report_to": "none", "save_strategy": "no", "logging_steps": 1}
    trainer = trl.SFTTrainer(
        training.load(base, seed=0),
        trl.SFTConfig(learning_rate=LEARNING_RATE, completion_only_loss=True, **batching, **order, **speed, **output),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=transformers.AutoTokenizer.from_pretrained(base),
    )
    start = time.perf_counter()
    trainer.train()
    return time.perf_counter() - start, [each["loss"] for each in trainer.state.log_history if "loss" in each]


if __name__ == "__main__":
    base = hub.course_model()
    encoded = examples.encode_all(transformers.AutoTokenizer.from_pretrained(base), conversations.read(DATA), DATA)
    batches = examples.batches(examples.split(encoded, seed=0)[0], BATCH_SIZE, epochs=1, seed=0)[:STEPS]
    for name, train in {"agentlab": ours, f"TRL {trl.__version__}": theirs}.items():
        with tempfile.TemporaryDirectory() as scratch:
            seconds, losses = train(base, batches, Path(scratch))
        print(f"{name}: {seconds / STEPS:.1f} s a step. The first step's loss is {losses[0]:.3f}.", flush=True)
        gc.collect()
