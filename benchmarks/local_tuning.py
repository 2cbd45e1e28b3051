"""What the local model's settings buy, on the 40 tasks. In the checkout: python benchmarks/local_tuning.py

Every variant has a server of its own, and they take each task in turns, so that a busy moment slows them all.
"""

import multiprocessing
import os
import statistics
import tempfile
import threading
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path

import openai
import psutil

from agentlab import Run
from agentlab.course.evaluation import TASKS, evaluate
from agentlab.local import download, hub, launcher, llama_process, model
from agentlab.local.convert import Stored, convert

PRECISIONS = {"all 16 bits": Stored.BF16, "all 8 bits": Stored.Q8_0, "all 4 bits": Stored.Q4_0}
VARIANTS = ["as shipped", "plain attention", "lookup decoding", *PRECISIONS]


def serve(variant: str, file: Path, parent: Connection) -> None:
    os.environ["GOMP_SPINCOUNT"] = "1000"
    import xllamacpp

    params = llama_process.parameters(asdict(launcher.Settings(str(file), variant, key="", folder="")))
    params.verbosity = 1
    if variant == "plain attention":
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.n_ubatch = 128  # keeps its memory down
    if variant == "lookup decoding":  # where the last 8 tokens have occurred before, try the 3 that followed them
        params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_MOD]
        lookup = params.speculative.ngram_mod
        lookup.n_match, lookup.n_min, lookup.n_max = 8, 1, 3
    server = xllamacpp.Server(params)
    parent.send((server.listening_address, os.getpid()))
    threading.Event().wait()


def start(variant: str, folder: Path) -> tuple[openai.OpenAI, int]:
    file = download.download()
    if variant in PRECISIONS:
        file = folder / f"{variant}.gguf"
        convert(hub.course_model(), file, lambda name: PRECISIONS[variant])
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=[variant, file, theirs], daemon=True).start()
    url, pid = ours.recv()
    return openai.OpenAI(base_url=f"{url}/v1", api_key="not-needed"), pid


def reply_seconds(run: Run) -> list[float]:
    sent, replied = ([event.seconds for event in run.events if event.kind == kind] for kind in ("request", "reply"))
    return [end - start for start, end in zip(sent, replied, strict=False)]


def own_memory(pid: int, idle: int) -> float:
    """In GB, less what a process of this script takes before it loads a model."""
    return (psutil.Process(pid).memory_info().rss - idle) / 1e9


if __name__ == "__main__":
    idle = psutil.Process().memory_info().rss
    with tempfile.TemporaryDirectory(prefix="agentlab-") as folder:
        servers = {variant: start(variant, Path(folder)) for variant in VARIANTS}
        results = [
            {variant: evaluate([task], client, model.NAME).iloc[0] for variant, (client, _) in servers.items()}
            for task in TASKS
        ]
        for variant, (_, pid) in servers.items():
            seconds = [each for result in results for each in reply_seconds(result[variant].run)]
            print(
                f"{variant}: {sum(result[variant].passed for result in results)} of {len(results)} passed; "
                f"median reply {statistics.median(seconds):.2f} s; all {len(seconds)} replies {sum(seconds):.0f} s; "
                f"memory {own_memory(pid, idle):.2f} GB"
            )
