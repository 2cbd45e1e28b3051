"""A changed request with no local model, and a set-up that fails, as a notebook shows them."""

import asyncio
import json
import traceback

import openai
import pytest
from helpers import completion, free_port, run_cells, shown

from agentlab import Agent, AgentError
from agentlab.course import async_twin, connect
from agentlab.course.errors import CourseError
from agentlab.course.evaluation import TASKS, evaluate, plan
from agentlab.toolbox import standard_tools

KEY = "sk-very-secret-0123456789"
HI = [{"role": "user", "content": "Hi"}]
SET_UP = """
from agentlab import Agent
from agentlab.course import async_twin, connect
from agentlab.toolbox import standard_tools
client, model = connect("00_setup")
messages = [{"role": "user", "content": "In one sentence,\\nwhat is a teapot?"}]
"""
WAYS_TO_ASK = [
    "client.chat.completions.create(model=model, messages=messages)",
    "list(client.chat.completions.create(model=model, messages=messages, stream=True))",
    "await async_twin(client).chat.completions.create(model=model, messages=messages)",
    "Agent(standard_tools('.'), client, model).run(messages[0]['content'])",
]


@pytest.fixture
def endpoint(monkeypatch):
    def point_at(url, **more):
        for name, value in {"AGENTLAB_MODEL": "m", "OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, **more}.items():
            monkeypatch.setenv(name, value)

    return point_at


def test_a_miss_is_a_few_lines_and_goes_nowhere(offline, home):
    for cell in run_cells(SET_UP, *WAYS_TO_ASK)[1:]:
        lines = shown(cell).splitlines()
        assert len(lines) <= 5 and "teapot" in lines[1] and lines[-1].endswith("%run -m agentlab download")
    assert not list(home.iterdir())


def test_an_endpoint_that_is_down_is_one_line(endpoint):
    endpoint(f"http://127.0.0.1:{free_port()}/v1")
    for cell in run_cells(SET_UP, *WAYS_TO_ASK)[1:]:
        assert cell.outputs[0].output_type == "error" and "\n" not in shown(cell) and "cannot be reached" in shown(cell)


@pytest.mark.parametrize(("status", "quoted"), [(401, f"{KEY[:14]}***"), (404, KEY), (200, KEY)])
def test_no_output_holds_the_key(endpoint, http, status, quoted):
    def respond(path, body):
        error = {"error": {"message": f"Wrong key {quoted}"}}
        return status, f"data: {json.dumps(error)}\n\n" if status == 200 and body.get("stream") else error

    endpoint(http(respond).url)
    caught = f"try:\n    {WAYS_TO_ASK[0]}\nexcept Exception as error:\n    print(error, error.body)"
    ways = [WAYS_TO_ASK[1], WAYS_TO_ASK[3]] if status == 200 else [*WAYS_TO_ASK, caught]
    for cell in run_cells(SET_UP, *ways)[1:]:
        assert 1 <= len(shown(cell).splitlines()) <= 3 and KEY[:14] not in json.dumps(cell.outputs)


@pytest.mark.parametrize("status", [401, 404])
def test_nor_does_the_traceback_of_an_agent_on_a_client_of_ones_own(http, status):
    client = openai.OpenAI(base_url=http(lambda path, body: (status, {"error": KEY})).url, api_key=KEY)
    with pytest.raises(AgentError) as caught:
        Agent(standard_tools("."), client, "m").run("Hi")
    assert caught.value.__cause__.status_code == status and KEY not in "".join(traceback.format_exception(caught.value))


def test_a_learners_own_bug_keeps_its_traceback():
    assert "Cell" in shown(run_cells(SET_UP, "messages[5]")[1])


def test_request_options_go_to_the_endpoint_alone_and_a_cells_own_win(endpoint, http):
    server = http(lambda path, body: (200, completion("live")))
    endpoint(server.url, AGENTLAB_OPTIONS=""" '{"reasoning_effort": "none", "seed": 1}' """)
    client, model = connect("00_setup")
    client.chat.completions.create(model=model, messages=HI, seed=2)
    asyncio.run(async_twin(client).chat.completions.create(model=model, messages=HI))
    Agent(standard_tools("."), client, model).run("你好")
    sent = [(request["body"]["reasoning_effort"], request["body"]["seed"]) for request in server.seen]
    assert sent == [("none", 2), ("none", 1), ("none", 1)]
    assert evaluate(TASKS[:1], *connect("10_measure", pin=True)).passed.all() and len(server.seen) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{reasoning_effort: none}", "double quotes"), ("[]", "not a JSON object"), ('{"stream": true}', "cannot set")],
)
def test_mistyped_request_options(endpoint, text, cause):
    endpoint("http://127.0.0.1:1/v1", AGENTLAB_OPTIONS=text)
    with pytest.raises(CourseError, match=cause):
        connect("00_setup")


def test_a_saved_result_does_not_stand_in_for_other_options_or_another_source(endpoint, http, tmp_path):
    save = tmp_path / "results.jsonl"
    evaluate(TASKS[:1], *connect("10_measure"), save=save)
    assert [plan(TASKS[:1], *connect("10_measure"), save=save, live=live)[0] for live in (False, True)] == ["0", "1"]
    server = http(lambda path, body: (200, completion("live")))
    endpoint(server.url)
    evaluate(TASKS[:1], *connect("10_measure"), save=save)
    assert plan(TASKS[:1], *connect("10_measure"), save=save)[0] == "0"
    endpoint(server.url, AGENTLAB_OPTIONS='{"seed": 1}')
    assert plan(TASKS[:1], *connect("10_measure"), save=save)[0] == "1"
