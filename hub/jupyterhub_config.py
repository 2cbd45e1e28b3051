"""JupyterHub for a class: a folder for each learner, and one model for all. docs/teaching.md says how to start it."""

import os
import secrets
import sys
from pathlib import Path

c = get_config()  # noqa: F821

AGENTLAB = [sys.executable, "-P", "-m", "agentlab"]
MATERIAL = ["--material", os.path.abspath("material")] if Path("material").is_dir() else []
PORT = os.environ.get("AGENTLAB_MODEL_PORT", "8090")
os.environ.setdefault("NODE_PATH", "/usr/share/nodejs")  # where Debian keeps the proxy's modules

# Learners are accounts of this computer, and log in with their passwords. Each one's code runs as that account.
lines = Path("learners.txt").read_text(encoding="utf-8-sig").lower().splitlines()
c.Authenticator.allowed_users = {name for line in lines for name in line.partition("#")[0].split()}
c.Authenticator.allow_existing_users = False  # otherwise a name that was once on the list could still log in
c.JupyterHub.cookie_secret = secrets.token_bytes(32)  # a new one, so that everybody logs in again after a restart

# Passwords cross the network only over HTTPS, unless you choose otherwise.
if Path("tls.crt").exists():
    c.JupyterHub.ssl_cert, c.JupyterHub.ssl_key = os.path.abspath("tls.crt"), os.path.abspath("tls.key")
    c.JupyterHub.bind_url = "https://:8000"
else:
    c.JupyterHub.bind_url = "http://:8000" if os.environ.get("AGENTLAB_PLAIN_HTTP") == "1" else "http://127.0.0.1:8000"

# A learner's own process makes their folder, at the first login, and updates it whenever their server starts.
c.Spawner.cmd = [*AGENTLAB, "lab", "--hub", "~/agentlab-course", *MATERIAL]
c.Spawner.http_timeout = 300  # a whole class may log in at once

# The model's server and the learners' may outlive the hub, so the key is kept.
if not (KEY := Path("model.key")).exists():
    KEY.touch(mode=0o600)
    KEY.write_text(secrets.token_urlsafe(32), encoding="ascii")
shared = {"AGENTLAB_SERVER": f"{PORT}:{KEY.read_text(encoding='ascii').strip()}"}
c.Spawner.environment = shared
c.JupyterHub.services = [
    {
        "name": "model",
        "command": [*AGENTLAB, "serve"],
        "environment": shared | {name: os.environ[name] for name in ("HOME", "AGENTLAB_HOME") if name in os.environ},
    }
]
