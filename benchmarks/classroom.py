"""What a class costs. After `agentlab download`, in the checkout: python benchmarks/classroom.py [FOLDERS]"""

import contextlib
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import nbformat

from agentlab.course import connect, scratch_folder
from agentlab.course.classroom import copies
from agentlab.course.evaluation import TASKS
from agentlab.course.exercises import EXERCISES
from agentlab.toolbox import standard_tools


def replies(learners: int) -> list[float]:
    """Seconds that each waits, when all put a different question to one server at the same moment."""
    client, model = connect("00_setup", pin=True)
    schemas = [tool.schema for tool in standard_tools(scratch_folder())]

    def ask(question: str) -> float:
        start = time.monotonic()
        client.chat.completions.create(model=model, messages=[{"role": "user", "content": question}], tools=schemas)
        return time.monotonic() - start

    ask("Hello.")  # which starts the server
    with ThreadPoolExecutor(learners) as pool:
        return list(pool.map(ask, [task.question for task in TASKS[:learners]]))


def marking(folders: int) -> float:
    """Seconds to grade this many folders, each with every exercise solved."""
    root = scratch_folder()
    for number in range(folders):
        copies.lay_out(root / str(number))
    for file in root.glob("*/*.ipynb"):
        notebook = nbformat.read(file, 4)
        for cell in (cell for cell in notebook.cells if "exercise" in cell.metadata.get("tags", ())):
            last = cell.source.splitlines()[-1]
            cell.source = "\n".join([EXERCISES[last.split('"')[1]].solution, last])
        nbformat.write(notebook, file)
    start = time.monotonic()
    said = subprocess.check_output([sys.executable, "-m", "agentlab", "grade", *root.iterdir()], encoding="utf-8")
    assert said.count(f"{len(EXERCISES)} of {len(EXERCISES)}") == folders, said
    return time.monotonic() - start


if __name__ == "__main__":
    with contextlib.redirect_stdout(None):
        waits = replies(30)
    print(f"30 learners at once: median {statistics.median(waits):.0f} s, longest {max(waits):.0f} s", flush=True)
    folders = int(sys.argv[1]) if sys.argv[1:] else 40
    print(f"{folders} folders graded in {marking(folders):.0f} s")
