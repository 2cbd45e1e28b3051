"""A run as a person reads it: what was sent, what was called, what came back and why it stopped.

The HTML uses inline styles only, which survive in an untrusted notebook. Its colours are translucent and its text
inherits the page's colour, so it suits light and dark themes alike.
"""

import html
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agentlab.events import Event
from agentlab.text import count, shorten, visible

TONES = {"plain": "128,128,128", "user": "66,133,244", "call": "156,100,230", "good": "40,167,90"}
TONES |= {"warn": "230,150,20", "bad": "229,72,77"}
RESULT_TONES = {"done": "plain", "failed": "bad", "denied": "warn", "cancelled": "warn", "timed_out": "bad"}
STOPS = {
    "answered": "the model replied without calling a tool",
    "length": "the reply was cut off at the token limit",
    "content_filter": "the server's content filter cut off the reply",
    "unfinished": "the server ended the reply for a reason that does not say it is whole",
    "empty": "the model's reply had neither text nor a call",
    "broken_call": "the model wrote another broken call after a correction",
    "unconfirmed_call": "the reply may hold a call, which the model did not make when it was asked",
    "refused": "the model refused to give the answer",
    "max_steps": "the step limit was reached before an answer",
    "max_seconds": "the time limit was reached before an answer",
    "max_total_tokens": "the token budget was spent before an answer",
    "max_context_tokens": "the tools, the question and the last step do not fit in the context limit",
    "no_progress": "the model kept repeating calls that gave the same results",
    "cancelled": "the run was cancelled",
    "hook": "a hook stopped the run",
    "paused": "a call is waiting for approval",
    "invalid_output": "the model's answers did not fit the type that was asked for",
    "interrupted": "the user interrupted the run",
}
NO_ANSWER = ("corrected", "asked", "shown", "broken_call", "invalid_output")  # statuses in a step whose text is none
SHOWN, KEPT = 600, 10_000  # characters of a row that show at once, and that can be unfolded


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    tone: str | None = None  # None: a quiet line between the coloured ones
    note: str = ""
    fold: bool = True


def title(model: str, events: list[Event]) -> str:
    steps = sum(event.kind == "request" for event in events)
    calls = sum(event.kind == "call" for event in events)
    tokens = sum(event.prompt_tokens + event.completion_tokens for event in events)
    return f"{model}: {count(steps, 'step')}, {count(calls, 'call')}" + (f", {tokens:,} tokens" if tokens else "")


def rows(events: list[Event]) -> Iterator[Row]:
    numbers: dict[int, dict[str, int]] = {}  # step -> call id -> its place in that step
    for event in events:
        if event.kind == "call":
            places = numbers.setdefault(event.step, {})
            places[event.call_id] = len(places) + 1
    broken = {event.step for event in events if event.status in NO_ANSWER}
    results = {(event.step, event.call_id): event.text for event in events if event.kind == "result"}
    for event in events:
        # Where a step has several calls, a number ties each result to its call.
        places = numbers.get(event.step, {})
        number = f" {places[event.call_id]}" if len(places) > 1 and event.call_id in places else ""
        match event.kind:
            case "question":
                yield Row("question", event.text, "user")
            case "request":
                yield Row(f"step {event.step}", f"sent {event.text}")
            case "reply" if not places and event.step not in broken:
                yield Row("answer", event.text or "(empty)", "good")
            case "reply" if event.text:
                yield Row("model", event.text, "plain")
            case "call":
                yield Row(f"call{number}", call_text(event.tool, event.text), "call")
            case "resume":
                yield Row("resumed", "the run goes on")
            case "recovery" if event.status == "shown":
                yield Row("answer", event.text, "good", note="its first reply, since it made no call")
            case "recovery" | "output":
                yield Row(event.status, event.text, "warn")
            case "repair":
                yield Row(f"repair{number}", f"{event.text}: {shorten(event.before, 250)} → {event.after}", "warn")
            case "approval" if event.status == "allowed":
                yield Row("allowed", event.tool + (f" ({event.text})" if event.text else ""))
            case "approval" if event.status == "paused":
                yield Row(f"pending{number}", event.tool, "warn")
            case "approval" if event.text not in results.get((event.step, event.call_id), ""):
                yield Row("not allowed", f"{event.tool}: {event.text}")
            case "guard" | "context":
                yield Row(event.kind, event.text, "warn")
            case "hook":
                yield Row(f"hook{number}", event.text + (f" to {event.after}" if event.after else ""), "warn")
            case "error" if event.status != "fatal":
                yield Row("retry" if event.status == "retry" else "error", event.text, "bad")
            case "result":
                label = "result" if event.status == "done" else event.status.replace("_", " ")
                yield Row(label + number, event.text, RESULT_TONES[event.status], note=event.tool)
            case "stop":
                why = event.text or STOPS.get(event.status, "an exception was raised")
                tone = {"answered": None, "error": "bad"}.get(event.status, "warn")
                yield Row("stopped", f"{event.status}: {why}", tone)


def call_text(name: object, arguments: object) -> str:
    """A call on one line. Valid JSON has no raw newline inside a string, so only its layout changes."""
    return f"{name} " + " ".join(line.strip(" \t") for line in str(arguments).split("\n"))


def as_text(heading: str, lines: Iterable[Row]) -> str:
    return "\n".join([_line(heading), *map(row_as_text, lines)])


def row_as_text(row: Row) -> str:
    # Indented, so that a line inside a result cannot pass for a row of the trace.
    return f"{_line(row.label):<11}  {visible(shorten(row.text, SHOWN))}".replace("\n", "\n" + " " * 13)


def as_html(heading: str, lines: Iterable[Row]) -> str:
    return (
        '<div style="max-width:62em;border:1px solid rgba(128,128,128,.35);border-radius:6px;padding:8px 12px">'
        f"{verbatim(heading, 'font-weight:600;padding-bottom:4px')}{''.join(map(_row, lines))}</div>"
    )


def _row(row: Row) -> str:
    colour = TONES[row.tone or "plain"]
    box = f"border-left:3px solid rgb({colour});background-color:rgba({colour},.12)"
    style = box if row.tone else "border-left:3px solid transparent;opacity:.7"
    shown = SHOWN if row.fold else KEPT
    text = verbatim(row.text[:shown])
    if rest := row.text[shown:]:
        text += f"<details><summary>{len(rest):,} more characters</summary>{verbatim(shorten(rest, KEPT))}</details>"
    note = verbatim(shorten(row.note, 80), "opacity:.7;font-size:11px;text-align:right") if row.note else ""
    return (
        f'<div style="display:flex;margin:3px 0;padding:3px 8px;{style}">'
        f'<div style="width:8em;min-width:8em">{verbatim(row.label, "font-weight:600")}</div>'
        f'<div style="flex:1;min-width:0">{text}</div><div style="max-width:30%;margin-left:8px">{note}</div></div>'
    )


def verbatim(text: str, style: str = "") -> str:
    # <pre> also keeps MathJax away from text such as "$5 or $6".
    plain = "margin:0;padding:0;background-color:transparent;color:inherit;font-size:13px;"
    plain += "white-space:pre-wrap;word-break:normal;word-wrap:break-word"
    return f'<pre style="{plain};{style}">{html.escape(visible(text))}</pre>'


def _line(text: str) -> str:
    return visible(shorten(text, 200)).replace("\n", "\\n")
