"""Evaluating an agent of one's own. Every reply here is scripted."""

import pytest

from agentlab import Agent, tool
from agentlab.course import asks_for, scripted
from agentlab.course.evaluation import HELD_OUT, TASKS, UNSEEN, Task, evaluate
from agentlab.toolbox import standard_tools


def fill(workspace):
    (workspace / "junk").write_text("x", encoding="utf-8")


def is_empty(run, workspace):
    return not list(workspace.iterdir())


def own_tools(workspace):
    @tool(permission="confirm")
    def write_file() -> str:  # the name of one of the course's
        (workspace / "junk").unlink()
        return "Gone."

    return [write_file]


def own_agent(workspace, client, model, approve):
    return Agent(own_tools(workspace), client, model, approve=approve)


TIDY = [Task(name, "Tidy up.", setup=fill, check=is_empty) for name in ("does it", "only says so")]
WAYS = pytest.mark.parametrize("way", [{"tools": own_tools}, {"agent": own_agent}], ids=["tools", "agent"])


def tidying():
    return scripted([asks_for("write_file"), "Done.", "Done."])


@WAYS
def test_each_task_starts_from_its_own_setup_and_is_judged_by_what_was_done(way):
    assert list(evaluate(TIDY, tidying(), "m", approve=lambda request: True, **way).passed) == [True, False]


@WAYS
def test_a_guarded_tool_of_ones_own_is_denied_by_default(way):
    with pytest.warns(UserWarning, match="pass approve="):
        table = evaluate(TIDY[:1], tidying(), "m", **way)
    assert not table.passed.any() and table.run.iloc[0].calls[0].state == "denied"


def test_the_courses_own_tools_are_still_allowed():
    client = scripted([asks_for("write_file", path="a.txt", content="tea"), "Done."])
    tasks = [Task("a", "Write.", files={"a.txt": "tea"})]
    assert evaluate(tasks, client, "m", tools=lambda folder: standard_tools(folder)[3:]).passed.all()


def test_a_saved_verdict_and_cost_come_back_with_no_request(tmp_path):
    options = {"agent": own_agent, "approve": lambda request: True, "costs": True, "save": tmp_path / "results"}
    options["name"] = "first try"
    first, again = (evaluate(TIDY, client, "m", **options) for client in (tidying(), scripted([])))
    assert list(again.passed) == [True, False] and list(again.requests) == [2, 1]
    assert list(again.seconds) == list(first.seconds)


def test_a_plain_function_is_an_agent_and_all_of_its_requests_count():
    def chain(workspace, client, model, approve):
        def ask(text):
            asked = [{"role": "user", "content": text}]
            return client.chat.completions.create(model=model, messages=asked).choices[0].message.content

        return lambda question: ask(ask(question))

    row = evaluate([Task("a", "?", ["7"])], scripted(["6", "7"]), "m", agent=chain, costs=True).iloc[0]
    assert row.passed and row.requests == 2


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        (Task("a", "?", check=lambda run, workspace: None), {}, "returned None"),
        (TIDY[0], {"agent": own_agent, "max_steps": 3}, "max_steps= belongs there"),
        (TIDY[0], {"agent": lambda *given: lambda question: 7}, "a Run or a string"),
    ],
)
def test_a_slip_is_named(task, options, words):
    with pytest.raises(TypeError, match=words):
        evaluate([task], scripted(["ok"]), "m", **options)


def test_no_unseen_task_is_in_a_suite_that_was_tuned_on():
    tuned_on = {task.question for task in [*TASKS, *HELD_OUT]}
    assert len(UNSEEN) == 60 and not tuned_on & {task.question for task in UNSEEN}
