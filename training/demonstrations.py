"""Make notebooks/cases/demonstrations.jsonl. In the checkout: python training/demonstrations.py

Each line in scripts/ is model-written. It has a request (`ask`), the workspace's `files`, the assistant's `calls` and
its answer (`say`). The calls are really run, so every result and error in a demonstration is the tool's own.

`<2>` stands for the result of the second call, which is a calculation. A `!` before a tool's name marks a mistake,
which the model sees but does not learn to make. A `?` marks a correct call that may fail.
"""

import difflib
import itertools
import json
import random
import re
import shutil
from pathlib import Path

from agentlab import Agent, Tool
from agentlab.course import scratch_folder
from agentlab.course.evaluation import FINAL, FINAL_HARDER, GENERAL, HARDER, HELD_OUT, TASKS, UNSEEN
from agentlab.evaluation import mentions
from agentlab.testing import asks_for, scripted
from agentlab.text import Json
from agentlab.toolbox import editing_tools, standard_tools
from agentlab.toolbox.calculator import calculate

SCRIPTS = Path(__file__).with_name("scripts")
FILE = Path(__file__).parents[1] / "notebooks/cases/demonstrations.jsonl"
TESTS = [*TASKS, *HELD_OUT, *UNSEEN, *HARDER, *GENERAL, *FINAL, *FINAL_HARDER]
MAX_OVERLAP, MAX_SIMILARITY = 0.8, 0.9


def trigrams(text: str) -> set[str]:
    return {text.casefold()[start : start + 3] for start in range(max(1, len(text) - 2))}


QUESTIONS = [task.question.casefold() for task in TESTS]
TESTED = [trigrams(question) for question in QUESTIONS]
FACTS = [fact for task in TESTS if task.kind == "no-tool" for fact in task.answer]


def gives_a_test_away(script: Json) -> bool:
    """One question nearly equals or contains the other, or an answer from memory states a fact that is tested."""
    asked = trigrams(script["ask"])
    return (
        any(len(asked & tested) > MAX_OVERLAP * min(len(asked), len(tested)) for tested in TESTED)
        or bool(difflib.get_close_matches(script["ask"].casefold(), QUESTIONS, cutoff=MAX_SIMILARITY))
        or (not script.get("calls") and any(mentions(script["say"], fact) for fact in FACTS))
    )


def filled(text: str, script: Json) -> str:
    def result(found: re.Match[str]) -> str:
        _, expression = script["calls"][int(found[1]) - 1]
        return calculate(filled(expression, script))

    return re.sub(r"<(\d)>", result, text)


def demonstrate(script: Json, tools: list[Tool]) -> Json:
    parameters = {tool.name: tool.schema["function"]["parameters"]["properties"] for tool in tools}
    marks, calls = [], []
    for marked, *values in script.get("calls", []):
        name = marked.lstrip("!?")
        marks.append(marked.removesuffix(name))
        arguments = zip(parameters[name], (filled(value, script) for value in values), strict=False)
        calls.append(asks_for(name, **dict(arguments)))
    answer = filled(script["say"], script)
    run = Agent(tools, scripted([*calls, answer]), "scripted", approve=lambda request: True).run(script["ask"])
    assert run.answer == answer, script
    replies = [message for message in run.messages if message.get("tool_calls")]
    for mark, call, reply in zip(marks, run.calls, replies, strict=True):
        assert mark or call.state == "done", script
        if mark == "!":
            reply["weight"] = 0
    return {"messages": run.messages, "tools": [tool.schema for tool in tools]}


def prepare(workspace: Path, files: dict[str, str]) -> None:
    shutil.rmtree(workspace)
    workspace.mkdir()
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text, encoding="utf-8")


def main() -> None:
    chance, workspace, lines = random.Random(0), scratch_folder(), []
    standard, editing = standard_tools(workspace, overwrite=False), editing_tools(workspace)
    scripts = [json.loads(line) for file in sorted(SCRIPTS.glob("*.jsonl")) for line in file.read_bytes().splitlines()]
    for script in itertools.filterfalse(gives_a_test_away, chance.sample(scripts, len(scripts))):
        prepare(workspace, script.get("files", {}))
        called = [name.lstrip("!?") for name, *_ in script.get("calls", [])]
        # Some have only the five standard tools, so that the model does not depend on one list.
        has_editing = any(tool.name in called for tool in editing) or chance.random() < 0.5
        conversation = demonstrate(script, standard + editing if has_editing else standard)
        # An answer after one call is quickly learnt, so training skips most of those, to save time.
        if len(called) == 1 and chance.random() < 0.7:
            conversation["messages"][-1]["weight"] = 0
        lines.append(json.dumps(conversation, ensure_ascii=False, separators=(",", ":")) + "\n")
    FILE.write_bytes("".join(lines).encode("utf-8"))
    print(f"{len(lines)} conversations are in {FILE}. {len(scripts) - len(lines)} were too close to a test task.")


if __name__ == "__main__":
    main()
