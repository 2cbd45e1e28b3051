import copy
import json
import shutil
import tarfile

import nbformat
import pytest
from helpers import LESSONS, ROOT, command, read
from hypothesis import given
from hypothesis import strategies as st

from agentlab.course.classroom import copies, update


def cell(id, source, *tags):
    return {"cell_type": "code", "id": id, "metadata": {"tags": list(tags)}, "source": source}


BASE = [cell(f"c{n}", f"given {n}", *["exercise"] * (n % 3 == 0)) for n in range(6)]
changes = st.lists(st.tuples(st.sampled_from(["edit", "add", "delete", "move", "copy", "lose id"]), st.integers(0, 99)))


def changed(changes, who):
    cells = copy.deepcopy(BASE)
    for number, (what, place) in enumerate(changes):
        place, text = place % len(cells), f"<{who} {number}>"
        match what:
            case "edit":
                cells[place]["source"] += text
            case "add":
                cells.insert(place, cell(f"{who}{number}", text))
            case "delete" if len(cells) > 1:
                del cells[place]
            case "move":
                cells.append(cells.pop(place))
            case "copy" if who == "learner":
                cells.insert(place, cells[place] | {"source": text})
            case "lose id" if who == "learner":
                cells[place].pop("id", None)
    return cells


@given(changes, changes)
def test_no_edit_is_lost_every_fix_arrives_and_doing_it_again_changes_nothing(theirs, ours):
    theirs, today = changed(theirs, "learner"), changed(ours, "course")
    base = {each["id"]: copies.of_cell(each) for each in BASE}
    merged = update.merge(copy.deepcopy(theirs), copy.deepcopy(today), base).cells
    sources = [each["source"].removeprefix(update.NOTE) for each in merged]
    assert all(each["source"] in sources for each in theirs if "learner" in each["source"])
    assert all(
        each["source"] in sources for each in today if "course" in each["source"] and not each["metadata"]["tags"]
    )
    assert len({each["id"] for each in merged}) == len(merged)
    again = update.merge(copy.deepcopy(merged), copy.deepcopy(today), base).cells  # as after a kill
    assert [each["source"] for each in again] == [each["source"] for each in merged]


@pytest.fixture
def old(tmp_path):
    """A folder of the first release, with work in it."""
    folder = tmp_path / "我的 course"
    with tarfile.open(ROOT / "tests/data/course_37c81bf.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    notebook = read(folder / "04_text_calls.ipynb")
    by_id = {each.id: each for each in notebook.cells}
    by_id["04-46"].source, by_id["04-39"].source = "MY_ANSWER = '答'", "My remark."
    notebook.cells.insert(notebook.cells.index(by_id["04-46"]) + 1, nbformat.v4.new_code_cell("MY_CELL"))
    nbformat.write(notebook, folder / "04_text_calls.ipynb")
    (folder / "05_alias_repair.ipynb").write_text('{"cells": [MY_BROKEN', encoding="utf-8")
    for name in ("loop_02.py", "library_server.py"):
        (folder / name).write_text(f"# MY {name}", encoding="utf-8")
    return folder


def is_carried_over(folder):
    nbformat.validate(notebook := read(folder / "04_text_calls.ipynb"))
    sources = [each.source for each in notebook.cells]
    assert (
        sources[sources.index("MY_ANSWER = '答'") + 1] == "MY_CELL" and sources.count(f"{update.NOTE}My remark.") == 1
    )
    assert "04-doubt" in [each.id for each in notebook.cells]
    backups = b"".join(file.read_bytes() for file in (folder / update.BACKUPS).glob("*.bak"))
    assert b"MY_BROKEN" in backups and b"# MY loop_02" in backups
    assert (folder / "library_server.py").read_bytes() == b"# MY library_server.py"  # the course has not changed that
    return (folder / LESSONS[1].name).read_bytes() == LESSONS[1].read_bytes()


def test_a_folder_of_the_first_release(old):
    assert "agentlab update" in command("init", old).stdout
    said = command("update", old).stdout
    assert "04_text_calls.ipynb: updated, with 3 of your cells" in said and "05_alias_repair.ipynb: REPLACED" in said
    assert is_carried_over(old) and "is up to date" in command("update", cwd=old).stdout
    assert "agentlab update" not in command("init", old).stdout


def test_killed_before_any_one_write_and_run_again(old, tmp_path, monkeypatch):
    replace, files = update.replace_file, copies.course_files()
    wanted = ("01_", "04_", "05_", "loop_02", "library")
    monkeypatch.setattr(update, "course_files", lambda _: {n: f for n, f in files.items() if n.startswith(wanted)})
    writes = []
    with monkeypatch.context() as patch:
        for module in (update, copies):
            patch.setattr(module, "replace_file", lambda file, data: writes.append(replace(file, data)))
        list(update.update(shutil.copytree(old, tmp_path / "whole")))
    assert len(writes) >= 8
    for allowed in range(len(writes)):
        folder, left = shutil.copytree(old, tmp_path / str(allowed)), iter(range(allowed))

        def dying(file, data, left=left):
            if next(left, None) is None:
                raise KeyboardInterrupt
            replace(file, data)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(update, "replace_file", dying)
            patch.setattr(copies, "replace_file", dying)
            list(update.update(folder))
        list(update.update(folder))
        assert is_carried_over(folder)


def test_an_instructors_fix_reaches_a_folder_with_no_spoilers(tmp_path):
    material, folder = tmp_path / "material", tmp_path / "course"
    material.mkdir()

    def publish(text):
        made = nbformat.v4.new_code_cell(text, id="a", execution_count=1, outputs=[nbformat.v4.new_output("stream")])
        nbformat.write(nbformat.v4.new_notebook(cells=[made]), material / "20_ours.ipynb")

    publish("wrong")
    copies.lay_out(folder, cleared=True, material=material)
    publish("right")
    assert list(update.update(folder, material)) == ["20_ours.ipynb: updated."]
    assert read(folder / "20_ours.ipynb").cells[0].source == "right"
    assert not any(
        each.get("outputs") for file in folder.glob("*.ipynb") for each in json.loads(file.read_bytes())["cells"]
    )


def hand_out(material, task):
    stub = nbformat.v4.new_code_cell('n = ...\ncheck("own", n)', id="e", metadata={"tags": ["exercise"]})
    material.mkdir(exist_ok=True)
    cells = [nbformat.v4.new_markdown_cell(task, id="t"), stub]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), material / "homework.ipynb")


def test_a_correction_reaches_a_linked_answer_without_ids_and_the_exercise_is_named(tmp_path):
    material, folder, synced = tmp_path / "material", tmp_path / "course", tmp_path / "synced.ipynb"
    hand_out(material, "Count to two.")
    copies.lay_out(folder, material=material)
    notebook = json.loads((folder / "homework.ipynb").read_bytes().replace(b"...", b"2"))
    notebook["cells"] = [{key: value for key, value in each.items() if key != "id"} for each in notebook["cells"]]
    synced.write_text(json.dumps(notebook), encoding="utf-8")
    (folder / "homework.ipynb").unlink()
    (folder / "homework.ipynb").symlink_to(synced)

    hand_out(material, "Count to three.")
    assert list(update.update(folder))[-1].endswith("check your answers again: own")
    assert [each.source for each in read(synced).cells] == ["Count to three.", 'n = 2\ncheck("own", n)']
    assert (folder / "homework.ipynb").is_symlink() and list(update.update(folder)) == []
    shutil.rmtree(material)
    assert "is not there" in next(update.update(folder))


def test_a_damaged_notebook_is_mended_and_one_that_is_too_large_is_kept(tmp_path):
    copies.lay_out(tmp_path)
    (tmp_path / "01_one_tool_call.ipynb").write_bytes(b'{"cells": [')
    large = (tmp_path / "00_setup.ipynb").read_bytes() + b" " * 50_000_000
    (tmp_path / "00_setup.ipynb").write_bytes(large)
    too_large, damaged = update.update(tmp_path, lang="en")
    assert "NOT updated" in too_large and (tmp_path / "00_setup.ipynb").read_bytes() == large
    assert "REPLACED" in damaged and read(tmp_path / "01_one_tool_call.ipynb").cells
