"""Find the calls in a reply that a server passed on as text.

One pass goes from left to right, and steps over each thing whole: reasoning, a quotation, data or a call. So a marker
inside a string is never seen, and the time taken grows in line with the text.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from agentlab.recovery import formats, intent, quoting
from agentlab.recovery.batches import OPENERS, PYTHON, SEPARATORS, Batch, CallReader
from agentlab.recovery.formats import any_of
from agentlab.recovery.readers import Written
from agentlab.repair.literals import end_of, skip_space
from agentlab.tools import Tool
from agentlab.wire import arguments

MAX_MARKS = 5_000

KINDS = {
    "result": formats.RESULTS,
    "quoted": [opener for opener, _ in formats.NOT_CALLS],
    "end_of_reasoning": [closer for _, closer in formats.REASONING],
    "stray_tag": [tags.closer for tags in formats.ARGUMENT_TAGS],
    "fence": ["```|^~~~"],
    "code": ["`"],
    "marked": [*formats.HEADS, *formats.OPENERS],
    "unmarked": [r"\{\s*+(?:[\"']|\w++\s*+:)|\[\s*+(?:[\"'{]|[\w.-]{1,100}+\()|^[\w.-]{1,100}+(?:\(|\s{0,3}\{)"],
}
_ANY_KIND = "|".join(f"(?P<{kind}>{any_of(*parts).pattern})" for kind, parts in KINDS.items())
MARKS = re.compile(f"(?={formats.BEGINNINGS})(?:{_ANY_KIND})", re.I | re.M)


@dataclass
class Found:
    calls: list[Written] = field(default_factory=list)
    lead_in: str = ""  # the text before the first call
    broken: str | None = None  # what is wrong with an attempt at a call


class TooLarge(ValueError):
    """The text is past a limit, so it is not searched."""


def find_calls(text: str, tools: Mapping[str, Tool], cut_off: bool = False) -> Found:
    if len(text) > arguments.MAX_CHARACTERS:
        raise TooLarge(f"it is longer than {arguments.MAX_CHARACTERS:,} characters")
    return _Scan(text, tools, cut_off).run()


class _Scan:
    def __init__(self, text: str, tools: Mapping[str, Tool], cut_off: bool) -> None:
        self.text, self.reader = text, CallReader(text, tools, cut_off)
        self.found = {True: Found(), False: Found()}  # with a template's marker, and without
        self.prose_from = 0  # where the prose since the last call or fence begins
        self.showing = False  # the last call was only shown, so the next one probably is too

    def run(self) -> Found:
        at = 0
        for _ in range(MAX_MARKS):
            if not (mark := MARKS.search(self.text, at)):
                marked = self.found[True]
                return marked if marked.calls or marked.broken else self.found[False]  # beside a marked call, narration
            at = self.step(mark)
        raise TooLarge(f"it holds more than {MAX_MARKS:,} markers")

    def step(self, mark: re.Match[str]) -> int:
        """Deal with the thing that begins at this mark, and return the position after it."""
        match mark.lastgroup:
            case "result" if any(found.calls for found in self.found.values()):
                return len(self.text)
            case "result":
                return quoting.end_of_result(self.text, mark)
            case "quoted":
                self.prose_from = quoting.end_of_stretch(self.text, mark.start())
                return self.prose_from
            case "end_of_reasoning":  # its opener was in the prompt, so all that came before was a draft
                self.found, self.prose_from, self.showing = {True: Found(), False: Found()}, mark.end(), False
            case "stray_tag" if self.found[True].calls:  # so some value did not end where it seemed to
                self.found[True] = Found(broken="its tags do not pair up")
                return len(self.text)
            case "code":
                return quoting.end_of_code(self.text, mark.start())
            case "fence":
                return self.fence(mark.start())
            case "marked" | "unmarked":
                return max(self.calls(mark.start(), mark.start(), mark.lastgroup == "marked"), mark.start() + 1)
        return mark.end()

    def fence(self, start: int) -> int:
        language, end = quoting.opening_of_fence(self.text, start)
        first = MARKS.match(self.text, end)
        kind = first.lastgroup if first and language in formats.DATA_FENCES else None
        if language in formats.CALL_FENCES or kind == "marked":
            end = self.calls(start, end, marked=True, fenced=True)
        elif kind == "unmarked" and (self.text[end] == "[" or not PYTHON.match(self.text, end)):
            end = self.calls(start, end, marked=False, fenced=True)
        self.prose_from = quoting.end_of_fence(self.text, start, end)
        return self.prose_from

    def calls(self, start: int, at: int, marked: bool, fenced: bool = False) -> int:
        """Read the calls at `at`, and keep them if they were meant. `start` is where their fence begins, if any."""
        batch = self.reader.batch(at, marked)
        self.showing |= batch.bad_data  # what follows may be the inside of that data
        if not (batch.calls or batch.damage or (marked and batch.unknown)):  # an unmarked unknown name is data
            return max(batch.end, end_of(OPENERS, self.text, at))
        if self.is_meant(batch, start, marked, fenced):
            found = self.found[marked]
            found.lead_in = found.lead_in if found.calls else self.text[:start].strip()
            found.calls += batch.calls
            found.broken = found.broken or batch.problem
            if batch.damage:  # nobody can tell where a damaged call ends, so nothing after one is trusted
                return len(self.text)
        self.prose_from = batch.end
        return batch.end

    def is_meant(self, batch: Batch, start: int, marked: bool, fenced: bool) -> bool:
        text, end = self.text, end_of(SEPARATORS, self.text, batch.end)
        before = text[max(self.prose_from, start - intent.NEARBY) : start]
        after = "" if batch.damage else text[batch.end : batch.end + intent.NEARBY]
        cue = intent.cue(before, marked and not fenced)
        after_a_fence = text[max(0, start - 10) : start].rstrip().endswith("```")
        still_showing = cue is None and self.showing and not (marked and not fenced and after_a_fence)
        self.showing = cue is False or still_showing or before.endswith(intent.QUOTE_MARKS) or intent.disowned(after)
        if self.showing or marked:
            return not self.showing
        if fenced:  # with anything else in it, the fence holds code
            return bool(batch.damage) or end == len(text) or text.startswith(("```", "~~~"), skip_space(text, end))
        if text[start] in "{[":
            in_code = after.startswith("(") or before.rstrip().endswith(("=", "("))
            return not in_code and (intent.stands_apart(before, after) or cue is True)
        return intent.stands_apart(before, after) and (cue is True or not (before + after).strip())  # or it is code
