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
c.Authenticator.allowed_users = set(Path("learners.txt").read_text(encoding="utf-8-sig").lower().split())

# A learner's own process makes their folder, at the first login, and adds whatever it lacks at later ones.
c.Spawner.cmd = [*AGENTLAB, "lab", "--hub", "~/agentlab-course", *MATERIAL]
c.Spawner.http_timeout = 300  # a whole class may log in at once

# The key lasts until the hub is started again, which also ends the learners' servers.
shared = {"AGENTLAB_SERVER": f"{PORT}:{secrets.token_urlsafe(32)}"}
c.Spawner.environment = shared
c.JupyterHub.services = [
    {
        "name": "model",
        "command": [*AGENTLAB, "serve"],
        "environment": shared | {name: os.environ[name] for name in ("HOME", "AGENTLAB_HOME") if name in os.environ},
    }
]
