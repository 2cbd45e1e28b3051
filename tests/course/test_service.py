"""The app that lesson 19 writes, in a browser."""

import json
import runpy

import httpx2
import pytest
from browser import in_chromium
from helpers import ROOT, read, run_cells, shown
from playwright.sync_api import expect


@pytest.fixture
def app(tmp_path):
    cells = [cell.source for cell in read(ROOT / "notebooks/19_service.ipynb").cells if cell.cell_type == "code"]
    until_deployed = cells[: next(place for place, source in enumerate(cells) if "\ndeploy()" in source)]
    keep = f"deploy(); launcher.kill(); shutil.copytree(PROJECT, {str(tmp_path / 'project')!r}); 'kept'"
    assert shown(run_cells(*until_deployed, keep)[-1]) == "'kept'"
    launcher = runpy.run_path(ROOT / "notebooks/service/launcher.py")
    launcher["start"](tmp_path / "project")
    keys = {team: key for key, team in json.loads((tmp_path / "project/teams.json").read_bytes()).items()}
    yield launcher["URL"], keys, lambda: launcher["start"](tmp_path / "project")
    launcher["kill"]()


def test_two_teams_double_clicks_a_restart_and_bad_requests(app):
    url, keys, restart = app

    def look(design):
        sales = design.context.browser.new_page()
        design.goto(f"{url}/#{keys['Design']}")
        design.get_by_role("button", name="Ask").dblclick(delay=150)
        expect(design.locator("#waiting")).to_contain_text("'room': 'Oak'", timeout=30_000)
        restart()
        design.reload()
        expect(design.locator("#waiting div")).to_have_count(1)
        with sales.expect_response("**/waiting") as waiting:
            sales.goto(f"{url}/#{keys['Sales']}")
        assert waiting.value.json() == {}

        design.get_by_role("button", name="Allow").dblclick()
        expect(design.locator(".result")).to_have_text("Booked Oak at 10 for Design.", timeout=30_000)
        expect(design.locator(".delta")).to_contain_text("confirmed")
        expect(design.locator("#busy")).to_be_hidden()
        expect(design.locator("#waiting div, .stop")).to_have_count(0)

        sales.get_by_role("button", name="Ask").click()
        sales.get_by_role("button", name="Allow").click()
        expect(sales.locator(".result")).to_have_text("Error: Oak is taken at 10.", timeout=30_000)
        expect(sales.locator("body")).not_to_contain_text("Design")

        design.get_by_label("Your request").fill("<b>new</b>")
        design.get_by_role("button", name="Ask").click()
        expect(design.locator(".question")).to_have_text("<b>new</b>", timeout=30_000)
        expect(design.locator(".stop")).to_contain_text("agentlab download", timeout=30_000)

    in_chromium(look)
    assert httpx2.post(f"{url}/ask", json={"question": "Hi."}).status_code == 401
    for status, path, body in [
        (400, "ask", {"question": "a" * 5000}),
        (400, "ask", []),
        (400, "answer", {"ticket": "a", "allow": "no"}),
        (409, "answer", {"ticket": "../app", "allow": True}),
    ]:
        headers = {"authorization": f"Bearer {keys['Sales']}"}
        assert httpx2.post(f"{url}/{path}", json=body, headers=headers).status_code == status
