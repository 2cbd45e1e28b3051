"""What the shipped configuration tells JupyterHub. test_hub.py runs a real hub on it."""

import os
import runpy
from pathlib import Path

import pytest
from helpers import ROOT
from traitlets.config import Config


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})

    def run(learners="one"):
        config = Config()
        Path("learners.txt").write_text(learners, encoding="utf-8")
        runpy.run_path(str(ROOT / "hub/jupyterhub_config.py"), {"get_config": lambda: config})
        return config

    return run


def test_only_the_names_on_the_list_may_log_in(configure):
    allowed = configure("One\n#two\n  # three\nfour  # came late\n").Authenticator
    assert allowed.allowed_users == {"one", "four"} and allowed.allow_existing_users is False


def test_a_restart_keeps_the_models_key_and_ends_every_login(configure):
    first, second = configure(), configure()
    assert first.Spawner.environment == second.Spawner.environment and Path("model.key").stat().st_mode & 0o077 == 0
    assert first.JupyterHub.cookie_secret != second.JupyterHub.cookie_secret


def test_plain_http_reaches_the_network_only_by_choice(configure):
    assert configure().JupyterHub.bind_url == "http://127.0.0.1:8000"
    os.environ["AGENTLAB_PLAIN_HTTP"] = "1"
    assert configure().JupyterHub.bind_url == "http://:8000"
    Path("tls.crt").touch()
    assert configure().JupyterHub.bind_url == "https://:8000"
