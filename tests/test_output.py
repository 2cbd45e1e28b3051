"""`output=`. Every reply here is scripted: course/test_fall_through.py asks the real model."""

import dataclasses
import datetime
import json
import uuid
from typing import Annotated

import openai
import pydantic
import pytest
from helpers import ROOT, completion, notes, replaying, results, run_script, wire_call

from agentlab import Agent, AgentError, Run, tool
from agentlab.course import asks_for


class Weather(pydantic.BaseModel):
    city: str
    celsius: int = pydantic.Field(lt=60)


@dataclasses.dataclass
class Trip:
    day: datetime.date
    stops: list[Weather]


GOOD, OSLO = '{"city": "Oslo", "celsius": 3}', Weather(city="Oslo", celsius=3)


@tool
def look(city: str) -> str:
    return "3 degrees"


@pytest.fixture
def serve(http):
    def start(*replies, tools=(look,), refuses=lambda body: False, **options):
        remaining = iter(replies)
        server = http(lambda path, body: (400, {"error": "no"}) if refuses(body) else (200, next(remaining)))
        client = openai.OpenAI(base_url=server.url, api_key="x")
        return Agent(tools, client, "m", output=Weather, **options), lambda: [each["body"] for each in server.seen]

    return start


@pytest.mark.parametrize("text", [GOOD, f"```json\n{GOOD}\n```", f"<think>{{}}</think>\n{GOOD}"])
def test_an_answer_beside_tools(text):
    run = run_script([look], asks_for("look", city="Oslo"), text, output=Weather)
    assert (run.output, run.answer, run.stop_reason, results(run)) == (OSLO, text, "answered", ["3 degrees"])


def test_a_dataclass_survives_saving(tmp_path):
    run = run_script([], f'{{"day": "2027-01-02", "stops": [{GOOD}]}}', output=Trip)
    run.save(tmp_path / "run.json")
    assert Run.load(tmp_path / "run.json", Trip).output == run.output == Trip(datetime.date(2027, 1, 2), [OSLO])


def test_a_misfit_goes_back_with_the_reason():
    run = run_script([look], '{"city": "Oslo", "celsius": 300}', "It is cold.", GOOD, output=Weather)
    assert "celsius: Input should be less than 60" in run.messages[2]["content"]
    assert "Invalid JSON" in run.messages[4]["content"] and run.output == OSLO


def test_digits_are_no_date():
    assert run_script([], *['{"day": "86400", "stops": []}'] * 3, output=Trip).stop_reason == "invalid_output"


def test_three_misfits_end_the_run():
    run = run_script([look], *["No."] * 9, output=Weather)
    assert (run.stop_reason, run.output, run.steps) == ("invalid_output", None, 3)
    assert [event.status for event in notes(run, "output")] == ["corrected", "corrected", "refused"]


def test_a_cut_answer_is_no_output_even_if_it_fits(serve):
    run = serve(completion(GOOD, finish="length"))[0].run("?")
    assert (run.stop_reason, run.output) == ("length", None)


def test_an_answer_in_the_shape_of_a_call_does_not_run():
    class Plan(pydantic.BaseModel):
        name: str
        arguments: dict

    run = run_script([look], '{"name": "look", "arguments": {"city": "Oslo"}}', output=Plan)
    assert run.output.name == "look" and not run.calls


@pytest.mark.parametrize("system", [None, "Be brief."])
def test_the_instruction_is_sent_in_one_system_message_and_is_not_kept(serve, system):
    agent, sent = serve(completion(GOOD), system=system)
    run = agent.run("Oslo?")
    first, question = sent()[0]["messages"]
    assert first["content"].startswith(system or "Give") and '"celsius"' in first["content"]
    assert question["content"] == "Oslo?" and "schema" not in json.dumps(run.messages)


def test_the_schema_is_enforced_only_when_that_cannot_keep_a_tool_from_being_called(serve):
    agent, sent = serve(completion(calls=[wire_call("look", '{"city": "x"}')]), completion("Cold."), completion(GOOD))
    assert agent.run("?").output == OSLO and ["response_format" in body for body in sent()] == [False, False, True]
    agent, sent = serve(completion(GOOD), tools=[])
    assert agent.run("?").output == OSLO and "tools" not in sent()[0]
    assert sent()[0]["response_format"]["json_schema"]["schema"]["required"] == ["city", "celsius"]


def test_a_server_that_cannot_enforce_it_is_asked_once(serve):
    agent, sent = serve(completion("Hm."), completion(GOOD), tools=[], refuses=lambda body: "response_format" in body)
    assert agent.run("?").output == OSLO and ["response_format" in body for body in sent()] == [True, False, False]
    with pytest.raises(AgentError, match="400"):
        serve(tools=[], refuses=lambda body: True)[0].run("?")


def test_responses_has_its_own_name_for_that(serve):
    reply = {"output": [{"type": "message", "content": [{"type": "output_text", "text": GOOD}]}]}
    agent, sent = serve(reply, tools=[], api="responses")
    assert agent.run("?").output == OSLO and "response_format" not in sent()[0]
    assert list(sent()[0]["text"]["format"]) == ["type", "name", "schema"]


def test_the_instruction_counts_against_the_context_limit():
    assert run_script([look], GOOD, max_context_tokens=110).stop_reason == "answered"
    assert run_script([look], GOOD, max_context_tokens=110, output=Weather).stop_reason == "max_context_tokens"


def test_what_is_no_type_is_refused_at_once():
    with pytest.raises(TypeError, match="pydantic model or a dataclass"):
        run_script([look], output=OSLO)


class Booking(pydantic.BaseModel):
    guests: int = 1
    at: datetime.time | None = None


@pytest.mark.parametrize(
    "text",
    ['{"Guests": 4}', '{"guests": true}', '{"guests": "4"}', '{"at": 930}', '{"guests": 2, "guests": 3}'],
)
def test_an_answer_is_validated_as_strictly_as_arguments(text):
    run = run_script([], text, '{"guests": 4}', output=Booking)
    assert (run.steps, run.output) == (2, Booking(guests=4))


class Awkward(pydantic.BaseModel):
    due: int = pydantic.Field(0, serialization_alias="dueNow")
    pin: pydantic.SecretStr = pydantic.SecretStr("")
    hidden: int = pydantic.Field(0, exclude=True)
    cents: Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)] = 0


class Ticket(pydantic.BaseModel):
    due: int = pydantic.Field(0, alias="dueNow")
    id: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Awkward, '{"due": 5, "pin": "1234", "hidden": 6, "cents": 7}'),
        (Ticket, '{"dueNow": 5}'),
        (list[pydantic.Base64Bytes], '["/4k="]'),
    ],
)
def test_an_answer_survives_being_saved_twice(kind, text, tmp_path):
    (run := run_script([], text, output=kind)).save(file := tmp_path / "run.json")
    Run.load(file, kind).save(file)
    assert run.output and Run.load(file, kind).output == run.output


def test_an_answer_that_was_saved_in_format_1_is_whole():
    class Bill(pydantic.BaseModel):
        total_due: int = pydantic.Field(0, serialization_alias="totalDue")

    assert Run.load(ROOT / "tests/data/typed_run_format_1.json", Bill).output.total_due == 500


def test_a_refusal_ends_the_run_at_once():
    run = Agent([], replaying(completion(refusal="I cannot help with that.")), "m", output=Booking).run("?")
    assert (run.stop_reason, run.answer, run.output, run.steps) == ("refused", "I cannot help with that.", None, 1)
