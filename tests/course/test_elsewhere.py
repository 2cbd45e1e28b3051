"""What can be tested here of Colab and Windows: old versions, a lesson alone, an old console and an awkward path."""

import json
import os
import re
import subprocess

import nbclient
import pytest
from helpers import AGENTLAB, ROOT, each_lesson_but, read, run_cells, shown
from jupyter_client.manager import start_new_kernel
from matplotlib import font_manager

from agentlab.course import fonts, need


@pytest.fixture
def colab(tmp_path, monkeypatch):
    """The name of a kernel with Colab's versions, and an empty current folder."""
    if not (python := os.environ.get("AGENTLAB_TEST_COLAB")):
        pytest.skip("AGENTLAB_TEST_COLAB does not name a Python with the versions in .ci/colab.txt")
    (spec := tmp_path / "kernels/colab").mkdir(parents=True)
    about = {
        "argv": [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "display_name": "",
        "language": "",
    }
    (spec / "kernel.json").write_text(json.dumps(about), encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    (tmp_path / "我的 content").mkdir()
    monkeypatch.chdir(tmp_path / "我的 content")
    return "colab"


def test_installing_upgraded_nothing(colab):
    installed = subprocess.check_output([os.environ["AGENTLAB_TEST_COLAB"], "-m", "pip", "freeze"], encoding="utf-8")
    assert set((ROOT / ".ci/colab.txt").read_text(encoding="utf-8").splitlines()[1:]) <= set(installed.splitlines())


@each_lesson_but("03", "06", "10", "13", "12", "16", "17", "18", "19", "20", "21", "22")
def test_a_lesson_runs_alone_on_colabs_versions(lesson, colab):
    def printed(notebook):
        return ["".join(each.get("text", "") for each in cell.get("outputs", ())) for cell in notebook.cells]

    ran = nbclient.NotebookClient(read(lesson), kernel_name=colab, timeout=300).execute()
    assert printed(ran) == printed(read(lesson))


@pytest.mark.parametrize(
    ("code", "typed", "wanted"),
    [
        ("wait_for_click([Button(description='Allow'), Button(description='Deny')]).description", "2", "'Deny'"),
        ("wait_for_click([Button(description='Allow')]) is None", "", "True"),
        ("Agent([act], scripted([asks_for('act'), 'ok']), 'm', approve=WidgetApprover(), hooks=[LiveView()])"
         ".run('?').calls[0].state", "y", "'done'"),
    ],
)  # fmt: skip
def test_where_clicks_cannot_be_heard_the_answer_is_typed(colab, code, typed, wanted):
    start = """from ipywidgets import Button
from agentlab import Agent, tool
from agentlab.course import asks_for, scripted
from agentlab.notebook import LiveView, WidgetApprover, wait_for_click
@tool(permission="confirm")
def act(): pass
"""
    (manager, kernel), messages = start_new_kernel(kernel_name=colab), []
    try:
        hooks = {"stdin_hook": lambda asked: kernel.input(typed), "output_hook": messages.append}
        kernel.execute_interactive(start + code, allow_stdin=True, timeout=120, **hooks)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert [each["content"]["data"]["text/plain"] for each in messages if each["msg_type"] == "execute_result"] == [
        wanted
    ]


def test_a_helper_that_the_learner_has_changed_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop_02.py").write_text("mine", encoding="utf-8")
    need("loop_02.py", "service")
    assert (tmp_path / "loop_02.py").read_text(encoding="utf-8") == "mine" and (tmp_path / "service/page.html").exists()


@pytest.mark.parametrize("console", ["gbk", "cp1252"])
def test_commands_work_on_an_old_console_in_a_folder_with_spaces_and_chinese(tmp_path, console):
    # A file that is opened with no encoding would be read in the console's, so that is made an error.
    env = {
        "PYTHONIOENCODING": console,
        "PYTHONWARNDEFAULTENCODING": "1",
        "PYTHONWARNINGS": "error::EncodingWarning:agentlab",
    }

    def said(*words):
        done = subprocess.run([*AGENTLAB, *words], cwd=tmp_path, env=os.environ | env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(console)

    said("init", "--help")
    for name in ("张 三", "李四"):
        said("init", f"一 班/{name}", "--lang", "zh")
    assert ("已通过 0 道" if console == "gbk" else r"\u5df2") in said("progress", "一 班/张 三")
    assert "out of" in said("progress", "一 班/*")  # as PowerShell passes it
    assert ("已是最新" if console == "gbk" else r"\u6700\u65b0") in said("update", "一 班/张 三")
    assert "18" in said("ask", "What is the weather in Paris?")


def test_the_commands_for_windows_have_nothing_that_powershell_5_lacks():
    blocks = re.findall(r"```powershell\n(.*?)```", (ROOT / "docs/install.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks and not re.search(r"&&|\|\||^export |^source ", "".join(blocks), re.MULTILINE)


def test_a_figure_draws_chinese():
    if not set(fonts.CHINESE) & set(font_manager.get_font_names()):
        pytest.skip("no Chinese font is installed")
    start = "import matplotlib.pyplot as plt\nfrom agentlab.course import connect"
    draw = "plt.title('北京');"
    _, before, _, after = run_cells(start, draw, "connect('00_setup');", draw)
    assert "missing from" in shown(before) and "missing from" not in shown(after)
