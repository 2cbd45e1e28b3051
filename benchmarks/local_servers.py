"""The local model on three servers, in one run. In the checkout: python benchmarks/local_servers.py [LLAMA_SERVER]

It needs the `local` extra. LLAMA_SERVER is the path of another build of llama.cpp, such as conda-forge's.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import httpx2
import openai
import psutil

from agentlab.local import download, launcher, model, serving

RECORDINGS = Path(__file__).parents[1] / "notebooks/recordings"
Server = tuple[str, int]  # its URL and its process


def questions() -> list[dict]:
    """Different questions for one agent, as when a learner edits a cell."""
    exchanges = json.loads((RECORDINGS / "10_measure.json").read_text(encoding="utf-8"))["exchanges"]
    return [each["request"] for each in exchanges if len(each["request"]["messages"]) == 1][:40:4]


def timed(client: openai.OpenAI, request: dict) -> float:
    start = time.perf_counter()
    client.chat.completions.create(**request)
    return time.perf_counter() - start


def tokens_a_second(client: openai.OpenAI, request: dict) -> float:
    """After the same tools' prompt. It is the difference between a short and a long reply, so reading cancels out."""
    story = request | {"messages": [{"role": "user", "content": "Call get_weather for Oslo, Rome, Paris and Cairo."}]}
    timed(client, story | {"max_tokens": 1})
    short, start = timed(client, story | {"max_tokens": 1}), time.perf_counter()
    written = client.chat.completions.create(**story, max_tokens=60).usage.completion_tokens
    return (written - 1) / (time.perf_counter() - start - short)


def bandwidth() -> float:
    """Bytes a second that the model's threads can read from memory."""
    import torch

    torch.set_num_threads(launcher.threads())
    weights = torch.ones(model.FILE_BYTES // 4)
    return model.FILE_BYTES / min(timeit.repeat(weights.sum, number=1, repeat=10))


@contextlib.contextmanager
def ours(use_llama: bool) -> Iterator[Server]:
    """transformers leaves calls as text here, because its parser refuses a reply that is cut short."""
    with serving.serve(model.NAME, use_llama=use_llama, as_published=not use_llama) as server:
        yield server.url, server.process.pid


@contextlib.contextmanager
def other_build(program: str) -> Iterator[Server]:
    port = serving.free_port(0)
    options = ["-m", model.file(), "--port", port, "--jinja", "-c", launcher.CONTEXT, "-np", 1, "--temp", 0, "-n", 512]
    options += ["--threads", launcher.threads(), "--device", "none"]  # its BLAS threads would compete with its own
    with subprocess.Popen([program, *map(str, options)], stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not is_up(port):
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/v1", process.pid
        finally:
            process.kill()


def is_up(port: int) -> bool:
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx2.TransportError:
        return False


def measure(servers: dict[str, contextlib.AbstractContextManager[Server]]) -> None:
    with contextlib.ExitStack() as stack:
        clients, processes = {}, {}
        for name, server in servers.items():
            start = time.perf_counter()
            url, pid = stack.enter_context(server)
            print(f"{name}: start {time.perf_counter() - start:.1f} s", flush=True)
            clients[name], processes[name] = openai.OpenAI(base_url=url, api_key="not-needed"), psutil.Process(pid)
        warm_up, *edits = questions()
        # In turns, so that a busy moment slows them all.
        cold = {name: timed(client, warm_up | {"max_tokens": 1}) for name, client in clients.items()}
        times = [{name: timed(client, request) for name, client in clients.items()} for request in edits]
        for name, client in clients.items():
            first, *later = (each[name] for each in times)
            memory = sum(each.memory_info().rss for each in [processes[name], *processes[name].children(True)])
            print(
                f"{name}: warm-up {cold[name]:.1f} s; first edit {first:.2f} s; "
                f"later edits {statistics.median(later):.2f} s (median of {len(later)}); "
                f"{tokens_a_second(client, warm_up):.0f} tokens a second; "
                f"memory {memory / 1e9:.2f} GB"
            )
    limit = bandwidth()
    print(f"Memory is read at {limit / 1e9:.0f} GB/s, which allows {limit / model.FILE_BYTES:.0f} tokens a second")


if __name__ == "__main__":
    download.download()
    others = {"llama-server": other_build(sys.argv[1])} if sys.argv[1:] else {}
    measure({"agentlab": ours(use_llama=True), "transformers serve": ours(use_llama=False)} | others)
