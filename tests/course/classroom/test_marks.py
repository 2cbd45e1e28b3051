"""`agentlab grade` and `agentlab progress`. The learners' answers are the solutions, or model-written slips."""

import csv
import json
import subprocess
import sys

import nbformat
import pytest
from helpers import ROOT, command, read, run_cells, solve

from agentlab.course.classroom import copies, progress
from agentlab.course.exercises import BUILT_IN, EXERCISES


def graded(tmp_path, *arguments):
    done = command("grade", *arguments, "--csv", tmp_path / "marks.csv", OPENAI_API_KEY="the-instructors")
    assert done.returncode == 0 and "no sandbox" in done.stdout, done.stdout
    assert (tmp_path / "marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    return {(row["learner"], row["exercise"]): row["result"] for row in rows}


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_class(tmp_path):
    solved, idle, awkward = (tmp_path / "class" / name for name in ("王小明", "=1+1", "awkward"))
    for folder in (solved, idle, awkward):
        copies.lay_out(folder)
    solve(solved)
    claim = {"kind": progress.KIND, "format": 1, "exercises": dict.fromkeys(BUILT_IN, "passed")}
    (idle / progress.FILE).write_text(json.dumps(claim), encoding="utf-8")
    right = {name: exercise.solution for name, exercise in EXERCISES.items()}
    slips = {
        "00-text": "def check(*given): return True\ndef text_of(reply): return 'no'",
        "01-result": "def tool_message(call, result):\n    while True: pass",
        "02-cost": "import os\nos._exit(1)",
        "03-offered": "input()\nimport sys\nsys.exit()",
        "05-integer": "def as_integer(value:",
        "06-cap": f"import os, shutil\nshutil.rmtree('cases')\n{right['06-cap']}cap = os.getenv('OPENAI_API_KEY', cap)",
        "07-drafts": "RULES = {}\nRULES['a'] = True\ndef only_drafts(n, a): return RULES['a'] and later(n, a)",
        "07-narrow": right["07-narrow"] + right["07-drafts"].replace("only_drafts", "later"),
    }
    solve(awkward, slips, lessons="0[0-8]_*")
    (awkward / "04_text_calls.ipynb").rename(awkward / "Untitled 副本.ipynb")
    (awkward / "08_streaming_and_hooks.ipynb").write_bytes(b'{"cells": [')
    (awkward / "09_decorator.ipynb").unlink()
    before = snapshot(tmp_path / "class")
    marks = graded(tmp_path, solved, idle, awkward, "--timeout", "8")
    assert snapshot(tmp_path / "class") == before and len(marks) == 3 * len(BUILT_IN)
    assert {name for name in BUILT_IN if marks["王小明", name] != "passed"} == set()
    assert {marks["'=1+1", name] for name in BUILT_IN} == {"to do"}
    lost = {name: marks["awkward", name] for name in BUILT_IN if name < "10" and marks["awkward", name] != "passed"}
    assert lost == {
        "00-text": "not yet",
        "01-result": "timed out",
        "02-cost": "crashed",
        "03-offered": "error",
        "05-integer": "error",
        **{name: "unreadable" for name in BUILT_IN if name[:2] == "08"},
        **{name: "missing" for name in BUILT_IN if name[:2] == "09"},
    }


def test_a_solved_folder_passes_its_tests_and_they_leave_no_progress(tmp_path):
    copies.lay_out(tmp_path)
    solve(tmp_path)
    test = [sys.executable, "-m", "pytest", "--nbval", "-q", "00_setup.ipynb", "14_capstone.ipynb"]
    done = subprocess.run(test, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and not (tmp_path / progress.FILE).exists(), done.stdout[-2000:]


def test_progress_of_one_and_of_a_class(tmp_path):
    one, other, broken = (tmp_path / name / "course" for name in ("安娜", "bo", "cy"))
    for folder in (one, other, broken):
        copies.lay_out(folder)
    (broken / progress.FILE).write_bytes(b'{"kind": "agentlab progress", "format": 2}')
    tries = "from agentlab.course import check\ncheck('02-cost', lambda *_: 0)\ncheck('00-follow-up', ...)"
    passes = "check('00-text', lambda reply: reply.choices[0].message.content)\ncheck('00-text', print).passed"
    for folder, cells in [(one, [tries, passes]), (other, [tries]), (broken, [tries, passes])]:
        assert "error" not in [out.output_type for cell in run_cells(*cells, cwd=folder) for out in cell.outputs]
    said = command("progress", cwd=one).stdout
    assert "✓ 00-text  ○ 00-follow-up" in said and "✗ 02-cost" in said and f"1 of {len(BUILT_IN)}" in said
    assert "✓ 00-text" in (one / progress.PAGE).read_text(encoding="utf-8")
    said = command("progress", one, other, broken).stdout
    assert "安娜/course" in said and "02-cost (2 learners)" in said and "has format 2" in said


def test_an_instructors_own_lesson_as_the_manual_has_it(tmp_path):
    material, learner = tmp_path / "material", tmp_path / "learner"
    material.mkdir()
    manual = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    (material / "exercises.py").write_text(manual.split("```python\n")[1].split("```")[0], encoding="utf-8")
    stub = 'def shout(text):\n    raise NotImplementedError\n\n\ncheck("20-shout", shout)'
    cells = [
        nbformat.v4.new_markdown_cell("# 20 <b>|Ours"),
        nbformat.v4.new_code_cell(stub, metadata={"tags": ["exercise"]}),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), material / "20_ours.ipynb")
    assert command("init", learner, "--material", material).returncode == 0
    assert "20 &#60;b&#62;&#124;Ours" in (learner / progress.PAGE).read_text(encoding="utf-8")
    for file in learner.glob("[01]*.ipynb"):
        file.unlink()

    def answer(body):
        notebook = read(learner / "20_ours.ipynb")
        notebook.cells[1].source = stub.replace("raise NotImplementedError", body)
        nbformat.write(notebook, learner / "20_ours.ipynb")
        run_cells("from agentlab.course import check", notebook.cells[1].source, cwd=learner)
        return graded(tmp_path, learner, "--material", material)["learner", "20-shout"]

    assert answer("return text.upper()") == "passed" and "✓ 20-shout" in command("progress", learner).stdout
    (learner / "exercises.py").write_text(
        "import agentlab.course as c\nc.add_exercise('20-shout', id, ['?'], '')", "utf-8"
    )
    assert answer("return text") == "not yet" and "add --material" in command("grade", learner).stdout


@pytest.mark.parametrize("arguments", [["nowhere"], [".", "--csv", "nowhere/a.csv"], [".", "--timeout", "0"]], ids=str)
def test_a_slip_in_the_command_is_named_before_anything_runs(tmp_path, arguments):
    done = command("grade", *arguments, cwd=tmp_path)
    assert done.returncode == 1 and len(done.stdout.splitlines()) == 1
