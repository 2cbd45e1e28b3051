"""What servers do to a stream, by kind. Every reply is scripted."""

import itertools
import json

import httpx2
import openai
import pytest
from helpers import completion, notes, results, wire_call
from hypothesis import given
from hypothesis import strategies as st

from agentlab import Agent, AgentError, tool
from agentlab.testing.offline import malformed


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def piece(arguments=None, name=None, **labels):
    return chunk(tool_calls=[labels | {"function": {"name": name, "arguments": arguments}}])


def stream(*chunks, done=True, dropped=False):
    text = "".join(f"data: {json.dumps(each, ensure_ascii=False)}\r\n\r\n: ping\n\n" for each in chunks)
    data = (text + "data: [DONE]\n\n" * (done and not dropped)).encode("utf-8")

    def blocks():
        yield from (data[at : at + 7] for at in range(0, len(data), 7))
        if dropped:
            raise httpx2.ReadError("reset")

    return httpx2.Response(200, content=blocks(), headers={"content-type": "text/event-stream"})


def run_on(*responses, streamed=True, hooks=()):
    """The run, whose `ran` is what the tool was given. After these responses, the answer is "ok"."""
    remaining, ran = iter(responses), []

    @tool
    def echo(text: str = "default"):
        ran.append(text)
        return text

    def respond(request):
        assert malformed(json.loads(request.content)) is None
        return next(remaining, None) or httpx2.Response(200, json=completion("ok"))

    http = openai.DefaultHttpx2Client(transport=httpx2.MockTransport(respond))
    client = openai.OpenAI(base_url="http://offline.invalid/v1", api_key="x", http_client=http)
    run = Agent([echo], client, "m", stream=streamed, hooks=hooks).run("?")
    run.ran = ran
    return run


INDEXES = {"right": lambda call, part: call, "missing": lambda *_: None, "zero": lambda *_: 0}
INDEXES |= {"from one": lambda call, part: call + 1, "counts pieces": lambda call, part: 10 * call + part}
IDS = {"first": lambda call, part: None if part else f"c{call}", "repeated": lambda call, part: f"c{call}"}
IDS |= {"missing": lambda *_: None, "empty": lambda call, part: "" if part else f"c{call}", "same": lambda *_: "c"}
IDS |= {"fresh": lambda call, part: f"c{call}-{part}"}


LABELS = list(itertools.product(INDEXES, IDS, [None, "", "echo"]))
LABELS.remove(("counts pieces", "fresh", "echo"))  # a piece with a new index, a new id and a name is a new call


@pytest.mark.parametrize(("index", "id", "later_name"), LABELS)
def test_calls_are_told_apart_whatever_their_labels(index, id, later_name):
    chunks = [
        piece(text, later_name if part else "echo", index=INDEXES[index](call, part), id=IDS[id](call, part))
        for call in range(2)
        for part, text in enumerate(["", '{"te', f'xt": "{call}', '"}'])
    ]
    assert run_on(stream({"choices": []}, *chunks, chunk("stop"))).ran == ["0", "1"]


@given(st.lists(st.text('a{}" \\é\u2028😀', max_size=6), min_size=1, max_size=3), st.integers(1, 9), st.booleans())
def test_well_labelled_calls_survive_any_splitting_and_interleaving(texts, size, interleave):
    calls = []
    for index, text in enumerate(texts):
        raw = json.dumps({"text": text}, ensure_ascii=False)
        rest = [piece(raw[at : at + size], index=index) for at in range(0, len(raw), size)]
        calls.append([piece("", "echo", index=index, id=f"c{index}"), *rest])
    chunks = filter(None, itertools.chain(*(itertools.zip_longest(*calls) if interleave else calls)))
    assert run_on(stream(*chunks, chunk("tool_calls"))).ran == texts


A = '{"text": "a"}'


@pytest.mark.parametrize(
    ("pieces", "ran"),
    [
        ([piece({"text": "a"}, "echo", index=0)], ["a"]),
        ([piece(None, "echo", index=0)], ["default"]),
        ([piece("{}", "echo", index=0), piece(A, index=0)], ["a"]),
        ([piece("", "ec", index=0), piece(A, "ho", index=0)], ["a"]),
        ([piece(A, index=0, id="c"), piece("", "echo", index=0)], ["a"]),
        ([piece(A[:5], "echo", index=0), piece(A[:9], index=0), piece(A, index=0)], ["a"]),
        ([piece(A, "echo", index=0, id="c")] * 2, ["a"]),
        ([piece(A, "echo", index=0), chunk(tool_calls=[]), chunk(tool_calls=None), {"choices": None}], ["a"]),
        (
            [chunk(content=text) for text in ("<tool", '_call>{"name": "echo", "argu', f'ments": {A}}}</tool_call>')],
            ["a"],
        ),
    ],
    ids=[
        "object",
        "empty",
        "placeholder",
        "split name",
        "late name",
        "cumulative",
        "sent twice",
        "empty fields",
        "text",
    ],
)
def test_odd_pieces(pieces, ran):
    assert run_on(stream(*pieces, chunk("stop"))).ran == ran


def test_of_a_reply_cut_by_length_only_the_whole_call_runs():
    run = run_on(stream(piece(A, "echo", index=0), piece('{"text": "b', "echo", index=1), chunk("length")))
    assert run.ran == ["a"] and "cut off" in results(run)[1]


@pytest.mark.parametrize("ending", [{"dropped": True}, {"done": False}], ids=str)
def test_a_dropped_stream_is_asked_for_again_and_nothing_runs_twice(ending):
    first, second = piece(A, "echo", index=0), piece('{"text": "b"}', "echo", index=1)
    run = run_on(stream(first, **ending), stream(first, second, chunk("tool_calls")))
    assert run.ran == ["a", "b"] and [event.status for event in notes(run, "error")] == ["retry"]


FAULTS = {
    "429": lambda: httpx2.Response(429, headers={"retry-after": "0.01"}),
    "503": lambda: httpx2.Response(503, headers={"retry-after": "0.01"}),
    "empty": lambda: httpx2.Response(200),
    "error body": lambda: httpx2.Response(200, json={"error": {"message": "busy"}}),
    "html": lambda: httpx2.Response(200, html="<h1>Sign in</h1>"),
    "error in the stream": lambda: stream(chunk(content="Ha"), {"error": {"message": "busy"}}),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("streamed", [False, True])
def test_a_fault_is_retried_twice_and_then_raised_with_the_run(fault, streamed):
    def responses(faults):
        return httpx2.Response(200, json=completion(calls=[wire_call("echo", A)])), *(FAULTS[fault]() for _ in faults)

    run = run_on(*responses(range(2)), streamed=streamed)
    assert (run.ran, run.answer) == (["a"], "ok")
    with pytest.raises(AgentError) as caught:
        run_on(*responses(range(3)), streamed=streamed)
    assert results(caught.value.run) == ["a"]


def test_reasoning_and_vendor_fields_go_back_as_they_came():
    seen, signature = [], {"google": {"thought_signature": "abc"}}
    details = [[{"type": "reasoning.text", "index": 0, "text": "ha"}]] * 2
    thinking = [chunk(role="assistant", reasoning_content="ha", reasoning_details=each) for each in details]
    call = piece(A, "echo", index=0, id="a", extra_content=signature)
    assert run_on(stream(*thinking, call, chunk("stop")), hooks=[seen.append]).messages[1] == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "haha",
        "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "haha"}],
        "tool_calls": [wire_call("echo", A) | {"extra_content": signature}],
    }
    assert [event.status for event in seen if event.kind == "delta"] == ["reasoning", "reasoning", "text"]
