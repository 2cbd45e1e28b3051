import copy
import itertools
import json

import openai
import pytest
from helpers import notes
from hypothesis import given
from hypothesis import strategies as st

from agentlab import Agent, AgentError, tool
from agentlab.course import asks_for
from agentlab.testing.offline import malformed
from agentlab.testing.scripts import Script


@tool
def page(number: int, size: int) -> str:
    """Read a page."""
    return f"<{number}>" + "字x\n"[number % 3] * size + "END"


def reads(*sizes, first=0):
    return [asks_for("page", number=number, size=size) for number, size in enumerate(sizes, first)]


def estimate(request):
    text = json.dumps([request["messages"], request["tools"]], ensure_ascii=False, separators=(",", ":"))
    return (len(text.encode("utf-8")) - 3) / 3


def converse(turns, **options):
    script = Script(line for steps in turns for line in [*steps, "Done."])
    agent, history = Agent([page], script.client, "m", system="Be brief.", **options), []
    for number in range(len(turns)):
        run = agent.run(f"Question {number}", history)
        history = run.messages
    return run, script.requests


sizes = st.lists(st.integers(0, 4000), min_size=1, max_size=3)


@given(st.lists(st.lists(sizes, max_size=4), min_size=1, max_size=3), st.integers(800, 3000), st.booleans())
def test_what_is_sent_fits_and_is_valid_and_the_history_is_whole(shape, limit, stream):
    turns = [[reads(*step, first=10 * number) for number, step in enumerate(turn)] for turn in shape]
    run, requests = converse(turns, max_context_tokens=limit * 2, stream=stream)
    whole, unlimited = converse(turns, stream=stream)
    assert run.stop_reason == "answered" and run.messages == whole.messages
    for request, full in zip(requests, unlimited, strict=True):
        sent, everything = request["messages"], full["messages"]
        assert malformed(request) is None and estimate(request) <= limit * 2
        assert [message["role"] for message in sent[:2]] == ["system", "user"]
        assert [message for message in everything if message["role"] == "user"][-1] in sent
        assert sent[-1].get("tool_call_id") == everything[-1].get("tool_call_id")
        assert sent == everything or estimate(full) > limit * 2 - 1


def test_old_results_are_shortened_before_anything_is_left_out():
    run, requests = converse([reads(3000, first=1), reads(3000, first=4)], max_context_tokens=1800)
    old, new = (message["content"] for message in requests[-1]["messages"] if message["role"] == "tool")
    assert "were cut here" in old and old.endswith("END") and new == page(4, 3000)
    assert notes(run, "context")[-1].text.startswith("shortened 1 result") and "shortened 1 result" in repr(run)


@pytest.mark.parametrize("size", [15_000, 100_000])
def test_one_huge_result_spares_the_conversation_and_its_note_is_true(size):
    run, requests = converse([[], reads(size, first=1)], max_context_tokens=4000)
    sent = requests[-1]["messages"]
    head, note, tail = sent[-1]["content"].split("\n")
    assert sent[:-1] == run.messages[:-2]
    assert note.startswith(f"[{size + 6 - len(head + tail):,} of this result's {size + 6:,} characters")


def test_one_long_run_drops_its_oldest_steps():
    run, requests = converse([reads(*[100] * 20)], max_context_tokens=600)
    sent = requests[-1]["messages"]
    assert sent[:2] == run.messages[:2] and sent[2:] == run.messages[-len(sent) + 1 : -1] and 4 < len(sent) < 20
    assert notes(run, "request")[-1].text.startswith(f"{len(sent)} messages")


def test_a_question_that_cannot_fit_is_not_sent():
    script, history = Script([]), [{"role": "user", "content": "Hi"}]
    before = copy.deepcopy(history)
    run = Agent([page], script.client, "m", max_context_tokens=200).run("word " * 200, history)
    assert (run.stop_reason, script.requests, history) == ("max_context_tokens", [], before)
    assert "do not fit" in repr(run)


@pytest.mark.parametrize("limit", [0, -1, 1.5, "100", True])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(ValueError, match="max_context_tokens"):
        Agent([page], Script([]).client, "m", max_context_tokens=limit)


@pytest.mark.parametrize(  # model-written imitations of what servers say
    ("status", "error", "named"),
    [
        (400, {"message": "Too long.", "code": "context_length_exceeded"}, True),
        (400, {"message": "This model's maximum context length is 4096 tokens."}, True),
        (400, {"message": "request (9000 tokens) exceeds the available context size (4096 tokens)"}, True),
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, True),
        (400, {"message": "The input token count (9) exceeds the maximum number of tokens allowed (8)."}, True),
        (500, {"message": "context too long"}, True),
        (200, {"message": "Context window exceeded"}, True),
        (400, {"message": "Prompt exceeds max length", "code": "1261"}, True),
        (413, {"message": "Payload"}, True),
        (400, {"message": "tools[0].name is too long"}, False),
        (429, {"message": "Too many tokens per minute for this context size"}, False),
    ],
)
def test_a_context_error_names_the_cure(http, status, error, named):
    client = openai.OpenAI(base_url=http(lambda *_: (status, {"error": error})).url, api_key="k", max_retries=0)
    with pytest.raises(AgentError) as caught:
        Agent([page], client, "m").run("Go.")
    assert ("max_context_tokens" in str(caught.value)) is named


def changed_prefixes(requests):
    sent = [request["messages"] for request in requests]
    return sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(sent))


def test_it_trims_seldom_within_a_run_and_across_turns():
    _, in_a_run = converse([reads(*[300] * 24)], max_context_tokens=4000)
    _, in_turns = converse([reads(300, first=number) for number in range(24)], max_context_tokens=4000)
    assert (changed_prefixes(in_a_run), changed_prefixes(in_turns)) == (1, 2)


def test_long_arguments_are_shortened_and_the_event_names_the_call():
    @tool
    def write(path: str, content: str):
        return "Written."

    script = Script([asks_for("write", path="a.txt", content="x" * 20_000), "ok"])
    run = Agent([write], script.client, "m", max_context_tokens=4000).run("?")
    sent = json.loads(script.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"])
    assert run.answer == "ok" and sent["path"] == "a.txt" and sent["content"].endswith("more characters)")
    assert notes(run, "context")[0].text.startswith('shortened the arguments of 1 call (write {"path": "a.txt"')


def test_a_picture_costs_its_tokens_and_not_its_bytes():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 500_000}}
    history = [{"role": "user", "content": [picture]}, {"role": "assistant", "content": "A boat."}]
    script = Script(["ok", "ok"])
    for limit in (2000, 900):
        Agent([page], script.client, "m", max_context_tokens=limit).run("?", history)
    assert [len(request["messages"]) for request in script.requests] == [3, 1]


def test_reading_again_what_was_trimmed_away_is_no_repeat_but_a_plain_repeat_still_is():
    cycle = [asks_for("page", number=number, size=4000) for number in (1, 4)] * 8
    assert converse([cycle], max_context_tokens=2000)[0].stop_reason == "answered"
    assert converse([cycle])[0].stop_reason == "no_progress"
    assert converse([reads(20_000, first=1) * 8], max_context_tokens=2000)[0].stop_reason == "no_progress"


@pytest.mark.parametrize("limit", [1, 10, 30])
def test_a_limit_that_the_schemas_alone_exceed_stops_the_run(limit):
    @tool
    def look(place: str) -> str:
        """Look at a place, and say in a sentence or two what can be seen there."""

    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]
    run = Agent([look], Script([]).client, "m", system="Be brief.", max_context_tokens=limit).run("?", history)
    assert (run.stop_reason, run.steps) == ("max_context_tokens", 0)
