"""Builders that several test files share. Every reply made here is scripted."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbclient
import nbformat
import psutil
import pytest

from agentlab import Agent, Tool
from agentlab.course.exercises import EXERCISES
from agentlab.events import ToolCall
from agentlab.repair import check
from agentlab.testing.offline import client_for, malformed
from agentlab.testing.scripts import Script

ROOT = Path(__file__).parents[1]
LESSONS = sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def each_lesson_but(*slow):
    """For a test of every lesson, of which these run only with --thorough."""
    lessons = [pytest.param(each, marks=[pytest.mark.thorough] if each.name[:2] in slow else []) for each in LESSONS]
    return pytest.mark.parametrize("lesson", lessons, ids=lambda lesson: lesson.stem)


AGENTLAB = [sys.executable, "-P", "-m", "agentlab"]


def run_script(tools, *lines, **options):
    run = Agent(tools=tools, client=Script(lines).client, model="m", **options).run("Go.")
    assert malformed({"messages": run.messages}) is None
    return run


def results(run):
    return [message["content"] for message in run.messages if message["role"] == "tool"]


def completion(content=None, calls=(), finish="stop", **fields):
    message = {"role": "assistant", "content": content, **fields, **({"tool_calls": list(calls)} if calls else {})}
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}


def wire_call(name, arguments, id="a"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def replaying(*replies):
    """A client that gives these raw replies in order."""
    remaining = iter(replies)
    return client_for(lambda body: next(remaining))


def repaired(text, tool, cut_off):
    checked = check(ToolCall("a", tool.name, text), tool, cut_off)
    if checked.problem:
        raise checked.problem
    return checked


def read_cases(name):
    files = [ROOT / "notebooks/cases" / name, ROOT / "tests/data" / name]
    return [json.loads(line) for file in files if file.exists() for line in file.read_bytes().splitlines()]


def ran_for(reply):
    """The calls that run when this is the first reply to an agent with the cases' seven tools, and that run."""
    ran = []

    def noting(name):
        return lambda **arguments: ran.append({"name": name, "arguments": arguments})

    schemas = json.loads((ROOT / "notebooks/cases/tools.json").read_text(encoding="utf-8"))
    tools = [Tool.from_schema(schema, noting(schema["function"]["name"])) for schema in schemas]
    return ran, Agent(tools, replaying(reply, completion("Done.")), "m").run("Go.")


def certificate(folder, name):
    """A self-signed one for 127.0.0.1, with its key beside it."""
    files = ["-out", f"{folder}/{name}.pem", "-keyout", f"{folder}/{name}.key"]
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *subject], check=True, capture_output=True
    )
    return f"{folder}/{name}.pem"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def command(*args, cwd=None, stdin="", **env):
    return subprocess.run(
        [*AGENTLAB, *map(str, args)],
        cwd=cwd,
        input=stdin,
        env=os.environ | {"PYTHONUTF8": "1"} | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.1)
    return value


def end_with_its_children(process):
    """Jupyter can wait forever on a kernel that is just restarting."""
    started = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    process.terminate()
    for each in psutil.wait_procs(started, 8)[1]:
        with contextlib.suppress(psutil.Error):
            each.kill()


def servers_in(home):
    """The running model servers that belong to this AGENTLAB_HOME."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if Path(process.cwd()).parent == home and "llama_process.py" in process.cmdline()[-1]:
                found.append(process)
    return found


def run_cells(*sources, cwd=ROOT / "notebooks"):
    """What each of these cells shows in a real kernel, errors included."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.NotebookClient(notebook, timeout=300, allow_errors=True).execute(cwd=str(cwd))
    return notebook.cells


def shown(cell):
    texts = (o.get("text") or "\n".join(o.get("traceback", ())) or o.data["text/plain"] for o in cell.outputs)
    return "".join(texts)


def read(lesson):
    return nbformat.read(lesson, as_version=4)


def execute(notebook):
    return nbclient.NotebookClient(notebook, timeout=600).execute(cwd=str(ROOT / "notebooks"))


def states(run):
    return [call.state for call in run.calls]


def notes(run, kind):
    return [event for event in run.events if event.kind == kind]


def solve(folder, answers=None, lessons="[0-9][0-9]_*"):
    """Put these answers in a course folder's exercise cells, and the solutions in the others."""
    for file in folder.glob(f"{lessons}.ipynb"):
        notebook = read(file)
        for cell in (cell for cell in notebook.cells if "exercise" in cell.metadata.get("tags", ())):
            last = cell.source.splitlines()[-1]
            name = last.split('"')[1]
            cell.source = f"{(answers or {}).get(name, EXERCISES[name].solution)}\n\n{last}"
        nbformat.write(notebook, file)
