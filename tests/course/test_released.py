"""A course folder as release 37c81bf made it must go on replaying. The archive is never updated."""

import subprocess
import sys
import tarfile

import pytest
from helpers import ROOT

LESSONS = [f"{number:02}_" for number in range(15)]


@pytest.fixture
def released(tmp_path, offline):
    with tarfile.open(ROOT / "tests/data/course_37c81bf.tar.xz") as archive:
        archive.extractall(tmp_path / "course", filter="data")
    return tmp_path / "course"


def nbval(folder, lesson):
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "-rf", next(folder.glob(f"{lesson}*.ipynb")).name]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("lesson", [each for each in LESSONS if each != "09_"])
def test_it_replays_offline_with_every_output_as_saved(released, lesson):
    done = nbval(released, lesson)
    assert done.returncode == 0, done.stdout[-3000:]


def test_in_lesson_09_only_the_count_of_the_packages_own_lines_differs(released):
    said = nbval(released, "09_").stdout
    assert "\n1 failed, " in said and "Cell outputs differ" in said and "lines: whole library" in said, said[-3000:]


def test_a_downloaded_model_changes_nothing(released, local_model):
    assert nbval(released, "00_").returncode == 0 and len(list(local_model.iterdir())) == 1
