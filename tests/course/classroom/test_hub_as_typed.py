"""The manual's hub commands as typed: real accounts, passwords and HTTPS, in a private copy of this Debian machine."""

import os
import re
import ssl
import subprocess
from pathlib import Path

import httpx2
import pytest
from helpers import ROOT, solve, wait_for

SET_UP, MARK = re.findall(
    r"```sh\n(.*?)```", (ROOT / "docs/teaching.md").read_text("utf-8").split("### JupyterHub")[1], re.S
)[:2]
URL = "https://127.0.0.1:8000"
# Whatever the commands write in these folders goes to the test's own, and no process outlives the test.
PRIVATE = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
SCRIPT = """set -e
for top in etc home opt srv usr var; do
  mkdir -p {tmp}/$top {tmp}/work/$top
  mount -t overlay overlay -o lowerdir=/$top,upperdir={tmp}/$top,workdir={tmp}/work/$top /$top
done
echo 'APT::Get::Assume-Yes "true";' > /etc/apt/apt.conf.d/yes
apt-get update -qq </dev/null
mkdir -p /srv/class/material && echo first > /srv/class/material/notes.txt
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1 \
  -keyout /srv/class/tls.key -out /srv/class/tls.crt
{set_up} &
until [ -e {tmp}/mark ]; do sleep 0.2; done
{mark}
"""


def log_in(client, password):
    client.get("/hub/login")
    return client.post("/hub/login", data={"username": "learner", "password": password, "_xsrf": xsrf(client)})


def xsrf(client):
    return client.cookies.get("_xsrf", path="/hub/")


def answers(client, path):
    try:
        return client.get(path).is_success
    except httpx2.TransportError:
        return False


@pytest.mark.thorough
@pytest.mark.model
def test_from_nothing_to_marks(tmp_path, local_model):
    if not Path("/etc/debian_version").exists() or subprocess.run([*PRIVATE, "true"]).returncode:
        pytest.skip("it needs root on Debian")
    typed = SET_UP.strip().replace("adduser NAME", "printf 'sesame\\nsesame\\n\\n\\n\\n\\n\\ny\\n' | adduser NAME")
    script = SCRIPT.format(tmp=tmp_path, set_up=typed.replace("NAME", "learner"), mark=MARK)
    env = os.environ | {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"}
    with subprocess.Popen([*PRIVATE, "bash", "-c", script], cwd=ROOT, env=env, stdin=subprocess.DEVNULL) as machine:
        try:
            inside = Path(f"/proc/{machine.pid}/root")
            wait_for(lambda: (inside / "srv/class/jupyterhub.sqlite").exists() or machine.poll() is not None, 600)
            trust = ssl.create_default_context(cafile=inside / "srv/class/tls.crt")
            client = httpx2.Client(base_url=URL, verify=trust, follow_redirects=True, timeout=60)
            wait_for(lambda: answers(client, "/hub/login"))
            assert log_in(client, "wrong").status_code == 403 and log_in(client, "sesame").is_success
            folder = inside / "home/learner/agentlab-course"
            wait_for(lambda: "/user/learner" in client.get("/hub/spawn-pending/learner").url.path)
            assert (folder / "notes.txt").read_text("utf-8") == "first\n"

            (inside / "srv/class/material/notes.txt").write_text("corrected\n", "utf-8")
            client.get("/hub/home")
            assert client.delete("/hub/api/users/learner/server", params={"_xsrf": xsrf(client)}).is_success
            client.get("/hub/spawn")
            wait_for(lambda: (folder / "notes.txt").read_text("utf-8") == "corrected\n")

            solve(folder, lessons="00_*")
            (tmp_path / "mark").touch()
            assert machine.wait(120) == 0
            assert "learner,00-text,passed" in (tmp_path / "home/marker/marks.csv").read_text("utf-8")
        finally:
            machine.kill()
