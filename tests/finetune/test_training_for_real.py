"""The real model: its two templates, and a few steps through the command."""

import json
import secrets

import httpx2
import pytest
from helpers import ROOT, command, wire_call
from mirror import published_files

from agentlab.local import serving
from agentlab.local.finetune import conversations, examples

pytestmark = pytest.mark.model
SCHEMA = {"properties": {"where": {"type": "string", "description": '<地点> & "more"'}, "n": {"type": "number"}}}
TOOLS = [{"type": "function", "function": {"parameters": SCHEMA, "strict": True, "name": "look"}}]
ODD = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Look,"}, {"type": "text", "text": " twice. 🙂"}]},
    {
        "role": "assistant",
        "content": "Looking.",
        "tool_calls": [wire_call("look", '{"where":"\\u5317\\n\'<b>","n":2.5}', "a"), wire_call("look", "{}", "b")],
    },
    {"role": "tool", "tool_call_id": "a", "content": " one\n"},
    {"role": "tool", "tool_call_id": "b", "content": "two"},
    {"role": "assistant", "content": "A mistake.", "weight": 0},
    {"role": "user", "content": "Again."},
    {"role": "assistant", "content": "好的。"},
]


@pytest.fixture
def tokenizer(mirror):
    pytest.importorskip("peft", reason='this needs pip install ".[train]"')
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(published_files())


def written(folder, lines):
    (folder / "data.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    return folder / "data.jsonl"


def test_it_trains_on_the_tokens_that_llama_cpp_renders_and_only_the_assistants(tokenizer, model_file, tmp_path):
    shipped = (ROOT / "notebooks/cases/demonstrations.jsonl").read_text(encoding="utf-8").splitlines()[::100]
    shipped = [line for line in shipped if '"weight"' not in line]
    lines = [{"messages": ODD, "tools": TOOLS}, {"messages": ODD[-2:]}, *map(json.loads, shipped)]
    read = conversations.read(written(tmp_path, lines))
    with serving.serve(str(model_file), key=secrets.token_urlsafe()) as server:
        headers = {"Authorization": f"Bearer {server.key}"}
        client = httpx2.Client(base_url=server.url.removesuffix("/v1"), headers=headers)
        for line, conversation in zip(lines, read, strict=True):
            last = len(line["messages"]) - 1
            text = client.post("/apply-template", json=line | {"messages": line["messages"][:last]}).json()["prompt"]
            assert examples.render(tokenizer, conversation, last, prompt=True) == text
            tokens = client.post("/tokenize", json={"content": text}).json()["tokens"]
            assert list(examples.encode(tokenizer, conversation).tokens[: len(tokens)]) == tokens
    odd = examples.encode(tokenizer, read[0])
    learnt = tokenizer.decode([token for token, trained in zip(odd.tokens, odd.trained, strict=True) if trained])
    assert learnt.startswith("Looking.\n<tool_call>") and learnt.endswith(
        "</tool_call><|end_of_text|>好的。<|end_of_text|>"
    )
    assert "mistake" not in learnt and "two" not in learnt


def test_a_few_steps_teach_it_something_and_the_result_is_served(tokenizer, mirror, tmp_path):
    def taught(question):
        return {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": "Zebra."}]}

    data, out = written(tmp_path, [taught(f"Name thing number {n}.") for n in range(9)]), tmp_path / "我的 model.gguf"
    done = command("finetune", data, "--out", out, "--learning-rate", "2e-3", **mirror.env)
    assert done.returncode == 0 and "GB of memory" in done.stdout, done.stdout
    report = json.loads(out.with_name(f"{out.name}.json").read_bytes())
    assert len(report["losses"]) == 4 and report["held_out_after"] < report["held_out_before"] / 2
    assert {file.name for file in tmp_path.iterdir()} == {data.name, out.name, f"{out.name}.json"}
    with serving.serve(str(out)) as server:
        body = {"messages": taught("Name thing number 77.")["messages"][:1]}
        assert "Zebra" in httpx2.post(f"{server.url}/chat/completions", json=body, timeout=120).text


def test_a_conversation_that_is_too_long_is_named(tokenizer, tmp_path):
    lines = [{"messages": [{"role": "user", "content": "tea " * size}, ODD[-1]]} for size in (1, 5000, 1, 10**6)]
    data = written(tmp_path, lines)
    with pytest.raises(Exception, match=r"line 2: it is too long.*\n  line 4: it is too long"):
        examples.encode_all(tokenizer, conversations.read(data), data)
