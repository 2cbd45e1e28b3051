"""A real JupyterHub, on loopback, with the configuration that is shipped and the real model.

Only what needs system accounts is replaced: here any password will do, and learners' homes are temporary folders.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest
from helpers import ROOT, command, end_with_its_children, free_port, solve, wait_for
from playwright.sync_api import expect, sync_playwright

PANEL = "jupyterapp.shell.currentWidget"
WITHOUT_ACCOUNTS = """
c.JupyterHub.authenticator_class, c.JupyterHub.spawner_class = "dummy", "simple"
c.Authenticator.allow_all = False
c.SimpleLocalProcessSpawner.home_dir_template = {home!r}
c.Spawner.args = ["--LabApp.expose_app_in_browser=True"]
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url, c.ConfigurableHTTPProxy.api_url = {urls}
"""


@pytest.fixture
def hub(tmp_path, local_model):
    if not all(map(shutil.which, ["configurable-http-proxy", "jupyterhub", "chromium"])):
        pytest.skip("JupyterHub, its proxy or Chromium is not on PATH")
    urls = [f"http://127.0.0.1:{free_port()}" for _ in range(3)]
    ours = WITHOUT_ACCOUNTS.format(home=str(tmp_path / "home/{username}"), urls=urls)
    shipped = (ROOT / "hub/jupyterhub_config.py").read_text(encoding="utf-8")
    (tmp_path / "jupyterhub_config.py").write_text(shipped + ours, encoding="utf-8")
    (tmp_path / "learners.txt").write_text("one\r\ntwo\r\n", encoding="utf-8-sig")
    env = os.environ | {"AGENTLAB_MODEL_PORT": (port := str(free_port()))}

    def answers(url):
        try:
            return httpx2.get(url, trust_env=False).status_code in (200, 401)
        except httpx2.TransportError:
            return False

    with subprocess.Popen([sys.executable, "-m", "jupyterhub"], cwd=tmp_path, env=env) as process:
        try:
            wait_for(lambda: answers(f"{urls[0]}/hub/login") and answers(f"http://127.0.0.1:{port}/v1/models"))
            assert httpx2.post(f"http://127.0.0.1:{port}/v1/chat/completions", json={}).status_code == 401
            yield urls[0], process
        finally:
            end_with_its_children(process)


def takes_lesson_00(url, name, folder):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(180_000)
        page.goto(url)
        page.fill("[name=username]", name)
        page.fill("[name=password]", "any")
        page.keyboard.press("Enter")
        start = page.get_by_role("link", name="00 · Set-up").first
        start.wait_for()
        solve(folder, {"00-text": "text_of = str"} if name == "two" else {}, lessons="00_*")
        lesson = folder / "00_setup.ipynb"
        lesson.write_bytes(lesson.read_bytes().replace(b"what is a large language model", b"what is a teapot"))
        start.click()
        page.wait_for_function(f"{PANEL}?.sessionContext?.session?.kernel?.status == 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".jp-OutputArea", has_text="Source: live").first).to_contain_text("tea")
        wait_for(lambda: b"Exercise 00-follow-up, passed" in lesson.read_bytes())


@pytest.mark.model
def test_two_learners_take_a_lesson_on_one_model_and_are_graded(hub, tmp_path):
    url, process = hub
    folders = {name: tmp_path / "home" / name / "agentlab-course" for name in ("one", "two")}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: takes_lesson_00(url, name, folders[name]), folders))
    servers = [
        each for each in psutil.Process(process.pid).children(recursive=True) if "llama_process" in str(each.cmdline())
    ]
    assert len(servers) == 1
    assert "00-text (1 learner)" in command("progress", *folders.values()).stdout
    said = command("grade", *folders.values()).stdout
    assert "one/agentlab-course  2 of" in said and "two/agentlab-course  1 of" in said
