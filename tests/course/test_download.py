"""`agentlab download`, against a hub on loopback. However it ends, the model's file is whole or absent."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from helpers import AGENTLAB, command, wait_for

from agentlab.local import hub, model
from agentlab.local.download import is_whole


def left_in(home):
    return [file.name for file in home.iterdir() if file.suffix != ".lock"]


def fetches(mirror):
    return sum(method == "GET" and path.endswith(hub.WEIGHTS) for method, path in mirror.asked)


def test_two_at_once_fetch_it_once_and_a_third_needs_no_network(home, mirror, offline):
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: command("download", **mirror.env), range(2)))
    assert [done.returncode for done in both] == [0, 0] and is_whole(model.file()) and fetches(mirror) == 1
    first = next(done.stdout for done in both if "Downloading" in done.stdout)
    assert first.index("714 MB") < first.index("%|") and left_in(home) == [model.FILE_NAME]
    mirror.asked.clear()
    assert command("download", **mirror.env).returncode == 0 and not mirror.asked


def test_a_cut_a_full_disk_and_a_kill_each_leave_no_model_and_the_next_try_works(home, mirror):
    mirror.tamper = lambda name, content: content[: len(content) // 2] if name == "config.json" else content
    cut = command("download", **mirror.env)
    assert cut.returncode == 1 and "HF_ENDPOINT" in cut.stdout and "Traceback" not in cut.stdout and not left_in(home)

    mirror.tamper = lambda name, content: content
    with subprocess.Popen([*AGENTLAB, "download"], env=os.environ | mirror.env, stderr=subprocess.DEVNULL) as killed:
        wait_for(lambda: left_in(home))
        killed.kill()
    assert not model.file().exists()

    no_room = ["sh", "-c", 'ulimit -f 100000 && exec "$@"', "sh", *AGENTLAB, "download"]
    full = subprocess.run(no_room, env=os.environ | mirror.env, capture_output=True, encoding="utf-8")
    assert full.returncode == 1 and "Make room" in full.stderr and not left_in(home)

    assert command("download", **mirror.env).returncode == 0 and is_whole(model.file())


def test_through_a_proxy_and_damaged_bytes_are_fetched_again(home, mirror):
    mirror.tamper = lambda name, content: (
        content[:-99] + bytes(99) if name == hub.WEIGHTS and fetches(mirror) == 1 else content
    )
    env = mirror.env | {"HF_ENDPOINT": "http://hub.invalid/", "http_proxy": mirror.url, "HTTP_PROXY": mirror.url}
    done = command("download", **env)
    assert done.returncode == 0 and is_whole(model.file()) and fetches(mirror) == 2, done.stdout[-500:]
    assert all(path.startswith(f"http://hub.invalid/{model.NAME}/") for _, path in mirror.asked)


def test_with_no_network_it_names_the_other_way(home, tmp_path):
    done = command("download", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    assert done.returncode == 1 and "--from FILE" in done.stdout and "Traceback" not in done.stdout


def test_a_class_is_handed_the_file(home, model_file, tmp_path, offline):
    (tmp_path / "cut.gguf").write_bytes(model_file.read_bytes()[:1_000_000])
    for wrong, cause in [("cut.gguf", "not a whole copy"), ("absent.gguf", "not a file")]:
        done = command("download", "--from", tmp_path / wrong)
        assert done.returncode == 1 and cause in done.stdout and not left_in(home)
    (tmp_path / "cut.gguf").rename(model.file())  # as if copied into place by hand
    assert not model.is_downloaded()
    assert command("download", "--from", model_file).returncode == 0 and is_whole(model.file())


def test_the_file_that_overflows_is_not_used_and_a_download_replaces_it(home, model_file):
    with (home / "granite-4.0-350m.gguf").open("wb") as old:
        old.truncate(433_187_072)
    for words in (["doctor"], ["ask", "Is this recorded?"]):
        assert "Download the model again" in command(*words).stdout
    assert command("download", "--from", model_file).returncode == 0
    assert left_in(home) == [model.FILE_NAME] and model.notice() == ""
