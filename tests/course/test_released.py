"""Course folders as earlier releases made them. The archives are never updated; 68fa403's holds four lessons."""

import subprocess
import sys
import tarfile

import pytest
from helpers import ROOT, command, read, solve

from agentlab.course.exercises import EXERCISES
from agentlab.testing.recordings import Player, Recording


@pytest.fixture(params=["37c81bf", "68fa403"])
def released(request, tmp_path, offline):
    with tarfile.open(ROOT / f"tests/data/course_{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path / "course", filter="data")
    return tmp_path / "course"


def test_its_recordings_open_whole(released):
    files = list(released.glob("recordings/*.json"))
    for recording in map(Recording.load, files):
        player = Player(recording.exchanges)
        assert all(
            player.find(each["request"], each.get("path", "/v1/chat/completions")) for each in recording.exchanges
        )
    assert len(files) >= 5


def test_it_is_told_to_update_and_then_replays_with_its_answers_kept(released):
    solve(released, lessons="07_*")
    assert "agentlab update" in command("init", released).stdout
    assert command("update", released).returncode == 0
    assert "agentlab update" not in command("init", released).stdout
    sources = "\n".join(cell.source for cell in read(released / "07_permissions.ipynb").cells)
    assert EXERCISES["07-drafts"].solution.strip() in sources
    lessons = ["00_setup.ipynb", "04_text_calls.ipynb", "07_permissions.ipynb"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval-lax", "-q", *lessons], cwd=released, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-3000:]


def test_a_folder_from_before_progress_files_gets_the_ticks_that_its_outputs_show(released):
    lesson = released / "07_permissions.ipynb"
    lesson.write_bytes(lesson.read_bytes().replace(b"07-drafts, to do", b"07-drafts, passed"))
    assert command("update", released).returncode == 0
    assert "✓ 07-drafts  ○ 07-narrow" in command("progress", released).stdout
