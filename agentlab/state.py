"""What the loop remembers. It is here, not in the loop's variables, so that another process can go on with a run."""

import uuid
from dataclasses import dataclass, field

from agentlab.events import ToolCall
from agentlab.guards.repeats import Repeats
from agentlab.permissions import ApprovalRequest, Decision
from agentlab.text import Json


@dataclass
class CallState:
    """How far one call has got."""

    call: ToolCall
    key: str = field(default_factory=lambda: uuid.uuid4().hex)  # unique, which a server's ids are not
    arguments: Json | None = None  # after repair and hooks
    request: ApprovalRequest | None = None  # the last one that a person was shown
    pending: bool = False  # that request has paused the run
    decision: Decision | None = None  # the answer to it
    started: bool = False
    result: str | None = None


@dataclass
class Step:
    """A reply whose calls are being answered."""

    place: int  # where in the history it will go
    message: Json
    calls: list[CallState]
    cut_off: bool
    correction: str = ""  # what the model will be told about one more call, which could not be read

    def unanswered(self) -> list[CallState]:
        return [each for each in self.calls if each.result is None]


@dataclass
class State:
    question: int = 0  # its place in the history
    tokens: int = 0  # spent, which is an estimate if the server does not count
    repeats: Repeats = field(default_factory=Repeats)
    corrected: bool = False  # the last reply had a call that could not be read
    unconfirmed: int | None = None  # the place of a reply whose call the model has been asked about
    invalid_outputs: int = 0  # answers that did not fit `output`
    has_deps: bool = False  # the run began with `deps`, which are never saved
    step: Step | None = None
