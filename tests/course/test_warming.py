"""The local model reads a recorded prompt in the background, for a person alone."""

import pytest
from helpers import ROOT, servers_in, wait_for
from jupyter_client.manager import run_kernel

from agentlab.local import warming

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("local_model")]
RECORDED_CELL = """
from agentlab.course import connect, scratch_folder
from agentlab.toolbox import standard_tools
client, model = connect("10_measure")
def ask(question):
    tools = [tool.schema for tool in standard_tools(scratch_folder())]
    return client.chat.completions.create(model=model, messages=[{"role": "user", "content": question}], tools=tools)
assert "live" not in ask("What is the temperature in London?").model
"""


def run(kernel, code, person=True):
    reply = kernel.execute_interactive(code, allow_stdin=person, timeout=120)
    assert reply["content"]["status"] == "ok", reply


def state(home):
    return "".join(file.read_text(encoding="ascii") for file in home.glob(f"server-*/{warming.LATEST}"))


def test_the_first_edit_finds_the_tool_prompt_read(home):
    with run_kernel(cwd=ROOT / "notebooks") as kernel:
        run(kernel, RECORDED_CELL)
        wait_for(lambda: state(home) and not state(home).endswith(warming.WARMING))
        run(kernel, "assert ask('Is it windy in Rome?').usage.prompt_tokens_details.cached_tokens > 500")


def test_a_real_request_ends_a_warm_up_that_it_cannot_use(home):
    other = "client.chat.completions.create(model=model, messages=[{'role': 'user', 'content': 'Hi'}], max_tokens=1)"
    ended = "import threading\nfor each in threading.enumerate():\n    assert '_warm' not in each.name"
    with run_kernel(cwd=ROOT / "notebooks") as kernel:
        run(kernel, RECORDED_CELL)
        wait_for(lambda: state(home).endswith(warming.WARMING))
        run(kernel, other)
        wait_for(lambda: kernel.execute_interactive(ended, timeout=60)["content"]["status"] == "ok")
        run(kernel, "assert ask('Is it windy in Rome?').usage.prompt_tokens_details.cached_tokens < 500")


@pytest.mark.parametrize(("person", "recorded_only"), [(False, "0"), (True, "1")], ids=["nbval", "recorded only"])
def test_nothing_is_started_otherwise(home, monkeypatch, person, recorded_only):
    monkeypatch.setenv("AGENTLAB_RECORDED_ONLY", recorded_only)
    with run_kernel(cwd=ROOT / "notebooks") as kernel:
        run(kernel, RECORDED_CELL, person)
        run(kernel, "import threading\nassert not [each for each in threading.enumerate() if '_warm' in each.name]")
    assert not servers_in(home)
