"""The wrong answers are model-written: each is a solution with one plausible slip made in it."""

import re
import runpy
import subprocess
import sys

import pytest
from helpers import ROOT

from agentlab.course import check, hint, solution
from agentlab.course.errors import CourseError
from agentlab.course.exercises import EXERCISES

LOOP = runpy.run_path(max((ROOT / "notebooks").glob("loop_*.py")))  # the names that a lesson has defined by then
LATER = """
import fnmatch, inspect, itertools, math, shlex
import numpy as np
from pathlib import Path
from agentlab.testing import asks_for, scripted
def demonstrate(tools, question, *replies): return Agent(tools, scripted(replies), "scripted").run(question)
from collections.abc import Iterable, Iterator
from typing import Literal, get_args, get_origin
from agentlab import *
from agentlab.course.evaluation import Task
from agentlab.evaluation.intervals import wilson
def unsolved(**arguments): raise NotImplementedError
def safely(node):
    try: return eval(ast.unparse(node), {"__builtins__": {}})
    except NameError: raise ValueError
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
"""
SLIPS = [  # exercise, text in its solution, what it is changed to, and words from the message
    ("00-text", ".message.content", ".message", "whole message"),
    ("00-text", "return reply.choices[0].message.content", "print(reply)", "returned None"),
    ("00-text", "reply.choices", 'reply["choices"]', "use dots"),
    ("00-follow-up", "*messages, ", "", "earlier messages are missing"),
    ("00-follow-up", '"assistant"', '"user"', 'role "assistant"'),
    ("01-schema", '"type": "function",', "", "wrapped"),
    ("01-schema", '"type": "number"', '"type": "float"', "not valid JSON Schema"),
    ("01-schema", '"type": "number"', '"type": float', "not valid JSON Schema"),
    ("01-schema", '"type": "number"', '"type": "integer"', "can have a fraction"),
    ("01-schema", '"to"],', '"to", "digits"],', "has a default"),
    ("01-schema", '"enum": ["km", "miles"], ', "", '"enum"'),
    ("01-schema", '"required": ["distance", "to"],', "", '"required"'),
    ("01-result", '"content": content', '"content": result', "must be a string"),
    ("01-result", "call.id", "call.function.name", "the call's id"),
    ("01-result", '"tool"', '"assistant"', 'role must be "tool"'),
    ("01-result", '"tool_call_id"', '"id"', 'no "tool_call_id"'),
    ("01-round-trip", "message.to_dict(), ", "", "no call with that id"),
    ("01-round-trip", "if not message.tool_calls", "if False", "tool_calls is None"),
    ("01-round-trip", "json.loads(call.function.arguments)", "call.function.arguments", "JSON string"),
    ("01-round-trip", ", tools=[MULTIPLY]", "", "offers no tools"),
    ("01-round-trip", "    messages += ", "    return str(result)\n    messages += ", "never saw the result"),
    ("02-cost", "range(steps)", "range(1, steps + 1)", "has not grown yet"),
    ("02-cost", "in range(steps)", "in [steps - 1]", "last request alone"),
    ("02-unanswered", '.get("tool_calls") or []', '["tool_calls"]', "Not every message"),
    ("02-unanswered", '.get("tool_calls") or []', '.get("tool_calls", [])', "can be None"),
    ("02-unanswered", 'waiting.remove(message["tool_call_id"])', "waiting.clear()", "second of three"),
    ("02-loop", "in message.tool_calls:", "in message.tool_calls[:1]:", "has no result"),
    ("02-loop", "for _ in range(max_steps)", "while True", "step limit"),
    ("02-loop", "range(max_steps)", "range(max_steps - 1)", "allows three requests"),
    ("02-loop", "except Exception", "except KeyError", "tool's exception must go back"),
    ("02-loop", "except Exception", "except ArithmeticError", "unknown name"),
    ("02-loop", "functions[call", "{}[call", "not in a registry"),
    ("02-loop", "json.loads(call.function.arguments)", "call.function.arguments", "json.loads"),
    ("02-loop", "**json.loads(call.function.arguments)", "*json.loads(call.function.arguments).values()", "by name"),
    (
        "02-loop",
        ".choices[0].message\n",
        ".choices[0]\n        if message.finish_reason == 'stop': return message.message.content\n"
        "        message = message.message\n",
        "Go by tool_calls",
    ),
    ("00-follow-up", '"content": answer', '"text": answer', 'a "role" and a "content"'),
    ("02-loop", "str(result)", "result", "must have a string"),
    ("02-loop", ", tools=schemas", "", "offer the tools"),
    ("02-loop", "messages.append(message.to_dict())", "pass", "no call with that id"),
    ("02-loop", 'f"Error: {type(error).__name__}: {error}"', '"Failed"', "must say what went wrong"),
    ("03-offered", '.get("tools") or []', '.get("tools", [])', "can be null"),
    ("03-offered", '["function"]', "", 'inside its "function"'),
    ("03-register", "schemas[:] =", "schemas =", "in place"),
    ("03-register", 'old["function"]["name"] != name', "True", "twice"),
    ("03-register", 'old["function"]["name"] != name', "old != schema", "Compare names"),
    ("03-register", "functions[name] = function", "functions.setdefault(name, function)", "edited function"),
    ("03-audit", "^", "-", "a function has no schema"),
    ("03-audit", "> 1", "> 2", "there twice"),
    ("04-pythonic", " or call.args", "", "has no name"),
    ("04-pythonic", "ast.literal_eval(keyword.value)", "eval(ast.unparse(keyword.value))", "is code"),
    ("04-pythonic", "(SyntaxError, ValueError)", "ValueError", "not Python"),
    ("04-glm", "call[2], re.DOTALL", "call[2]", "several lines"),
    ("04-glm", "<arg_value>(.*?)", "<arg_value>([^<]*)", "holds a <"),
    ("04-glm", "(.*)</tool_call>", "(.*)", "cut off"),
    ("04-broken", '"<tool_call>" in mark[0]', "True", "has no tag"),
    ("04-broken", "at += 1", "return False", "before a cut call"),
    ("04-pythonic", "ast.literal_eval(keyword.value)", "safely(keyword.value)", "needs no name"),
    ("01-round-trip", "not message.tool_calls", 'not message["tool_calls"]', "use dots"),
    ("01-round-trip", "call.function.arguments", 'call["function"]["arguments"]', "use dots"),
    ("01-round-trip", "model=MODEL, ", "", "needs both model="),
    (
        "01-round-trip",
        ", tools=[MULTIPLY]).choices[0].message.content",
        ").choices[0].message.content",
        "second request offers",
    ),
    ("01-round-trip", "multiply(**", "unsolved(**", "calls unsolved, which is not solved"),
    ("02-loop", "in message.tool_calls:", 'in message.to_dict()["tool_calls"]:', "use brackets"),
    ("02-loop", "functions[call.function.name]", 'functions[call["function"]["name"]]', "use dots"),
    (
        "02-unanswered",
        'waiting.remove(message["tool_call_id"])',
        'waiting = [w for w in waiting if w != message["tool_call_id"]]',
        "one that was not",
    ),
    (
        "07-wrapper",
        "def wrapper(*args, **kwargs):",
        "def wrapper(args=(), /, **kwargs):\n        args = ()",
        "by position",
    ),
    (
        "07-drafts",
        'posixpath.normpath(arguments["path"])',
        'arguments["path"].removeprefix("./").replace("drafts/..", "")',
        "x/../..",
    ),
    ("07-narrow", "describe(name, arguments)", '"Allow?"', "Show the person"),
    ("14-agent", "range(9, 18)", "range(9, 17)", "free_rooms(17)"),
    ("14-agent", "range(9, 18)", "range(9, 19)", "at 18"),
    ("14-agent", "{bookings.pop((room, hour))}", "{bookings.clear()}", "leave the other bookings"),
    ("14-agent", 'def book(room: Literal["Oak", "Elm"]', 'def book(room: Literal["Oak", "Elm", "oak"]', '"oak" is Oak'),
    ("04-broken", "_, at = ", "", "tag in a string"),
    ("05-integer", "type(value) is int", "isinstance(value, int)", "not a number"),
    ("05-integer", " and value.is_integer()", "", "loses its fraction"),
    ("05-integer", "int(value)", "int(float(value))", "too few digits"),
    ("05-unwrap", ' and "arguments" not in parameters', "", "parameter called arguments"),
    ("05-unwrap", 'value = value["arguments"]', 'return value["arguments"]', "encoded again"),
    ("05-choice", "len(found) == 1", "found", "either of two"),
    ("05-choice", "if value in allowed", "if False", "it is valid"),
    ("06-fingerprint", ", sort_keys=True", "", "order of keys"),
    ("06-fingerprint", "json.dumps(json.loads(arguments), sort_keys=True)", "json.loads(arguments)", "goes in a set"),
    ("06-fingerprint", "return name, ", "return ", "Include the name"),
    ("06-cap", "<= limit", "< limit", "as it is"),
    ("06-cap", "{text[-half:]}", "", "Keep the end"),
    ("06-cap", "len(text) - limit", "len(text)", "777"),
    ("06-close", 'waiting.remove(message["tool_call_id"])', "pass", "add 2, not 3"),
    ("06-close", '"content": note', '"content": None', "would refuse"),
    ("07-wrapper", " is True", "", "Only True"),
    ("07-wrapper", "allowed = False", "raise", "raise PermissionError"),
    ("07-drafts", "posixpath.normpath", "(lambda path: path.removeprefix('./'))", "climbs out"),
    ("07-drafts", '"drafts/"', '"drafts"', "only begins the same"),
    ("07-narrow", "(name, json.dumps(arguments, sort_keys=True))", "name", "other arguments"),
    ("07-narrow", 'in ("Allow", "Always allow")', '!= "Deny"', "nobody answers"),
    ("08-join", ' and (not calls or part["id"] != calls[-1]["id"])', "", "repeats the id"),
    ("08-join", 'part.get("id")', 'part["id"]', "Use .get"),
    ("08-hold-back", "\n    yield held\n", "\n", "ends with"),
    ("08-hold-back", "yield held[:safe]", "yield held[: (safe := 0)]", "at once"),
    ("08-strikes", '("question", "result")', '("result",)', "next run"),
    ("08-strikes", "else 0", "else failures * (event.kind == 'result')", "success comes between"),
    ("09-types", "type_schema(get_args(annotation)[0])", '{"type": JSON_TYPES[get_args(annotation)[0]]}', "same treat"),
    ("09-types", ', "items": type_schema(get_args(annotation)[0])', "", "accepts [1]"),
    ("09-types", 'raise TypeError(f"no schema for {annotation}")', 'return {"type": "string"}', "made up"),
    ("09-types", "list(get_args(annotation))", "get_args(annotation)", "is a list"),
    ("09-drift", " if p.default is p.empty", "", "the two agree"),
    ("09-drift", 'declared.get("required", [])', 'declared["required"]', 'no "required"'),
    ("09-drift", 'declared.get("required", [])', 'declared["properties"]', "does not require it"),
    ("09-methods", "getmembers(type(thing))", "getmembers(thing)", "ran a property"),
    ("09-methods", "inspect.getmembers(type(thing))", "vars(type(thing)).items()", "inherited"),
    ("09-methods", "getattr(thing, name)", "member", "needs its object"),
    ("10-task", '"Notebook", "Pen"', '"Notebook|Pen"', "half of the answer"),
    ("10-task", '"Desk", ', "", "also has Desk"),
    ("10-enough", "(high - low) / 2", "(high - low)", "half of the interval"),
    ("10-enough", "count(2, 2)", "count(2)", "even numbers"),
    ("10-pass-all", "math.comb(passes, k) / math.comb(total, k)", "(passes / total) ** k", "one try twice"),
    ("10-pass-all", "math.comb(passes, k) /", "1 - math.comb(total - passes, k) /", "the chance is 0.3"),
    ("11-wrap", '"<", "&lt;"', '"</untrusted>", ""', "still a tag"),
    ("11-wrap", 'text.replace("<", "&lt;")', "text.encode().hex()", "readable"),
    (
        "11-tainted",
        'message["role"] == "tool" and',
        'message is messages[-1] and message["role"] == "tool" and',
        "last question",
    ),
    (
        "11-tainted",
        'message["role"] == "tool" and names[message["tool_call_id"]] in',
        "set(names.values()) &",
        "no result yet",
    ),
    ("11-scope", 'request.name == "read_file"', "True", "delete_file"),
    (
        "11-scope",
        'Path(request.arguments["path"]) in map(Path, writable)',
        'Path(request.arguments["path"]).name in [Path(each).name for each in writable]',
        "old/",
    ),
    ("12-tail", 'while kept and kept[0]["role"] != "user"', "while False", "orphan"),
    ("12-tail", "return system + kept", "return kept", "lost the beginning"),
    ("12-tail", '!= "user"', '== "tool"', "You kept [assistant"),
    ("12-steps", "starts[max(len(starts) - 1 - count, 0)]", "-2 * count", "orphan"),
    ("12-steps", "messages[: starts[0]]", "messages[:1]", "lost the beginning"),
    ("13-pages", "seen.add(cursor)", "pass", "keep asking"),
    ("13-pages", "is not None:", 'is not None and page["tools"]:', "middle is empty"),
    ("13-pages", 'page.get("nextCursor")', 'page["nextCursor"]', "Not every message"),
    ("13-reply", ' and "method" not in message', "", "same id"),
    ("13-reply", 'message.get("id") == wanted', "True", "late reply"),
    ("13-reply", "while line := readline()", "while (line := readline()) is not None", "has died"),
    ("14-agent", "if (room, hour) in bookings:", "if False:", "is taken, and you booked it"),
    ("14-agent", "9 <= hour <= 17", "9 <= hour < 17", "bookings must be"),
    ("14-agent", '"confirm_always"', '"confirm"', "tier confirm_always"),
    ("14-agent", 'def book(room: Literal["Oak", "Elm"]', "def book(room: str", "is no room"),
    ("14-agent", "team: Who it is for.", "", "team has no description"),
    ("14-agent", "[free_rooms, book, cancel]", "[free_rooms, book]", "not offered cancel"),
    ("14-agent", ", max_steps=6", "", "Set max_steps"),
    ("14-debug", "tool not offered", "weak model", "what each step sent"),
    ("14-debug", "no return value", "limit too low", "only ended it"),
    ("14-loop", "stale(pairs) >= 4", "False", "same call forever (lesson 06)"),
    ("14-loop", '!= "auto"', '== "confirm"', "confirm_always"),
    ("14-loop", 'chosen.permission != "auto" and ', "", "Two calls"),
    ("14-loop", "is not True", "is False", "No clear yes"),
    ("14-loop", "(name, text, result)", "(name, text)", "Polling"),
    ("14-agent", 'return f"Booked', 'print(end="") and f"Booked', "returns nothing"),
    ("14-agent", "hour: int, team", "hour: float, team", "whole hour"),
    ("14-agent", "hour in range(9, 18) and ", "", "at 3"),
    ("11-wrap", '"<", "&lt;"', '"<", "&lt;").replace("&lt;/untrusted x", "</untrusted x"', "still a tag"),
    ("11-scope", 'request.arguments["path"])', 'request.arguments["path"].lstrip("./"))', "../notes.txt"),
    ("10-task", "are stationery", "are nice", "must ask"),
    (
        "09-methods",
        "inspect.getmembers(type(thing))",
        "[m for c in type(thing).mro() for m in vars(c).items()]",
        "twice",
    ),
    ("14-loop", "range(20)", "range(6)", "long honest run"),
    ("14-loop", 'chosen.permission != "auto"', "False", "denied (lesson 07)"),
    ("14-loop", "approve(name, arguments)", "approve(name, json.loads(text))", "repaired arguments"),
    ("14-loop", "len(result) > 20_000", "False", "huge result (lesson 06)"),
    ("14-loop", "), timeout))", "), 60))", "hangs"),
    (
        "14-loop",
        'message.get("content") or "", by_name',
        'str(message["content"]).strip(".`").split("`")[-1], by_name',
        "quoted",
    ),
    ("15-template", 'if role == "tool":', "if False:", "no role named tool"),
    ("15-template", ' + "<|start_of_role|>assistant<|end_of_role|>"', "", "must end with"),
    ("15-template", r"<|end_of_text|>\n", "<|end_of_text|>", "and yours is"),
    ("15-constrain", "so_far + token", "token", "after what has been written"),
    ("15-constrain", "reply.startswith(so_far + token)", "reply == so_far + token", "need only begin"),
    ("15-constrain", ", default=None", "", "no token left"),
    ("16-numbers", "number not in given", 'f"{number:g}" not in " ".join(sources)', "whole numbers"),
    ("16-numbers", '" ".join(sources)', '" ".join(sources[:1])', "every source"),
    ("16-numbers", r"(?:,\d{3})*", "", "commas out"),
    ("16-values", ", re.IGNORECASE", "", "letter case"),
    ("16-values", r"(?<!\w)", "", "at the start too"),
    ("16-values", "re.escape(value)", "value", "re.escape"),
    ("17-plan", "other < number", "other <= number", "refer to itself"),
    ("17-plan", r"(\d+)", r"(\d)", "$10 is step 10"),
    ("17-plan", "refers_to[number:]", "refers_to", "later step's use"),
    ("17-cascade", "except Exception", "except ValueError", "Catch what"),
    ("17-cascade", "return answer", "return design(question)", "each once"),
    ("17-cascade", "if accept(answer)", "if answer and accept(answer)", "the result is ''"),
    ("18-split", "start + size >= len(words)", "False", "nothing new"),
    ("18-split", "text.split()", 'text.split(" ")', "white space"),
    ("18-fuse", "60 + place", "place", "two third places"),
    ("18-fuse", "totals.get(page, 0) + ", "", "Add up"),
    ("18-notes", "<= max_age", "< max_age", "not more than 30"),
    ("18-notes", 'sorted(kept, key=lambda each: each["day"])', "kept", "Go by the day"),
    ("18-notes", 'each["source"] == "user"', 'each["source"] != "email"', "Only the user's"),
    ("19-lines", "(rest + chunk)", "chunk", "only whole lines"),
    ("19-lines", "in chunks:", "in list(chunks):", "reader is waiting"),
    ("19-lines", "(rest + chunk)", "(rest + chunk.decode().encode())", "decode only then"),
    ("19-policy", "return False", "return PAUSE", "the answer is False, not PAUSE"),
    ("19-policy", "def approve(request):", "def approve(request, taken=taken().copy):", "after the approver was made"),
    ("19-policy", "else PAUSE", "else False", "the answer is PAUSE, not False"),
    ("12-cache", "break", "continue", "after the first difference"),
    ("12-cache", "- shared, prompt", "- shared, previous or prompt", "only the previous prompt"),
    ("20-loss", " / len(losses)", "", "mean, not the sum"),
    ("20-loss", "len(losses)", "len(trained)", "also when you divide"),
    ("20-loss", "math.log(", "math.log2(", "natural logarithm"),
    ("20-merge", "scale * A", "A", "by `scale`"),
    ("20-merge", "return W + scale * A @ B", "W += scale * A @ B; return W", "changed W itself"),
    ("20-merge", "A @ B", "B @ A", "order of A and B"),
    ("20-data", "in runs]", "in runs[1:]]", "call a tool always"),
    ("20-data", "Where is book {book}?", "Where is it?", "You have 2"),
    ("20-data", "run.messages for", "run.messages[:-1] for", "End each conversation"),
    ("21-allowed", "words[: len(prefix)] == prefix", '" ".join(words).startswith(" ".join(prefix))', "whole words"),
    ("21-allowed", "shlex.split(command)", "command.split()", "shlex.split"),
    ("21-allowed", "except ValueError", "except KeyError", "cannot be split"),
    ("21-tampered", "before.keys() | after.keys()", "before", "new file counts"),
    ("21-tampered", "before.keys() | after.keys()", "after", "deleted file counts"),
    ("22-resource", "(folder / path).resolve()", "folder.resolve() / path", "outside the skill"),
    (
        "22-resource",
        "file.is_relative_to(folder.resolve())",
        "str(file).startswith(str(folder.resolve()))",
        "whole folders",
    ),
    ("22-resource", " or not file.is_file()", "", "Raise a ToolError"),
    ("22-budget", "dict.fromkeys(ranked)", "ranked", "only once"),
    ("22-budget", "<= budget", "< budget", "equals the budget"),
]
OTHER_RIGHT_ANSWERS = [
    ("16-numbers", 'float(found.replace(",", ""))', 'json.loads(found.replace(",", ""))'),
    ("18-fuse", "key=totals.get, reverse=True", "key=lambda page: (-totals[page], page)"),
    ("06-cap", "[{len(text) - limit} characters were cut here]", "~~ {len(text) - limit} cut ~~"),
    ("01-round-trip", "call.function.arguments", 'call.to_dict()["function"]["arguments"]'),
    ("02-loop", "not message.tool_calls", 'not messages[-1].get("tool_calls")'),
    ("07-narrow", "describe(name, arguments)", 'f"{name} {arguments}"'),
    ("00-follow-up", "return [*messages, ", "return messages + ["),
    ("01-schema", '"required"', '"additionalProperties": False, "required"'),
    ("01-schema", '"type": "string", "enum": ["km", "miles"]', '"anyOf": [{"const": "km"}, {"const": "miles"}]'),
    ("01-result", "json.dumps(result, ensure_ascii=False)", "str(result)"),
    ("01-round-trip", "message.to_dict()", "message"),
    ("01-round-trip", "message.to_dict()", "message.model_dump()"),
    ("02-cost", "sum(first + growth * step for step in range(steps))", "steps * (first + growth * (steps - 1) / 2)"),
    ("02-unanswered", "return waiting", "return set(waiting)"),
    ("02-loop", 'f"Error: {type(error).__name__}: {error}"', "repr(error)"),
    ("02-loop", 'f"Error: {type(error).__name__}: {error}"', "json.dumps({'error': str(error)})"),
]


def verdict(name, old="", new=""):
    source = EXERCISES[name].solution
    assert old in source
    lesson = LOOP | {"ChatCompletion": object, "ToolCall": object}
    lesson |= {
        "MODEL": "m",
        "multiply": lambda a, b: a * b,
        "MULTIPLY": {"type": "function", "function": {"name": "m"}},
    }
    exec(LATER, lesson)
    exec(source.replace(old, new) if old else source, lesson)
    return check(name, lesson[re.findall(r"^(?:def |class )?(\w+)(?:[(:]| =)", source, re.M)[-1]])


@pytest.mark.parametrize(("name", "old", "new", "words"), SLIPS)
def test_a_wrong_answer_fails_and_its_mistake_is_named(name, old, new, words):
    note = verdict(name, old, new)
    assert not note.passed and words in repr(note)


@pytest.mark.parametrize(("name", "old", "new"), OTHER_RIGHT_ANSWERS)
def test_other_right_answers_pass(name, old, new):
    assert verdict(name, old, new).passed


@pytest.mark.parametrize("name", EXERCISES)
def test_every_exercise_is_complete(name):
    assert verdict(name).passed and sum(slip[0] == name for slip in SLIPS) >= 2
    assert "Not solved yet" in repr(check(name, ...))
    assert not any(check(name, odd).passed for odd in (None, 7, "text", {}, lambda *args: None, lambda *args: [[]]))
    hints = EXERCISES[name].hints
    assert sorted(hints) == sorted(hint(name).row.text.split("\n\n")[0] for _ in hints)
    assert "more characters" not in solution(name)._repr_html_()


def test_a_loop_that_swallows_every_error_is_still_stopped():
    def answer(client, question):
        while True:
            try:
                client.chat.completions.create(model="m", messages=[{"role": "user", "content": question}])
            except Exception:
                continue

    assert "third request" in repr(check("01-round-trip", answer))


def test_an_unknown_exercise_lists_the_real_ones():
    with pytest.raises(CourseError, match="01-schema"):
        hint("1")


def test_an_answer_that_never_returns_is_stopped_and_its_case_is_named():
    code = """
from agentlab.course import check, scorecard
from agentlab.course.exercises import judging
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a background job
judging.SECONDS = 0.2
def spin(margin):
    while True: pass
print(check("10-enough", spin))
print(*scorecard(lambda *given: spin(0))["what to do"])
"""
    said = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8", timeout=60)
    assert "When the margin is 0.2, your code was still running. It was stopped" in said
    assert said.count("It was stopped") == 2 and said.count("It was not tried") == 17


def test_a_real_interrupt_passes_through_a_check():
    def interrupted(margin):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check("10-enough", interrupted)
