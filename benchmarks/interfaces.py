"""What users wait for, apart from the model. In the checkout, with the dev extra: python benchmarks/interfaces.py"""

import asyncio
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import nbformat
from jupyter_client.manager import run_kernel
from playwright.sync_api import sync_playwright

from agentlab import Agent, tool
from agentlab.course import check, scratch_folder
from agentlab.course.exercises import EXERCISES
from agentlab.evaluation import Task, evaluate
from agentlab.local.serving import free_port
from agentlab.testing import asks_for, async_twin, record, replay, scripted

ROOT = Path(__file__).resolve().parents[1]
AGENTLAB = ["-m", "agentlab"]


def report(name: str, work: Callable[[], object], times: int = 3) -> None:
    with contextlib.redirect_stdout(None):
        seconds = statistics.median(timeit.repeat(work, number=1, repeat=times))
    print(f"{name}: {seconds:.2f} s", flush=True)


def python(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def commands(course: Path) -> None:
    report("import openai", python("-P", "-c", "import openai"), 7)
    report("from agentlab import Agent", python("-P", "-c", "from agentlab import Agent, tool"), 7)
    report("--help", python(*AGENTLAB, "--help"), 7)
    report("init", python(*AGENTLAB, "init", course), 1)
    for command in ("progress", "update", "grade"):
        report(command, python(*AGENTLAB, command, course))
    learners = [shutil.copytree(course, scratch_folder() / "course") for _ in range(40)]
    report("progress of 40 folders", python(*AGENTLAB, "progress", *learners))
    report("doctor, which starts the model", python(*AGENTLAB, "doctor"))
    report("ask", python(*AGENTLAB, "ask", "What is the weather in Paris?"))
    report("eval", python(*AGENTLAB, "eval", "--save", course / "results.jsonl"), 1)
    report("the website", python(ROOT / "website/build.py", scratch_folder()), 1)


def lab(course: Path) -> None:
    port = free_port(0)
    command = [sys.executable, *AGENTLAB, "lab", course, "--no-browser", f"--port={port}", "--IdentityProvider.token=t"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
            next(line for line in server.stderr if b"is running at" in line)
            page.goto(f"http://127.0.0.1:{port}/?token=t")
            page.get_by_text("Begin with").wait_for()
            print(f"lab, to its start page: {time.perf_counter() - start:.1f} s", flush=True)
            server.kill()


def lessons(course: Path) -> None:
    for file in sorted(course.glob("*.ipynb")):
        with run_kernel(cwd=course) as kernel:
            start, ends = time.perf_counter(), []
            for cell in (cell for cell in nbformat.read(file, 4).cells if cell.cell_type == "code"):
                reply = kernel.execute_interactive(cell.source, allow_stdin=False, output_hook=lambda message: None)
                assert reply["content"]["status"] == "ok", reply
                ends.append(time.perf_counter() - start)
        print(f"{file.stem}: first cell {ends[0]:.1f} s, whole lesson {ends[-1]:.1f} s", flush=True)


@tool
def double(number: int) -> int:
    """Double a number."""
    return 2 * number


def library(size: int) -> None:
    def script() -> object:
        return scripted([*(asks_for("double", number=number) for number in range(size)), "Done."])

    def agent(client: object) -> Agent:
        return Agent([double], client, "scripted", max_steps=size + 1)

    async def stream() -> None:
        async with agent(async_twin(script())).astream("Go.") as events:
            async for _ in events:
                pass

    file, tasks = scratch_folder() / "replies.json", [Task(str(n), "Say 1.", answer=["1"]) for n in range(size)]
    report(f"run, {size} calls", lambda: agent(script()).run("Go."))
    report(f"arun, {size} calls", lambda: asyncio.run(agent(async_twin(script())).arun("Go.")))
    report(f"astream, {size} calls", lambda: asyncio.run(stream()))
    report(f"record, {size} calls", lambda: agent(record(file, script())).run("Go."), 1)
    report(f"replay, {size} calls", lambda: agent(replay(file)).run("Go."))
    report(f"evaluate, {size} tasks", lambda: evaluate(tasks, scripted(["1"] * size), "scripted"))


if __name__ == "__main__":
    os.environ.pop("AGENTLAB_MODEL", None)
    commands(course := scratch_folder() / "course")
    lab(course)
    exec(EXERCISES["02-loop"].solution, answer := {"json": json, "OpenAI": object})
    report("check of 02-loop", lambda: check("02-loop", answer["my_agent"]))
    for size in (5, 200):
        library(size)
    lessons(course)
