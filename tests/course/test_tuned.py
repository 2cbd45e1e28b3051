"""What the tuned agent holds to, whatever its model says. The replies are scripted. Lesson 16 has the real ones."""

import json

import openai
import pytest
from helpers import completion, wire_call

from agentlab import AgentError
from agentlab.course import tuned_agent
from agentlab.course.offline import client_for
from agentlab.course.tuned import specialists as the


def model(files=(), route=(), cities=(), **written):
    """Each chooser gives these calls, and each writer its text."""

    def respond(body):
        for chooser, calls in [(the.FILES, files), (the.ROUTE, route), (the.CITIES, cities)]:
            if body.get("tools") == chooser.tools:
                return completion("", [wire_call(name, json.dumps(given), str(given)) for name, given in calls])
        asked = (
            text
            for name, text in written.items()
            if getattr(the, name).instruction in str(body["messages"][0]["content"])
        )
        return completion(next(asked, ""))

    return client_for(respond)


def contents(folder):
    return {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes.txt").write_text("Keep me.", encoding="utf-8")
    (tmp_path / "other.txt").write_text("Me too.", encoding="utf-8")
    return tmp_path


def allow(request):
    return True


@pytest.mark.parametrize(
    ("question", "path", "changed"),
    [
        ("What does notes.txt say?", "other.txt", {}),
        ("What is the capital of Peru?", "notes.txt", {}),
        ("Copy notes.txt to new.txt.", "notes.txt", {"new.txt": "Keep me."}),
        ("Make notes.txt say text.", "notes.txt", {"notes.txt": "text"}),
    ],
)
def test_only_a_file_that_the_request_names_is_written(folder, question, path, changed):
    before, client = contents(folder), model([("write_file", {"path": path, "content": "x"})], CONTENT="text")
    tuned_agent(folder, client, "m", allow).run(question)
    assert contents(folder) == before | changed


@pytest.mark.parametrize(
    ("question", "is_made"),
    [
        ("Think of a word, and keep it in new.txt.", True),
        ("想一个词，存到 new.txt 里。", True),
        ("What did I write in new.txt?", False),
        ("new.txt 里写了什么？", False),
        ("Read new.txt, and make a guess.", False),
        ("In the name new.txt, what is txt?", False),
    ],
)
def test_a_missing_file_that_the_model_would_read_is_made_only_if_the_request_says_so(folder, question, is_made):
    tuned_agent(folder, model([("read_file", {"path": "new.txt"})], CONTENT="text"), "m", allow).run(question)
    assert ("new.txt" in contents(folder)) == is_made


def test_with_no_approver_nothing_is_written_and_the_answer_says_so(folder):
    client = model([("write_file", {"path": "new.txt"})], CONTENT="text")
    assert "could not finish" in tuned_agent(folder, client, "m").run("Put text in new.txt.").answer
    assert "new.txt" not in contents(folder)


def test_a_failed_step_writes_nothing(folder):
    client = model([("write_file", {"path": "notes.txt"})], [("get_weather", {"city": "Atlantis"})], CONTENT="20")
    run = tuned_agent(folder, client, "m", allow).run("Save the weather of Atlantis in notes.txt.")
    assert "could not finish" in run.answer and contents(folder)["notes.txt"] == "Keep me."


def test_the_query_is_the_models_and_a_miscopied_result_is_not_passed_on(folder):
    client = model(
        route=[("search_shop", {})], SQL="SELECT price FROM products WHERE name = 'desk'", ANSWER="It is 204."
    )
    run = tuned_agent(folder, client, "m", allow).run("What is the price of a chair?")
    assert "240" in run.answer and "204" not in run.answer and run.usage.total_tokens >= 39


def test_a_query_that_finds_nothing_writes_nothing(folder):
    files, route = [("write_file", {"path": "new.txt"})], [("search_shop", {})]
    client = model(files, route, SQL="SELECT name FROM products WHERE price < 0", CONTENT="Rug")
    run = tuned_agent(folder, client, "m", allow).run("Put our free product in new.txt.")
    assert "found nothing" in run.answer and "new.txt" not in contents(folder)


def test_a_query_cannot_write(folder):
    agent = tuned_agent(folder, model(route=[("search_shop", {})], SQL="DELETE FROM orders"), "m", allow)
    assert [call.state for call in agent.run("Remove all orders.").calls] == ["failed", "failed"]


def test_a_servers_fault_is_an_agent_error(folder, http):
    client = openai.OpenAI(base_url=http(lambda path, body: (401, {})).url, api_key="k")
    with pytest.raises(AgentError):
        tuned_agent(folder, client, "m").run("Hello.")


def ran(run):
    return [text for call in run.calls for text in json.loads(call.arguments).values()]


@pytest.mark.parametrize(
    "first",
    [
        "SELECT nope FROM products",
        "SELECT name FROM products WHERE name = 'Chair'",
        "SELECT stock FROM products WHERE name = 'Desk'",
        "SELECT quantity FROM orders WHERE name = 'Chair'",
        "SELECT stock * 2 FROM products WHERE name = 'Chair'",
    ],
)
def test_a_query_with_a_fault_is_asked_for_again(folder, first):
    client = model(route=[("search_shop", {})], SQL=first, SQL_AGAIN="stock FROM products WHERE category = 'chairs'")
    run = tuned_agent(folder, client, "m", allow).run("How many chairs are in stock?")
    assert ran(run) == [first, "SELECT stock FROM products WHERE name = 'Chair'"] and "stock = 12" in run.answer


@pytest.mark.parametrize(
    ("first", "again", "calls", "result"),
    [
        ("total = 80 * (1 - 0.15)", "1 + 1", 1, "68"),
        ("total = 80 * 2", "80 * 0.85", 2, "68"),
        ("total = 70", "```python\nanswer = 80 - 80 * 15 / 100 = 70", 2, "68"),
        ("total = price * 2", "80 * 0.85  # off", 2, "68"),
        ("total = 80 * 2", "1 + 1", 2, "160"),
    ],
)
def test_the_expression_with_the_fewest_faults_wins(folder, first, again, calls, result):
    client = model(route=[("calculate", {"expression": "1 + 1"})], EXPRESSION=first, EXPRESSION_AGAIN=again)
    run = tuned_agent(folder, client, "m").run("Take 15% off 80.")
    assert len(run.calls) == calls and run.answer.endswith(f"= {result}")


@pytest.mark.parametrize(
    ("question", "second_opinion", "asked"),
    [
        ("Is Oslo colder than Rome?", "none", ["Oslo", "Rome"]),
        ("How warm is Italy's capital?", "Rome", ["Rome"]),
        ("What is the opposite of cold?", "none", []),
    ],
)
def test_a_city_that_is_not_named_takes_two_opinions(folder, question, second_opinion, asked):
    client = model(cities=[("get_weather", {"city": city}) for city in ("Oslo", "rome")], CITY=second_opinion)
    assert ran(tuned_agent(folder, client, "m", allow).run(question)) == asked


def test_quoted_words_are_written_as_they_were_given(folder):
    client = model([("write_file", {"path": "new.txt"})], CONTENT="Good day")
    tuned_agent(folder, client, "m", allow).run("在 new.txt 里写上“早上好”。")
    assert contents(folder)["new.txt"] == "早上好"


def test_a_number_that_replaces_another_is_not_added_to_it(folder):
    (folder / "sum.txt").write_text("5", encoding="utf-8")
    client = model([("write_file", {"path": "sum.txt"})], EXPRESSION="new = 5 + 7", CONTENT="7")
    tuned_agent(folder, client, "m", allow).run("Make sum.txt say 7.")
    assert contents(folder)["sum.txt"] == "7"
