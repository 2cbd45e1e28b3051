"""Split a reply into its calls and the prose around them.

One pass goes from left to right, and steps over each thing whole: reasoning, a quotation, data or a call. So a marker
inside a string is never seen, and the time taken grows in line with the text.
"""

import re
from collections.abc import Mapping

from agentlab.recovery import formats, quoting, shapes
from agentlab.recovery.batches import OPENERS, PYTHON, Batch, CallReader
from agentlab.recovery.formats import any_of
from agentlab.repair.literals import end_of
from agentlab.tools import Tool
from agentlab.wire import arguments

MAX_MARKS = 5_000

KINDS = {
    "result": formats.RESULTS,
    "reasoning": [opener for opener, _ in formats.THINKING],
    "quoted": [opener for opener, _ in formats.QUOTATIONS],
    "end_of_reasoning": [closer for _, closer in formats.REASONING],
    "stray_tag": [tags.closer for tags in formats.ARGUMENT_TAGS],
    "fence": ["```|^~~~"],
    "code": ["`"],
    "marked": [*formats.HEADS, *formats.OPENERS],
    "unmarked": [r"\{\s*+(?:[\"']|\w++\s*+:)|\[\s*+(?:[\"'{]|[\w.-]{1,100}+\()|^[\w.-]{1,100}+(?:\(|\s{0,3}\{)"],
}
_ANY_KIND = "|".join(f"(?P<{kind}>{any_of(*parts).pattern})" for kind, parts in KINDS.items())
MARKS = re.compile(f"(?={formats.BEGINNINGS})(?:{_ANY_KIND})", re.I | re.M)
NO_PROSE = re.compile(rf"(?:[\s;,]|{formats.TOKENS})*+", re.I)
IN_A_SENTENCE = re.compile(r"[\w.-]++\([\w, ]*+\):? \w")  # as in "read_file(path) reads a file"
LINE_ENDS = re.compile(r"[ \t;]*+(?:\Z|[\r\n<\]>`])")


class TooLarge(ValueError):
    """The text is past a limit, so it is not searched."""


def find_calls(
    text: str, tools: Mapping[str, Tool], cut_off: bool = False, any_name: bool = False
) -> tuple[list[Batch], str]:
    """Whatever looks like calls, each batch with the prose before it, and then the prose after the last.

    With `any_name`, a call of no such tool counts even without a marker, and so does a marker with no call.
    """
    if len(text) > arguments.MAX_CHARACTERS:
        raise TooLarge(f"it is longer than {arguments.MAX_CHARACTERS:,} characters")
    return _Scan(text, tools, cut_off, any_name).run()


class _Scan:
    def __init__(self, text: str, tools: Mapping[str, Tool], cut_off: bool, any_name: bool) -> None:
        self.text, self.reader, self.shapes = text, CallReader(text, tools, cut_off), shapes.pattern(tools)
        self.any_name = any_name
        self.batches: list[Batch] = []
        self.prose: list[str] = []  # since the last batch
        self.done = 0  # all that comes before this is in a batch, in `prose`, or was reasoning

    def run(self) -> tuple[list[Batch], str]:
        at = 0
        for _ in range(MAX_MARKS):
            mark = MARKS.search(self.text, at)
            self.look_for_a_shape(at, mark.start() if mark else len(self.text))
            if not mark:
                return self.batches, self.take_prose(len(self.text), len(self.text))
            at = self.step(mark)
        raise TooLarge(f"it holds more than {MAX_MARKS:,} markers")

    def step(self, mark: re.Match[str]) -> int:
        """Deal with the thing that begins at this mark, and return the position after it."""
        match mark.lastgroup:
            case "result" if self.batches and (mark[0][0] not in "<[`" or not self.batches[0].before):
                return self.skip(mark.start(), len(self.text))  # the model has made it up, and all that follows
            case "result":
                return quoting.end_of_result(self.text, mark)
            case "reasoning":
                return self.skip(mark.start(), quoting.end_of_stretch(self.text, mark.start()))
            case "quoted":
                return quoting.end_of_stretch(self.text, mark.start())
            case "end_of_reasoning":  # its opener was in the prompt, so all that came before was a draft
                self.batches, self.prose, self.done = [], [], mark.end()
            case "stray_tag" if any(
                batch.marked for batch in self.batches
            ):  # so a value did not end where it seemed to
                self.batches, self.prose = [Batch(0, marked=True, damage="its tags do not pair up")], []
                self.done = len(self.text)
                return self.done
            case "code":
                return quoting.end_of_code(self.text, mark.start())
            case "fence":
                return self.fence(mark.start())
            case "marked" | "unmarked":
                return max(self.calls(mark.start(), mark.start(), mark.lastgroup == "marked"), mark.start() + 1)
        return mark.end()

    def fence(self, start: int) -> int:
        language, inside = quoting.opening_of_fence(self.text, start)
        first, at = MARKS.match(self.text, inside), inside
        kind = first.lastgroup if first and language in formats.DATA_FENCES else None
        if language in formats.CALL_FENCES or kind in ("marked", "unmarked"):
            at = self.calls(start, inside, kind != "unmarked", fenced=language not in formats.CALL_FENCES)
        end = quoting.end_of_fence(self.text, start, at)
        if language in formats.DATA_FENCES | formats.CALL_FENCES and not kind and self.done <= start:
            self.look_for_a_shape(inside, end)
        elif language in self.reader.tools:
            self.batches.append(Batch(start, unclear=True))
        return end

    def calls(self, start: int, at: int, marked: bool, fenced: bool = False) -> int:
        """Read the calls at `at`. `start` is where their fence begins, if they have one."""
        batch = self.reader.batch(at, marked)
        batch.start = start
        is_python = not marked and PYTHON.match(self.text, at)
        if is_python and (
            IN_A_SENTENCE.match(self.text, at) if batch.damage else not LINE_ENDS.match(self.text, batch.end)
        ):
            return batch.end  # the subject of a sentence, a link, or source code
        named = (marked or batch.unknown) if self.any_name else (marked and batch.unknown)
        if not (batch.calls or batch.damage or batch.unclear or named):  # it is data, or a marker that is mentioned
            return max(batch.end, end_of(OPENERS, self.text, at))
        batch.unclear |= bool(is_python and fenced and self.text[at] != "[")  # it may be source code
        # Nobody can tell where a damaged call ends, so nothing after one is read.
        batch.before = self.take_prose(start, len(self.text) if batch.damage else batch.end)
        self.batches.append(batch)
        return self.done

    def look_for_a_shape(self, start: int, end: int) -> None:
        """One that begins in this stretch of prose. It may run on into what follows."""
        shape = self.shapes.search(self.text, start, end + shapes.LONGEST) if start < end else None
        if (shape and shape.start() < end) or self.reader.python_ends_a_line(start, end):
            self.batches.append(Batch(start, unclear=True))

    def skip(self, start: int, end: int) -> int:
        self.prose.append(self.text[self.done : start])
        self.done = end
        return end

    def take_prose(self, start: int, end: int) -> str:
        """The prose up to `start`, or nothing if it is only a template's tokens. The scan goes on from `end`."""
        self.skip(start, end)
        prose, self.prose = "".join(self.prose), []
        return "" if NO_PROSE.fullmatch(prose) else prose
