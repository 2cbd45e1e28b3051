"""The wheel alone, away from the checkout, must hold a working course."""

import os
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT, command


def contents(folder):
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {name: (folder / name).read_bytes() for name in files if not any(part[0] in "._" for part in name.parts)}


@pytest.mark.parametrize("lessons", ["00_ or 04_", pytest.param("ipynb", marks=pytest.mark.thorough)])
def test_a_course_from_the_wheel_passes_nbval_offline_whatever_the_environment_says(lessons, tmp_path, http, offline):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"agentlab", "agentlab_course"}
        wheel.extractall(offline)
    course, server = tmp_path / "course", http(lambda path, body: (500, {}))
    env = {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": server.url}

    assert command("init", course, cwd=tmp_path, **env).returncode == 0
    (course / "START.md").unlink()  # so that every cell is compared with its saved output
    assert contents(course) == contents(ROOT / "notebooks")
    test = [sys.executable, "-m", "pytest", "--nbval", "-q", "-k", lessons]
    done = subprocess.run(test, cwd=course, env=os.environ | env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and not server.seen, done.stdout[-3000:]
