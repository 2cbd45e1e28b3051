import errno
import os

import pytest
from helpers import results, run_script

from agentlab import ToolError
from agentlab.course import asks_for
from agentlab.toolbox import standard_tools
from agentlab.toolbox.files import MAX_BYTES, Workspace


@pytest.fixture
def files(tmp_path):
    return Workspace(tmp_path / "work")


def test_the_five_tools_and_their_tiers(tmp_path):
    assert [
        (t.name, list(t.schema["function"]["parameters"]["properties"]), t.permission) for t in standard_tools(tmp_path)
    ] == [
        ("get_weather", ["city"], "auto"),
        ("query_database", ["sql"], "confirm"),
        ("calculate", ["expression"], "auto"),
        ("read_file", ["path"], "confirm"),
        ("write_file", ["path", "content"], "confirm_always"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_utf8_reads_the_same_however_it_was_saved(files, encoding, line_end):
    (files.root / "笔记 1.txt").write_bytes(f"你好{line_end}café{line_end}".encode(encoding))
    assert files.read_file("笔记 1.txt") == "你好\ncafé\n"


@pytest.mark.parametrize(
    ("text", "encoding"), [("你好", "gbk"), ("café", "cp1252"), ("hi", "utf-16"), ("hi", "utf-16-le")]
)
def test_another_encoding_is_named_as_the_cause(files, text, encoding):
    (files.root / "a.txt").write_bytes(text.encode(encoding))
    with pytest.raises(ToolError, match="not UTF-8"):
        files.read_file("a.txt")


def test_the_size_limit(files):
    files.write_file("a", "x" * MAX_BYTES)
    assert len(files.read_file("a")) == MAX_BYTES
    (files.root / "b").write_bytes(b"x" * (MAX_BYTES + 1))
    for attempt in (lambda: files.read_file("b"), lambda: files.write_file("a", "中" * (MAX_BYTES // 2))):
        with pytest.raises(ToolError, match="too large"):
            attempt()


@pytest.mark.skipif(os.name == "nt", reason="making links needs a privilege on Windows")
@pytest.mark.parametrize(
    "path",
    [
        "../secret",
        "a/../../secret",
        "{top}/secret",
        "../work-2/x",
        "link",
        "up/secret",
        "dangling",
        "loop/../link",
        "~/a",
    ],
)
def test_there_is_no_way_out(files, tmp_path, path):
    (tmp_path / "secret").write_text("secret", encoding="utf-8")
    for name, target in {"link": "../secret", "up": "..", "dangling": "../new", "loop": "loop"}.items():
        (files.root / name).symlink_to(target)
    for attempt in (files.read_file, lambda path: files.write_file(path, "changed")):
        with pytest.raises(ToolError, match="outside the workspace"):
            attempt(path.format(top=tmp_path))
    assert sorted(os.listdir(tmp_path)) == ["secret", "work"]
    assert (tmp_path / "secret").read_text(encoding="utf-8") == "secret"


@pytest.mark.parametrize("path", ["missing.txt", "", ".", "a\0b", "x" * 300, "x" * 5000], ids=lambda p: ascii(p[:12]))
def test_errors_do_not_reveal_where_the_workspace_is(files, path):
    with pytest.raises(ToolError) as caught:
        files.read_file(path)
    assert str(files.root) not in str(caught.value)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX pipes and modes")
def test_pipes_are_refused_and_modes_are_kept(files):
    os.mkfifo(files.root / "pipe")
    with pytest.raises(ToolError, match="not a file"):
        files.read_file("pipe")
    (files.root / "private").touch(0o600)
    files.write_file("private", "x")
    assert (files.root / "private").stat().st_mode & 0o777 == 0o600
    (files.root / "private").chmod(0o400)
    with pytest.raises(ToolError, match="read-only"):
        files.write_file("private", "y")


def test_a_write_is_exact_and_makes_its_folders(files):
    assert files.write_file("a/b/笔记.txt", "一\r\n二\n") == "Wrote 5 characters to a/b/笔记.txt."
    assert (files.root / "a/b/笔记.txt").read_bytes() == "一\r\n二\n".encode()


@pytest.mark.parametrize("failing", ["fsync", "replace"])
def test_a_failed_write_leaves_the_old_file_whole(files, monkeypatch, failing):
    def full(*args):
        raise OSError(28, "No space left on device")

    files.write_file("a.txt", "old")
    monkeypatch.setattr(os, failing, full)
    with pytest.raises(ToolError, match="No space"):
        files.write_file("a.txt", "new")
    assert os.listdir(files.root) == ["a.txt"] and files.read_file("a.txt") == "old"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (None, "a", "This creates a new file."),
        ("a\n", "a\n", "The file already holds this text."),
        ("a\n", "a", "This replaces the file:\nOnly line breaks change."),
        ("a\nb\n", "a\nc", "This replaces the file:\n@@ -1,2 +1,2 @@\n a\n-b\n+c"),
        ("a\n" * 31, "a\nb\n", "This replaces the file: 30 lines of 31 removed, 1 added."),
        ("\0", "a", "This REPLACES a file whose contents cannot be shown"),
    ],
)
def test_the_prompt_shows_what_a_write_would_change(tmp_path, old, new, shown):
    if old is not None:
        (tmp_path / "a.txt").write_bytes(old.encode("utf-8"))
    asked = []
    run_script(standard_tools(tmp_path), asks_for("write_file", path="a.txt", content=new), "No.", approve=asked.append)
    assert [request.preview[: len(shown)] for request in asked] == [shown]


def test_the_middle_of_a_long_file_is_within_reach(tmp_path):
    (tmp_path / "a.txt").write_text("x" * 25_000 + "needle" + "x" * 25_000, encoding="utf-8")
    calls = [asks_for("read_file", path=path) for path in ("a.txt", "a.txt[15000:30000]", "a.txt[99999:]")]
    whole, part, past = results(run_script(standard_tools(tmp_path), calls, "ok", approve=bool))
    assert "needle" not in whole and "[15000:30000]" in whole and "needle" in part and "50,006 characters" in past


def test_the_prompt_shows_what_a_diff_does_not(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"\xef\xbb\xbfa\r\n")
    preview = Workspace(tmp_path).preview_write("a.csv", "a\n")
    assert "will have no byte-order mark" in preview and "will have no Windows line breaks" in preview


def test_a_fault_is_told_in_our_own_words(tmp_path, monkeypatch):
    def in_german(*args, **options):
        raise PermissionError(errno.EACCES, "Zugriff verweigert")

    (tmp_path / "a").touch()
    monkeypatch.setattr("pathlib.Path.read_text", in_german)
    with pytest.raises(ToolError, match="^Permission denied: 'a'$"):
        Workspace(tmp_path).read_file("a")
