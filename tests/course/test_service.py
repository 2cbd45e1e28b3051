"""The app that lesson 19 writes, in a browser."""

import runpy

import httpx2
import pytest
from browser import in_chromium
from helpers import ROOT, read, run_cells, shown
from playwright.sync_api import expect


@pytest.fixture
def app(tmp_path):
    cells = [cell.source for cell in read(ROOT / "notebooks/19_service.ipynb").cells if cell.cell_type == "code"]
    until_deployed = cells[: next(place for place, source in enumerate(cells) if source.startswith("deploy()"))]
    keep = f"deploy(); launcher.kill(); shutil.copytree(PROJECT, {str(tmp_path / 'project')!r}); 'kept'"
    assert shown(run_cells(*until_deployed, keep)[-1]) == "'kept'"
    launcher = runpy.run_path(ROOT / "notebooks/service/launcher.py")
    launcher["start"](tmp_path / "project")
    yield launcher["URL"], lambda: launcher["start"](tmp_path / "project")
    launcher["kill"]()


def test_an_approval_survives_a_restart_and_bad_requests_are_refused(app):
    url, restart = app

    def look(page):
        page.goto(url)
        page.get_by_role("button", name="Ask").click()
        expect(page.locator("#waiting")).to_contain_text('"room": "Oak"', timeout=30_000)
        restart()
        page.reload()
        page.get_by_role("button", name="Allow").click()
        expect(page.locator(".result")).to_contain_text("Booked Oak at 10", timeout=30_000)
        expect(page.locator(".delta")).to_contain_text("booked")
        expect(page.locator("#waiting")).to_be_empty()
        page.get_by_label("Your request").fill("<b>new</b>")
        page.get_by_role("button", name="Ask").click()
        expect(page.locator(".question")).to_have_text("<b>new</b>", timeout=30_000)
        expect(page.locator(".stop")).to_contain_text("agentlab download", timeout=30_000)

    in_chromium(look)
    for status, path, request in [
        (415, "ask", {"content": '{"question": "Hi."}'}),
        (413, "ask", {"json": {"question": "a" * 5000}}),
        (400, "ask", {"json": []}),
        (400, "ask", {"json": {"question": "Hi."}, "headers": {"host": "elsewhere.example"}}),
        (400, "answer", {"json": {"ticket": "a", "allow": "no"}}),
        (409, "answer", {"json": {"ticket": "../app", "allow": True}}),
    ]:
        assert httpx2.post(f"{url}/{path}", **request).status_code == status
