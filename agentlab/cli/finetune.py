"""`agentlab finetune`."""

import argparse
import gc
import hashlib
import importlib.util
import json
import math
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

import filelock
import psutil

from agentlab.errors import UserError
from agentlab.files import replace_file
from agentlab.local import hub, launcher, llama, model
from agentlab.local.convert import can_convert, convert
from agentlab.local.finetune import conversations, examples
from agentlab.text import Json, count, visible

ENOUGH_STEPS, MAX_EPOCHS = 40, 4  # by default, a small file is repeated until it gives this many steps
SMALL_BATCH, LARGE_BATCH, LARGE_FILE = 8, 24, 2000  # a large batch reads the tools' prompt less often


def finetune(args: argparse.Namespace) -> int:
    args.conversations, args.out = args.conversations.expanduser(), args.out.expanduser()
    _check_options(args)
    read = conversations.read(args.conversations)
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "peft"))):
        raise UserError('Fine-tuning needs the train extra, so run this in the checkout: pip install ".[train]"')
    if obstacle := llama.obstacle():
        raise UserError(f"The trained model could not be served here. {obstacle}")
    try:
        with filelock.FileLock(lock := args.out.with_name(f".{args.out.name}.lock"), blocking=False):
            _train(args, read, _base(args.base))
    except filelock.Timeout:
        raise UserError(f"Another training run is making {args.out}. Wait for it, or change --out.") from None
    lock.unlink(missing_ok=True)
    return 0


def _check_options(args: argparse.Namespace) -> None:
    for name in ("epochs", "max_steps", "batch_size", "learning_rate"):
        if (value := getattr(args, name)) is not None and not 0 < value < math.inf:
            raise UserError(f"--{name.replace('_', '-')} must be more than 0.")
    if args.out.suffix != ".gguf" or args.out.is_dir() or not os.access(args.out.resolve().parent, os.W_OK):
        raise UserError(f"{args.out} cannot be written. Name a .gguf file in a folder that you can write to.")
    if os.path.lexists(args.out) and not args.overwrite:
        raise UserError(f"{args.out} exists, and was not changed. Choose another --out, or add --overwrite.")


def _base(name: str) -> Path:
    if name == model.NAME:
        return hub.course_model()
    path = Path(name).expanduser()
    folder = path if path.exists() else hub.any_model(name, weights=False)
    if (
        not (folder / "config.json").is_file()
        or not can_convert(folder)
        or (path.exists() and not any(path.glob("*.safetensors")))
    ):
        raise UserError(f"{name} is not supported as a base: it must be the safetensors of a model like {model.NAME}.")
    return path if path.exists() else hub.any_model(name)


def _train(args: argparse.Namespace, read: list[conversations.Conversation], base: Path) -> None:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # as for llama.cpp, and before torch is loaded
    os.environ.setdefault("OMP_NUM_THREADS", str(launcher.threads()))
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")  # torch keeps a kernel for each length of row, which fragments the memory
    print(f"Turning {count(len(read), 'conversation')} into tokens.")
    import transformers

    transformers.logging.disable_progress_bar()
    encoded = examples.encode_all(transformers.AutoTokenizer.from_pretrained(base), read, args.conversations)
    trained, held_out = examples.split(encoded, args.seed)
    if not trained:
        raise UserError(f"The conversations in {args.conversations} are all the same, so none can be held out.")
    args.batch_size = args.batch_size or (LARGE_BATCH if len(trained) >= LARGE_FILE else SMALL_BATCH)
    epochs = args.epochs or min(MAX_EPOCHS, math.ceil(ENOUGH_STEPS / math.ceil(len(trained) / args.batch_size)))
    batches = examples.batches(trained, args.batch_size, epochs, args.seed)[: args.max_steps]
    report = _recipe(args, base) | {"epochs": epochs, "steps": len(batches), "held_out": len(held_out)}
    key = hashlib.sha256(json.dumps(report).encode()).hexdigest()[:12]  # other data or settings never resume this run
    checkpoint = args.out.with_name(f"{args.out.name}.{key}.checkpoint")

    from agentlab.local.finetune import export, training

    trainer = training.Trainer(training.load(base, args.seed), batches, args.learning_rate, checkpoint)
    done, device = len(trainer.history.losses), trainer.model.device.type
    seconds, memory = training.estimate(trainer.model, batches[done:])
    print(f"{count(len(trained), 'conversation')} to train on, and {len(held_out)} held out.")
    print(f"{count(len(batches), 'step')} on the {device.upper()}." + (f" Resuming after step {done}." if done else ""))
    print(f"Expect about {count(math.ceil(seconds / 60), 'minute')} and {memory / 1e9:.1f} GB of memory.")
    if device == "cpu" and memory > psutil.virtual_memory().total:
        raise UserError(
            "This computer has less memory than that. Shorten the longest conversations, or use fewer tools."
        )
    print("If you stop it, the same command goes on from where it was.")
    history = trainer.train(held_out)
    print(
        f"Loss on the held-out conversations: {history.held_out_before:.3f} before, {history.held_out_after:.3f} after."
    )
    with tempfile.TemporaryDirectory(prefix=".agentlab-", dir=args.out.resolve().parent) as scratch:
        export.save_merged(trainer.model, base, Path(scratch))
        del trainer  # converting needs its memory
        gc.collect()
        convert(Path(scratch), draft := Path(scratch, "model.gguf"))
        print("Its reply to a held-out conversation begins:", visible(repr(export.first_reply(draft, held_out[0]))))
        _check_options(args)  # the file may have appeared in the meantime
        draft.replace(args.out)
    report_file = args.out.with_name(f"{args.out.name}.json")
    replace_file(report_file, json.dumps(report | {"device": device} | asdict(history), indent=1).encode("utf-8"))
    checkpoint.unlink()
    print(f'The losses are in {report_file}. Serve the model with: agentlab serve --model "{args.out}"')


def _recipe(args: argparse.Namespace, base: Path) -> Json:
    """What anybody needs to train the same model again."""
    digests = {}
    for name, file in {"data_sha256": args.conversations, "base_sha256": min(base.glob("*.safetensors"))}.items():
        with file.open("rb") as stream:
            digests[name] = hashlib.file_digest(stream, "sha256").hexdigest()
    settings = {name: getattr(args, name) for name in ("base", "seed", "batch_size", "learning_rate")}
    return {"data": args.conversations.name} | digests | settings
