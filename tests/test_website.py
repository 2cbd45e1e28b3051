"""The website, built as an author would, and served under a path of its own."""

import functools
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from browser import in_chromium
from bs4 import BeautifulSoup
from helpers import LESSONS, ROOT, read
from playwright.sync_api import expect

from agentlab.course.exercises import EXERCISES


def build(*arguments):
    return subprocess.run(
        [sys.executable, ROOT / "website/build.py", *arguments], capture_output=True, encoding="utf-8"
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not shutil.which("npm") or not os.environ.get("AGENTLAB_TEST_EVERYTHING"):
        pytest.skip("it fetches Mermaid with npm: set AGENTLAB_TEST_EVERYTHING=1")
    folder = tmp_path_factory.mktemp("host") / "any/path"
    assert (done := build(folder)).returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def pages(site):
    return {file: BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser") for file in site.rglob("*.html")}


@pytest.fixture
def url(site):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site.parents[1])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/any/path"
        server.shutdown()


def test_it_will_not_build_over_other_files(tmp_path):
    (tmp_path / "thesis.txt").touch()
    assert "Name a new folder" in build(tmp_path).stderr and (tmp_path / "thesis.txt").exists()


def test_every_link_is_relative_and_leads_somewhere(pages):
    ids = {file: {tag["id"] for tag in page.select("[id]")} | {""} for file, page in pages.items()}
    for file, page in pages.items():
        for tag in page.select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src") or "")
            if link.scheme:
                assert tag.name == "a", (file, tag)
                continue
            target = (file.parent / unquote(link.path)).resolve() if link.path else file
            assert not link.path.startswith("/") and target.exists(), (file, tag)
            assert unquote(link.fragment) in ids.get(target, {""}), (file, tag)


@pytest.mark.parametrize("edition", ["", "zh"])
def test_a_lesson_has_its_outputs_and_its_solutions_are_folded(site, pages, edition):
    for lesson in LESSONS:
        page = pages[site / edition / f"notebooks/{lesson.stem}.html"].article
        cells = [
            cell
            for cell in read(lesson).cells
            if cell.get("outputs") and "exercise" not in cell.metadata.get("tags", ())
        ]
        assert len(page.select(".output")) == len(cells)
        assert len(page.select("details.solution:not([open]) code")) == sum(
            name[:2] == lesson.name[:2] for name in EXERCISES
        )
        for prose in page.select(":scope > p, :scope > blockquote > p, details > p"):
            text = "".join(prose.find_all(string=True, recursive=False))
            assert "```" not in text and "|---" not in text and "\n- " not in text, (lesson, text)
    assert len(pages[site / edition / "notebooks/07_permissions.html"].select("img.still")) == 2


def test_search_the_switch_and_the_theme(url):
    def find(page, words, lesson):
        page.locator(".md-search__input").click()
        page.locator(".md-search__input").fill("")  # Escape does not always clear the last query
        page.keyboard.type(words)
        page.keyboard.press("End")  # it searches when a key comes up, and Chinese is put in without one
        expect(page.locator(".md-search-result__link").first).to_have_attribute(
            "href", re.compile(lesson), timeout=30_000
        )
        page.keyboard.press("Escape")

    def look(page):
        page.on("response", lambda response: response.status < 400 or missing.append(response.url))
        page.goto(f"{url}/notebooks/02_the_loop.html")
        find(page, "deadlock", "07_permissions")
        page.locator(".md-select").hover()
        page.get_by_role("link", name="简体中文").click()
        expect(page).to_have_url(f"{url}/zh/notebooks/02_the_loop.html")
        page.locator("label[title^=Dark]").click()
        expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
        for words, lesson in [("权限", "07_permissions"), ("提示词注入", "11_injection"), ("安装", "index")]:
            find(page, words, lesson)
        page.locator(".md-select").hover()
        page.get_by_role("link", name="English").click()
        expect(page).to_have_url(f"{url}/notebooks/02_the_loop.html")

    missing = []
    in_chromium(look)
    assert missing == []


def test_with_no_address_it_offers_a_download_that_builds(site, pages, tmp_path):
    assert pages[site / "index.html"].select("a[href='agentlab.zip']")
    shutil.unpack_archive(site / "agentlab.zip", tmp_path)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path / "agentlab", check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("agentlab/dist/*.whl"))).namelist()
    assert {"agentlab/__init__.py", "agentlab/course/notebooks/00_setup.ipynb"} <= set(names)


def test_with_an_address_it_links_to_the_repository(site, tmp_path):
    assert build(tmp_path, "--repo-url", "https://example.org/a/course").returncode == 0
    page = BeautifulSoup((tmp_path / "zh/index.html").read_text(encoding="utf-8"), "html.parser")
    assert "git clone https://example.org/a/course agentlab" in page.text
    assert page.select("header a[href='https://example.org/a/course']") and not list(tmp_path.rglob("*.zip"))


def test_on_a_phone_every_page_fits_and_every_diagram_is_drawn(site, pages, url):
    def look(page):
        for file in pages:
            page.goto(f"{url}/{file.relative_to(site).as_posix()}")
            diagrams = page.locator(".diagram > svg:not([aria-roledescription=error])")
            expect(diagrams).to_have_count(len(pages[file].select(".diagram")), timeout=30_000)
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, file

    in_chromium(look, viewport={"width": 390, "height": 800})
