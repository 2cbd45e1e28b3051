"""The local model on three servers, in one run. In the checkout: python benchmarks/local_servers.py [LLAMA_SERVER]

It needs the `local` extra. LLAMA_SERVER is the path of another build of llama.cpp, such as conda-forge's.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2
import openai
import psutil

from agentlab.local import download, llama, model, serving

RECORDINGS = Path(__file__).parents[1] / "notebooks/recordings"
LESSONS = ["01_one_tool_call", "02_the_loop", "06_loop_guards", "07_permissions", "13_mcp", "14_capstone"]
Server = tuple[str, int]  # its URL and its process


def requests(lesson: str) -> list[dict]:
    """Each request of a lesson once, in the order in which a learner sends them."""
    exchanges = json.loads((RECORDINGS / f"{lesson}.json").read_text(encoding="utf-8"))["exchanges"]
    return [exchange["request"] | {"stream": True} for exchange in exchanges]


WORKLOADS = {
    "six lessons": [request for lesson in LESSONS for request in requests(lesson)],
    "one agent": requests("10_measure")[:16],
}


def timed(client: openai.OpenAI, request: dict) -> tuple[float, float]:
    """The seconds until the first piece of text or of a call, and until the last."""
    start, pieces = time.perf_counter(), []
    for chunk in client.chat.completions.create(**request):
        if any(choice.delta.content or choice.delta.tool_calls for choice in chunk.choices):
            pieces.append(time.perf_counter() - start)
    return pieces[0], time.perf_counter() - start


@contextlib.contextmanager
def ours(use_llama: bool) -> Iterator[Server]:
    with serving.serve(model.NAME, use_llama=use_llama) as server:
        yield server.url, server.process.pid


@contextlib.contextmanager
def other_build(program: str) -> Iterator[Server]:
    port = serving.free_port(0)
    options = ["-m", model.file(), "--port", port, "--jinja", "-c", llama.CONTEXT, "-np", 1, "--temp", 0, "-n", 512]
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
        for workload, sent in WORKLOADS.items():
            # In turns, so that a busy moment slows them all.
            times = [{name: timed(client, request) for name, client in clients.items()} for request in sent]
            for name in clients:
                first, whole = zip(*(each[name] for each in times), strict=True)
                print(
                    f"{workload}, {name}: median first token {statistics.median(first):.2f} s; "
                    f"median reply {statistics.median(whole):.2f} s; slowest {max(whole):.1f} s; "
                    f"all {len(whole)} replies {sum(whole):.0f} s",
                    flush=True,
                )
        for name, process in processes.items():
            print(f"{name}: memory {process.memory_info().rss / 1e9:.2f} GB")


if __name__ == "__main__":
    download.download()
    others = {"llama-server": other_build(sys.argv[1])} if sys.argv[1:] else {}
    measure({"agentlab": ours(use_llama=True), "transformers serve": ours(use_llama=False)} | others)
