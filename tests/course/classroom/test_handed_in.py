"""Whatever passes in a notebook passes in `grade`, and nobody is dropped in silence. The answers are model-written."""

import csv
import json
import shutil

import nbformat
import pytest
from helpers import command, read

from agentlab.course import folders
from agentlab.course.classroom import lessons, progress
from agentlab.course.exercises import EXERCISES

RIGHT = "from openai.types.chat import ChatCompletion\n" + EXERCISES["00-text"].solution
CHECK = 'check("00-text", text_of)'
OWN = "from agentlab.course import add_exercise\nadd_exercise({!r}, lambda n: 1 / (n == 3), ['?'], 'n = 3')\n"


def hand_in(file, *sources, tags=()):
    file.parent.mkdir(parents=True, exist_ok=True)
    cells = [nbformat.v4.new_code_cell(source, metadata={"tags": list(tags)}) for source in sources]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), file)


def graded(root, *more, **env):
    done = command("grade", root / "class/*", "--csv", root / "marks.csv", *more, **env)
    assert done.returncode == 0, done.stdout
    with (root / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return {(name, exercise): (result, note) for name, exercise, result, note in csv.reader(file)}, done.stdout


def test_every_way_of_writing_and_handing_in_a_right_answer(tmp_path):
    place = tmp_path / "class"
    filled = f"WAYS = {{}}\ndef fill():\n    {'exec(SOURCE, WAYS)'}\nSOURCE = {RIGHT!r}"
    notebooks = {
        "magic": [f"%%capture\n{RIGHT}\n{CHECK}"],
        "filled by a call": [filled, "fill()", 'check("00-text", WAYS["text_of"])'],
        "awaited": ["import asyncio", "1 / 0", "def (", f"await asyncio.sleep(0)\n{RIGHT}", CHECK],
        "clean": ["import os", f"assert 'MY_TOKEN' not in os.environ\n{RIGHT}\n{CHECK}"],
        "nested/week 1/course": [RIGHT, CHECK],
    }
    for name, sources in notebooks.items():
        hand_in(place / name / "mine.ipynb", *sources)
    hand_in(place / "loose.ipynb", RIGHT, CHECK)
    shutil.make_archive(place / "zipped", "zip", place / "nested")
    (place / "holds a zip").mkdir()
    shutil.copy(place / "zipped.zip", place / "holds a zip")
    marks, _ = graded(tmp_path, MY_TOKEN="the instructor's")
    assert {each.name: marks[each.name, "00-text"] for each in place.iterdir()} == {
        each.name: ("passed", "") for each in place.iterdir()
    }


def test_an_answer_may_use_a_cell_that_is_tagged_as_not_needed(tmp_path):
    notebook = read(folders.originals() / "00_setup.ipynb")
    skipped = next(cell for cell in notebook.cells if lessons.SKIP in cell.metadata.get("tags", ()))
    answer = next(cell for cell in notebook.cells if "exercise" in cell.metadata.get("tags", ()))
    assert notebook.cells.index(skipped) < notebook.cells.index(answer)
    spy = "RAN = []\nget_ipython().events.register('pre_execute', lambda: RAN.append(1))"
    above = sum(cell.cell_type == "code" for cell in notebook.cells[: notebook.cells.index(answer)])
    answer.source = f"assert len(RAN) > {above}\n{RIGHT}\n{CHECK}"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(spy))
    (tmp_path / "class/a").mkdir(parents=True)
    nbformat.write(notebook, tmp_path / "class/a/00_setup.ipynb")
    marks, _ = graded(tmp_path)
    assert (marks["a", "00-text"][0], marks["a", "00-follow-up"][0]) == ("passed", "to do")


def test_what_cannot_be_marked_is_named_with_its_cause(tmp_path):
    place = tmp_path / "class"
    for name in ("empty", "huge", "unsaved/agentlab-course"):
        (place / name).mkdir(parents=True)
    (place / "cut.zip").write_bytes(b"PK\x03\x04")
    (place / "essay.pdf").touch()
    (place / "huge/00_setup.ipynb").write_bytes(b" " * (lessons.MAX_BYTES + 5))
    shutil.copy(folders.originals() / "00_setup.ipynb", place / "unsaved/agentlab-course")
    claim = {"kind": progress.KIND, "format": 1, "exercises": {"00-text": "passed"}}
    (place / "unsaved/agentlab-course" / progress.FILE).write_text(json.dumps(claim), encoding="utf-8")
    marks, said = graded(tmp_path)
    for words in (
        "empty: There is no notebook",
        "cut.zip could not be read",
        "essay.pdf is not",
        "unsaved: Not passed",
    ):
        assert words in said
    assert marks["huge", "00-text"][0] == "unreadable" and "larger than" in marks["huge", "00-text"][1]
    assert marks["unsaved", "00-text"][0] == "to do" and "not have been saved" in marks["unsaved", "00-text"][1]
    assert "✓ 00-text" in command("progress", place / "unsaved").stdout


def test_material_is_known_by_its_file_name(tmp_path):
    material, names = tmp_path / "material", {"05_extra.ipynb": "extra", "homework.ipynb": "home-1"}
    for file, name in names.items():
        hand_in(material / file, f'n = ...\ncheck("{name}", n)', tags=["exercise"])
    (material / "exercises.py").write_text("".join(map(OWN.format, names.values())), encoding="utf-8")
    command("init", learner := tmp_path / "class/a", "--material", material)
    shutil.copy(learner / "02_the_loop.ipynb", learner / "02_the_loop-Copy1.ipynb")
    assert [each.file for each in lessons.lessons_in(learner)[len(lessons.lessons_in()) :]] == list(names)
    for file in names:
        (learner / file).write_bytes((learner / file).read_bytes().replace(b"...", b"3"))
    marks, _ = graded(tmp_path, "--material", material)
    assert [marks["a", name][0] for name in ("extra", "home-1", "05-integer")] == ["passed", "passed", "to do"]


@pytest.mark.parametrize("slip", ["def judge(:", "add_exercis('a')"])
def test_a_slip_in_the_instructors_checkers_is_named_by_its_line(tmp_path, slip):
    (tmp_path / "exercises.py").write_text(f"import json\n{slip}\n", encoding="utf-8")
    said = command("grade", tmp_path, "--material", tmp_path).stdout
    assert "exercises.py, line 2" in said and "Traceback" not in said
