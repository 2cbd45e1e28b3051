import subprocess
import sys

import nbformat
from helpers import LESSONS, command, read, run_cells, shown

from agentlab.course.classroom.translation import marker, overlay, translated
from agentlab.course.exercises import EXERCISES


def cells(lesson, kind):
    return [(cell.id, cell.source, cell.get("outputs")) for cell in read(lesson).cells if cell.cell_type == kind]


def solve(folder):
    notebook = read(folder / "00_setup.ipynb")
    cell = next(cell for cell in notebook.cells if cell.id == "00-14")
    cell.source = cell.source.replace(
        "raise NotImplementedError", EXERCISES["00-text"].solution.strip().splitlines()[-1].strip()
    )
    nbformat.write(notebook, folder / "00_setup.ipynb")
    return cell.source


def test_a_chinese_folder_has_the_same_code_speaks_chinese_and_can_be_tested_and_graded(tmp_path):
    folder = tmp_path / "张 三"
    assert command("init", folder, "--lang", "zh").returncode == 0
    for lesson in LESSONS:
        assert cells(folder / lesson.name, "code") == cells(lesson, "code")
        gives, *prose = overlay(lesson, "zh").values()
        assert [text for _, text, _ in cells(folder / lesson.name, "markdown")] == prose
    assert "需要更新" not in command("init", folder).stdout and "已是最新" in command("update", folder).stdout
    start = "from agentlab.course import check, hint\nfrom openai.types.chat import ChatCompletion"
    _, passed, hinted = run_cells(start, solve(folder), "hint('00-text')", cwd=folder)
    assert "通过" in shown(passed) and "提示 1/2" in shown(hinted)
    assert "已通过 1 道" in (folder / "START.md").read_text(encoding="utf-8")
    assert subprocess.run([sys.executable, "-m", "pytest", "--nbval", "00_setup.ipynb"], cwd=folder).returncode == 0
    for lesson in LESSONS[1:]:
        (folder / lesson.name).unlink()
    assert f"1 of {len(EXERCISES)}" in command("grade", folder).stdout


def test_update_changes_a_folders_language_and_keeps_the_work(tmp_path):
    command("init", tmp_path)
    answer, english = solve(tmp_path), cells(LESSONS[0], "markdown")
    refused = command("init", tmp_path, "--lang", "zh")
    assert refused.returncode == 1 and "agentlab update" in refused.stdout
    for lang in ("zh", "en"):
        assert command("update", tmp_path, "--lang", lang).returncode == 0
        file = tmp_path / "00_setup.ipynb"
        assert (cells(file, "markdown") == english) == (lang == "en") and not cells(file, "raw")
        assert answer in [source for _, source, _ in cells(file, "code")]
        assert ("Begin with" in (tmp_path / "START.md").read_text(encoding="utf-8")) == (lang == "en")


def test_init_and_update_speak_the_folders_language(tmp_path):
    assert "用这条命令打开" in command("init", tmp_path, "--lang", "zh").stdout
    (tmp_path / "00_setup.ipynb").unlink()
    assert "00_setup.ipynb: 已添加。" in command("update", tmp_path).stdout
    assert "已是最新" in command("update", tmp_path).stdout


def test_a_cell_whose_english_has_changed_stays_english():
    notebook = read(LESSONS[0])
    first, second = notebook.cells[:2]
    first.source += " More."
    now = translated(notebook, LESSONS[0], "zh")["cells"]
    assert now[0]["source"] == first.source
    assert now[1]["source"] == overlay(LESSONS[0], "zh")[marker(second.id, second.source)]
