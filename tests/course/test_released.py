"""A course folder as release 37c81bf made it must go on replaying. The archive is never updated."""

import subprocess
import sys
import tarfile
from xml.etree import ElementTree

import pytest
from helpers import ROOT

LESSONS = [f"{number:02}_" for number in range(15)]
# Its count of lines, and its score on replies that it now asks about. These cells send nothing to a model.
ABOUT_THE_PACKAGE = {"04_": ["verdicts = pd.DataFrame(", "by_family = "], "09_": ["lines: whole library"]}


@pytest.fixture
def released(tmp_path, offline):
    with tarfile.open(ROOT / "tests/data/course_37c81bf.tar.xz") as archive:
        archive.extractall(tmp_path / "course", filter="data")
    return tmp_path / "course"


def nbval(folder, lesson):
    notebook = next(folder.glob(f"{lesson}*.ipynb"))
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "--junitxml=../report.xml", notebook.name]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("lesson", [each for each in LESSONS if each not in ABOUT_THE_PACKAGE])
def test_it_replays_offline_with_every_output_as_saved(released, lesson):
    done = nbval(released, lesson)
    assert done.returncode == 0, done.stdout[-3000:]


@pytest.mark.parametrize("lesson", ABOUT_THE_PACKAGE)
def test_only_tables_that_measure_the_package_itself_differ(released, lesson):
    nbval(released, lesson)
    report, cells = ElementTree.parse(released.parent / "report.xml"), ABOUT_THE_PACKAGE[lesson]
    failures = [each.text for each in report.iter() if each.tag in ("failure", "error")]
    assert len(failures) == len(cells), failures
    for failure, code in zip(failures, cells, strict=True):
        assert "Cell outputs differ" in failure and code in failure, failure


def test_a_downloaded_model_changes_nothing(released, local_model):
    assert nbval(released, "00_").returncode == 0 and len(list(local_model.iterdir())) == 1
