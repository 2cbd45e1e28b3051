"""The plain records that a run is made of."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from agentlab.text import Json

StopReason = Literal[
    "running", "answered", "paused", "error",
    "length", "content_filter", "unfinished", "empty", "refused", "invalid_output", "broken_call", "unconfirmed_call",
    "no_progress", "max_steps", "max_seconds", "max_total_tokens", "max_context_tokens",
    "hook", "cancelled", "interrupted",
]  # fmt: skip


@dataclass(frozen=True)
class Usage:
    """Tokens, as the server counted them. A server that does not count leaves these at zero."""

    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @classmethod
    def from_server(cls, counted: Json) -> "Usage":
        """In either API's words. Some servers count reasoning in the total alone."""

        def tokens(*names: str) -> int:
            values = (str(counted.get(f"{name}_tokens")) for name in names)
            return max(int(value) if value.isdecimal() else 0 for value in values)

        prompt = tokens("prompt", "input")
        return cls(prompt, max(tokens("completion", "output"), tokens("total") - prompt))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.prompt_tokens + other.prompt_tokens, self.completion_tokens + other.completion_tokens)


@dataclass(frozen=True)
class Event:
    """One thing that happened. docs/reference.md lists the kinds and their statuses."""

    step: int
    kind: str
    tool: str = ""
    status: str = ""
    text: str = ""
    call_id: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    before: str = ""
    after: str = ""
    fraction: float | None = None
    seconds: float = 0.0  # since the run began


@dataclass(frozen=True)
class Repair:
    what: str
    before: str
    after: str


@dataclass(frozen=True)
class ToolCall:
    """A model's request that a tool be run. `arguments` is the text as the model wrote it."""

    id: str
    name: str
    arguments: str
    fields: Json = field(default_factory=dict)  # as the server sent it, with any fields of its own
    whole: bool = True  # false if the server says that it was cut off


@dataclass
class CallRecord:
    """A call's state and timing. Times are seconds since the run began."""

    step: int
    id: str
    tool: str
    arguments: str
    requested: float
    state: str = "pending"  # then waiting, running, and one of done, failed, denied, timed_out and cancelled
    started: float | None = None
    ended: float | None = None
    asked: float | None = None  # since when a person has been asked about a call that this tool makes
    waited: float = 0.0  # for such answers, in all

    @property
    def seconds(self) -> float | None:
        """How long the tool ran, if it did."""
        return None if self.started is None or self.ended is None else self.ended - self.started - self.waited


CallRecords = dict[tuple[int, str], CallRecord]  # by step and id, since a server may use an id again in a later step


def follow_calls(events: Iterable[Event], records: CallRecords) -> CallRecords:
    """Bring the records up to date with these events. This serves a finished run and a live display alike."""
    for event in events:
        key = event.step, event.call_id
        if event.kind in ("call", "result") and key not in records:
            records[key] = CallRecord(*key, event.tool, event.text if event.kind == "call" else "", event.seconds)
        call = records.get(key)
        if call is None or call.ended is not None:
            continue
        match event.kind:
            case "prompt":
                call.state, call.asked = "waiting", None if call.started is None else event.seconds
            case "approval" if event.status != "paused":
                call.state = "pending" if call.started is None else "running"
                call.waited, call.asked = call.waited + event.seconds - (call.asked or event.seconds), None
            case "start":
                call.tool, call.state, call.started = event.tool, "running", event.seconds
            case "result":
                call.tool, call.state, call.ended = event.tool, event.status, event.seconds
    return records
