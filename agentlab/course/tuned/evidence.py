"""What the tools have said so far, and the tests that hold the model to it."""

import re
from dataclasses import dataclass, field

from agentlab.course.scripts import ScriptedCall
from agentlab.text import Json

NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
WORD = r"[a-z]+|\w"


@dataclass
class Evidence:
    request: str
    facts: list[str] = field(default_factory=list)  # as lines of text
    history: list[Json] = field(default_factory=list)  # the same, as calls and results
    found: list[str] = field(default_factory=list)  # the latest tool's values, which the answer should hold

    def add(self, label: str, call: ScriptedCall, result: str) -> None:
        self.facts.append(f"{label}: {result}")
        call_id = f"call{len(self.facts):05}"
        self.history += [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": vars(call)}]},
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ]

    @property
    def results(self) -> str:
        return "\n".join(fact.partition(": ")[2] for fact in self.facts)

    def has(self, label: str) -> bool:
        return any(fact.startswith(f"{label}:") for fact in self.facts)

    def __str__(self) -> str:
        return "\n".join([*self.facts, f"Request: {self.request}"])

    def lacks_a_number_of(self, text: str) -> bool:
        return not numbers(text) <= numbers(str(self))

    def is_drawn_on(self, text: str) -> bool:
        """Whether the text has a word that only the tools gave, if they gave any."""
        given = _words(self.results) - _words(self.request)
        return not given or bool(given & _words(text))

    def is_echoed_by(self, text: str) -> bool:
        return set(re.findall(WORD, text.casefold())) <= set(re.findall(WORD, self.request.casefold()))

    def found_in(self, text: str) -> list[bool]:
        return [
            numbers(value) <= numbers(text) if NUMBER.fullmatch(value) else value.casefold() in text.casefold()
            for value in self.found
        ]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}|\d+|[\u4e00-\u9fff]", text.casefold()))


def numbers(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in NUMBER.findall(text)}
