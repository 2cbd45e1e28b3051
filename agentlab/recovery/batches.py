"""Read whatever calls begin at one position: step over the markers, choose a reader, and say if it is damaged."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from agentlab.recovery import formats, readers, shapes
from agentlab.recovery.readers import Written
from agentlab.repair import literals, names
from agentlab.repair.literals import Unreadable, end_of, skip_space
from agentlab.text import shorten
from agentlab.tools import Tool

HEADS = [re.compile(head, re.I) for head in formats.HEADS]
OPENER = formats.any_of(*formats.OPENERS)
OPENERS = re.compile(rf"(?:(?:{OPENER.pattern})\s*+(?:```\w*+\s*+)?)*+", re.I)
NAME = re.compile(formats.NAME)
PYTHON = re.compile(rf"(?:\[\s*+)?(?:print\(\s*+)?{formats.NAME}\(")
PYTHON_AT_END = re.compile(
    rf"(?<![\w.-]){formats.NAME}\("
    r"""(?:\s*+(?:\w++\s?=|["'{\d])[^\n]{0,300}?|(?=\)\s*+(?:\Z|[<>\]])))"""  # values, or the very end
    r"\)[ \t;]*+(?:$|[\r<>\]])",
    re.M,
)
SEPARATORS = re.compile(rf"(?:[\s;,]|{formats.CALL_CLOSER})*+", re.I)
NAMED_IN_JSON = re.compile(rf"""\b(?:{"|".join(formats.NAME_KEYS)})["']?\s*:\s*["']{formats.NAME}["']""")
DEFINITION = re.compile(r"""["']description["']\s*:""")
BARE_VALUE = re.compile(r"[ \t]*+(?P<value>[^\s{\[`\"'][^\r\n]*+)(?=\s*+(?:\Z|Observ))")
PROSE_GOES_ON = re.compile(r"[ ,.;)]+\w|[.，。]")


@dataclass(eq=False)
class Batch:
    """Calls that follow one another with no prose between them."""

    start: int
    end: int = 0
    before: str = ""  # the prose since the last batch
    marked: bool = False  # by a template's own markers
    calls: list[Written] = field(default_factory=list)  # under their tools' true names
    unknown: str | None = None  # a name that is no tool's
    damage: str | None = None  # why an attempt at a call cannot be read
    unclear: bool = False  # it has only the look of a call

    @property
    def problem(self) -> str | None:
        return self.damage or (self.unknown and f"there is no tool named {shorten(self.unknown, 80)!r}")


@dataclass(frozen=True)
class CallReader:
    text: str
    tools: Mapping[str, Tool]
    cut_off: bool

    def batch(self, at: int, marked: bool) -> Batch:
        batch = Batch(at, at, marked=marked)
        try:
            while read := self._one(at, marked):
                written, batch.end = read
                for call in written:
                    if name := names.tool_named(call.name, self.tools):
                        batch.calls.append(Written(name, call.arguments))
                    else:
                        batch.unknown = call.name or "''"
                if not written:
                    batch.unclear = not batch.calls and self._resembles_a_call(at)
                    break
                at = end_of(SEPARATORS, self.text, batch.end)
        except Unreadable as error:
            batch.end = error.at
            batch.damage = str(error) if self._is_an_attempt(at, error.at, marked) else None
        return batch

    def python_ends_a_line(self, start: int, end: int) -> bool:
        """Whether this prose ends a line with a tool and its arguments. Within a sentence they are only mentioned."""
        return any(names.tool_named(call["name"], self.tools) for call in PYTHON_AT_END.finditer(self.text, start, end))

    def _resembles_a_call(self, at: int) -> bool:
        at = end_of(OPENERS, self.text, at)
        return not PYTHON.match(self.text, at) and shapes.in_json(literals.read(self.text, at)[0], self.tools)

    def _one(self, at: int, marked: bool) -> tuple[list[Written], int] | None:
        """One call or one list of them. Data gives no calls, and prose gives None."""
        text = self.text
        start = end_of(OPENERS, text, at) if marked else at
        if marked and (head := next(filter(None, (head.match(text, start) for head in HEADS)), None)):
            return self._named(head)
        if PYTHON.match(text, start):
            return readers.python_calls(text, start)
        if text.startswith(("{", "["), start):
            value, end = literals.read(text, start)
            calls = readers.calls_in(value, marked)
            if calls is None and "call" in text[at:start].lower() and not DEFINITION.search(text, start, end):
                raise Unreadable('it is not of the form {"name": ..., "arguments": {...}}', end)
            return calls or [], end
        if name := NAME.match(text, start):
            json_follows = text.startswith("{", skip_space(text, name.end())) and not name[0].endswith(":")
            # <tool>hammer</tool> is data, so a name with no arguments needs a marker that speaks of a call.
            if "call" in text[at:start].lower() or (json_follows and names.tool_named(name[0], self.tools)):
                return self._named(name)
        elif at < start == len(text) and (at == 0 or text[at - 1] in "\n>"):
            raise Unreadable("it stops after its first marker", start)
        return None

    def _named(self, head: re.Match[str]) -> tuple[list[Written], int] | None:
        text, at = self.text, head.end()
        name = names.tool_named(head["name"], self.tools)
        parameters = self.tools[name].parameters.get("properties", {}) if name else {}
        read = readers.arguments_after_name(text, at, parameters, self.cut_off)
        if read is None and "bare" in head.groupdict():
            bare = None if self.cut_off else BARE_VALUE.match(text, at)
            read = (bare["value"].strip(), bare.end()) if bare else literals.read(text, at)
        if read is None and name and not PROSE_GOES_ON.match(text, at):
            raise Unreadable("its arguments are missing or cut off", at)
        # "between <tool_call> and </tool_call>" does not call a tool named "and".
        return ([Written(head["name"], read[0])], read[1]) if read and (name or read[0]) else None

    def _is_an_attempt(self, start: int, end: int, marked: bool) -> bool:
        if marked and not self.text.startswith(("{", "["), start) or OPENER.match(self.text, start):
            return True
        fragment = self.text[start : min(end, start + 2_000) + 1]
        named = PYTHON.match(fragment) or NAME.match(fragment) or NAMED_IN_JSON.search(fragment)
        if not named or DEFINITION.match(fragment[named.end() :].lstrip(", \t\r\n")):
            return False
        return names.tool_named(named["name"], self.tools) is not None
