"""The tools that change a file without replacing it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import results, run_script

from agentlab import PAUSE, ToolError
from agentlab.testing import asks_for
from agentlab.toolbox import editing_tools, standard_tools


@pytest.fixture
def tools(tmp_path):
    every = [*standard_tools(tmp_path / "space", overwrite=False), *editing_tools(tmp_path / "space")]
    return {each.name: each for each in every}


@pytest.fixture
def file(tools, tmp_path):
    return tmp_path / "space/a.txt"


def test_write_file_only_creates_and_names_the_other_ways(tools, file):
    writes = [asks_for("write_file", path="a.txt", content=text) for text in ("one", "two")]
    first, second = results(run_script(tools.values(), writes, "ok", approve=lambda request: True))
    assert first == "Wrote 3 characters to a.txt." and "append_file" in second and "edit_file" in second
    assert file.read_bytes() == b"one"


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (None, "new", b"new"),
        (b"", "new", b"new"),
        (b"one\n", "new", b"one\nnew"),
        (b"one", "new\n", b"one\nnew\n"),
        (b"one", "\nnew", b"one\nnew"),
        (b"\xef\xbb\xbfone\r\ntwo", "new\n", b"\xef\xbb\xbfone\r\ntwo\r\nnew\r\n"),
    ],
)
def test_appending_keeps_every_byte_and_starts_a_new_line(tools, file, before, content, after):
    if before is not None:
        file.write_bytes(before)
    tools["append_file"]("a.txt", content)
    assert file.read_bytes() == after


def test_an_edit_matches_the_text_that_read_file_shows_and_keeps_the_rest(tools, file):
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo (x)\r\nthree")
    tools["edit_file"]("a.txt", "one\ntwo (x)", "\\1\n2")
    assert file.read_bytes() == b"\xef\xbb\xbf\\1\r\n2\r\nthree"


@pytest.mark.parametrize(
    ("before", "old", "why"),
    [
        (b"aaa", "aa", "more than once"),
        (b"one", "One", "does not contain"),
        (b"one", "", "does not contain"),
        ("茶".encode("gbk"), "a", "not UTF-8"),
    ],
)
def test_an_edit_that_is_not_one_exact_match_changes_nothing(tools, file, before, old, why):
    file.write_bytes(before)
    with pytest.raises(ToolError, match=why):
        tools["edit_file"]("a.txt", old, "x")
    assert file.read_bytes() == before


def test_appends_from_many_threads_are_all_kept(tools, file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: tools["append_file"].function("a.txt", str(number)), range(40)))
    assert sorted(map(int, file.read_bytes().split())) == list(range(40))


def test_the_prompt_shows_the_change(tools, file):
    file.write_bytes(b"one\ntwo\n")
    edit = asks_for("edit_file", path="a.txt", old="two", new="2")
    [request] = run_script(tools.values(), edit, approve=lambda request: PAUSE).pending
    assert request.permission == "confirm_always" and request.preview.endswith(" one\n-two\n+2")


def test_listing_and_searching_stay_inside_and_say_what_they_skip(tools, file, tmp_path):
    (tmp_path / "secret.txt").write_bytes(b"tea is secret")
    file.with_name("link.txt").symlink_to(tmp_path / "secret.txt")
    file.with_name("outside").symlink_to(tmp_path)
    file.with_name(".env").write_bytes(b"TEA=1")
    file.with_name("picture.png").write_bytes(b"\x89tea")
    tools["write_file"]("b/c.txt", "rice\nGreen TEA\n")
    assert tools["list_files"]() == "picture.png\nb/c.txt"
    found, skipped = tools["search_files"]("tea").split("\n")
    assert found == "b/c.txt:2: Green TEA" and "picture.png" in skipped
    assert tools["search_files"]("rice", "b/c.txt") == "b/c.txt:1: rice"


@pytest.mark.parametrize("path", ["..", "../secret.txt", "/etc"])
def test_no_tool_leaves_the_workspace(tools, path):
    calls = {
        "list_files": [path],
        "search_files": ["x", path],
        "append_file": [path, "x"],
        "edit_file": [path, "a", "b"],
    }
    for name, arguments in calls.items():
        with pytest.raises(ToolError, match="outside the workspace"):
            tools[name](*arguments)


def test_a_long_result_says_that_it_is_cut(tools, file):
    file.write_bytes(b"tea\n" * 500)
    lines = tools["search_files"]("tea").split("\n")
    assert len(lines) == 201 and lines[-1].startswith("(Only the first 200")
