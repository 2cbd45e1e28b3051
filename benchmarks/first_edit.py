"""A learner's first two edits, in a real kernel. After `agentlab download`: python benchmarks/first_edit.py

To compare with another release, add its checkout and the AGENTLAB_HOME that holds its model.
"""

import os
import statistics
import sys
import time
from pathlib import Path

import nbformat
import psutil
from jupyter_client.manager import run_kernel

from agentlab.local import model

RECORDED, READING_SECONDS = "Compare the weather in Paris and Tokyo.", 10
EDITS = [
    ("What is the weather in Rome?", "What is 17 * 23?"),
    ("What is 365 * 24?", "Is it raining in London?"),
    ("How warm is it in Cairo?", "What is 2 ** 20?"),
]


def edit_seconds(checkout: Path, home: Path, questions: tuple[str, str]) -> list[float]:
    """Run lesson 02 as far as its first agent, read for a while, and then run that cell with other questions."""
    cells = nbformat.read(checkout / "notebooks/02_the_loop.ipynb", 4).cells
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    last = max(place for place, source in enumerate(sources) if RECORDED in source)
    env = os.environ | {"PYTHONPATH": str(checkout), "AGENTLAB_HOME": str(home)}
    with run_kernel(cwd=checkout / "notebooks", env=env) as kernel:

        def run(source: str) -> float:
            start = time.perf_counter()
            reply = kernel.execute_interactive(source, allow_stdin=True, output_hook=lambda message: None)
            assert reply["content"]["status"] == "ok", reply
            return time.perf_counter() - start

        for source in sources[: last + 1]:
            run(source)
        time.sleep(READING_SECONDS)
        seconds = [run(sources[last].replace(RECORDED, question)) for question in questions]
        for process in psutil.Process().children(recursive=True):  # so that the next try starts with no server
            if "llama_process.py" in str(process.cmdline()):
                process.kill()
    return seconds


if __name__ == "__main__":
    releases = [(Path(__file__).resolve().parents[1], model.home())]
    releases += [(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())] if sys.argv[1:] else []
    tries = [[edit_seconds(*release, questions) for release in releases] for questions in EDITS]
    for (checkout, _), times in zip(releases, zip(*tries, strict=True), strict=True):
        first, second = map(statistics.median, zip(*times, strict=True))
        print(f"{checkout.name}: first edit {first:.1f} s, second {second:.1f} s (each is a call and an answer)")
