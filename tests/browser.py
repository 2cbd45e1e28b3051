"""Chromium, and JupyterLab in it."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from helpers import AGENTLAB, end_with_its_children, free_port, wait_for
from playwright.sync_api import sync_playwright

PANEL = "jupyterapp.shell.currentWidget"


def chromium():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    return next(found, None) or pytest.skip("Chromium is not on PATH")


def in_chromium(look, **options):
    """Calls look(page), and fails if the page asks another host for anything."""
    program, requested = chromium(), []

    def browse():
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=program).new_context(**options).new_page()
            page.set_default_timeout(60_000)
            page.on("dialog", lambda dialog: dialog.accept())
            page.on("request", lambda request: requested.append(request.url))
            look(page)

    with ThreadPoolExecutor(1) as pool:  # Playwright will not share a thread with nbval's event loop
        pool.submit(browse).result()
    assert not [url for url in requested if url.startswith("http") and "127.0.0.1" not in url]


def start_lab(home, *more, **settings):
    """visit(notebook, look) opens it, does Run All, and calls look(page)."""
    chromium()
    port = free_port()
    options = ["--no-browser", "--port", str(port), "--IdentityProvider.token=t", "--LabApp.expose_app_in_browser=True"]
    env = os.environ | settings | {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}

    def answers():
        try:
            return httpx2.get(f"http://127.0.0.1:{port}/api").is_success
        except httpx2.TransportError:
            return False

    def visit(name, look):
        def browse(page):
            if not name:  # wherever the command leads
                page.goto(f"http://127.0.0.1:{port}/?token=t")
                return look(page)
            page.goto(f"http://127.0.0.1:{port}/lab/workspaces/{name.split('.')[0]}/tree/{name}?token=t")
            page.wait_for_function(f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel?.status == 'idle'")
            page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
            page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells').finally(() => window.ran = 1)")
            look(page)

        in_chromium(browse)

    visit.course = home / "agentlab-course"
    with subprocess.Popen([*AGENTLAB, "lab", *more, *options], cwd=home, env=env, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(answers)
            yield visit
        finally:
            end_with_its_children(server)
