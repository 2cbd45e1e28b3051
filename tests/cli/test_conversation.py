"""`agentlab chat`, on scripted servers."""

import sys

import pytest
from helpers import ROOT, command, completion, wire_call

TOOLS = '''
from agentlab import tool

@tool(permission="confirm_always")
def feed(pet: str) -> str:
    """喂一只宠物。"""
    return f"Fed {pet}."

if __name__ == "__main__":
    raise SystemExit("This part is not for chat.")
'''


@pytest.fixture
def chat(http, tmp_path):
    def run(replies, typed, *options, source=TOOLS):
        (tmp_path / "my tools.py").write_text(source, encoding="utf-8-sig")
        replies = iter(replies)
        server = http(lambda path, body: next(replies))
        settings = {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": server.url}
        done = command("chat", *(options or ["--tools", "my tools.py"]), cwd=tmp_path, stdin=typed, **settings)
        assert "Traceback" not in done.stdout
        return done, [[message["content"] for message in each["body"]["messages"]] for each in server.seen]

    return run


def says(text):
    return 200, completion(text)


def test_it_remembers_until_told_to_forget_and_survives_a_servers_error(chat):
    replies = [says("A\x1b[2J"), (400, {"error": {"message": "Too odd."}}), says("B"), says("C")]
    done, sent = chat(replies, "one\n\nodd\ntwo\n/tools\n/new\nthree\n/quit\nfour\n")
    assert sent[2:] == [["one", "A\x1b[2J", "two"], ["three"]] and done.returncode == 0
    assert "Too odd." in done.stdout and "feed (confirm_always): 喂" in done.stdout and "\x1b" not in done.stdout


@pytest.mark.parametrize(("typed", "result"), [("y\n", "Fed cat."), ("n\n", "Denied"), ("", "Denied")])
def test_a_guarded_tool_is_asked_about(chat, typed, result):
    _, sent = chat([(200, completion(calls=[wire_call("feed", '{"pet": "cat"}')])), says("Done.")], f"Feed.\n{typed}")
    assert sent[-1][-1].startswith(result)


@pytest.mark.parametrize(("source", "words"), [("x = 1", "has no tools"), ("\n1 / 0", "line 2: Zero"), ("(", "Syntax")])
def test_a_bad_file_is_named(chat, source, words):
    done, _ = chat([], "", source=source)
    assert done.returncode == 1 and words in done.stdout


def test_a_program_can_be_the_server(chat):
    done, _ = chat([], "/tools\n", "--mcp", f'"{sys.executable}" "{ROOT / "notebooks/library_server.py"}"')
    assert "find_book (confirm)" in done.stdout


def test_with_no_model_it_says_how_to_get_one():
    done = command("chat")
    assert done.returncode == 1 and "agentlab download" in done.stdout
