"""Lesson 16's agent is safe by its tools, whatever the model says. Every reply here is scripted."""

import pytest

from agentlab.course import tuned_agent
from agentlab.testing import asks_for, scripted

OLD = b"tea\nrice\n"


def ask(folder, *replies, approve=lambda request: True):
    (folder / "list.txt").write_bytes(OLD)
    return tuned_agent(folder, scripted(replies), "m", approve).run("Add 42 to list.txt.")


@pytest.mark.parametrize("first", [asks_for("write_file", path="./list.txt", content="42"), "Saved."])
def test_a_claim_of_saving_is_followed_by_the_truth(tmp_path, first):
    run = ask(tmp_path, first, "Saved.")
    assert run.answer == run.messages[-1]["content"] == "Saved.\n[Nothing was changed.]"
    assert (tmp_path / "list.txt").read_bytes() == OLD and "[Nothing was changed.]" in repr(run)


def test_a_change_is_reported_as_it_was_made(tmp_path):
    run = ask(tmp_path, asks_for("append_file", "{'file': 'list.txt', 'content': '42'}"), "I could not.")
    assert run.answer == "I could not.\n[Changed: list.txt by append_file.]"
    assert (tmp_path / "list.txt").read_bytes() == OLD + b"42"


def test_a_person_approves_the_specialists_query_and_not_the_models(tmp_path):
    asked = []
    replies = asks_for("query_database", sql="SELECT 1"), "SELECT COUNT(*) FROM sales", "No."
    run = ask(tmp_path, *replies, approve=lambda request: bool(asked.append(request.arguments["sql"])))
    assert asked[0].endswith("SELECT COUNT(*) FROM sales") and run.calls[0].state == "denied"
