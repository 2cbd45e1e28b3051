"""A run: the answer, the history, a record of how it got there, and all that the loop needs in order to go on."""

import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic
from pydantic_core import to_jsonable_python

from agentlab import files, trace
from agentlab.events import CallRecord, Event, ToolCall, Usage, follow_calls
from agentlab.guards.repeats import Repeats
from agentlab.permissions import ApprovalRequest, Decision
from agentlab.text import Json
from agentlab.wire.messages import tool_message, with_calls

if TYPE_CHECKING:
    import pandas

KIND, FORMAT = "agentlab run", 1


@dataclass
class Step:
    """A reply whose calls are being answered. Every dict here is by call id."""

    place: int  # where in the history it will go
    message: Json
    calls: dict[str, ToolCall]
    cut_off: bool
    correction: str = ""  # what the model will be told about a call that could not be read
    arguments: dict[str, Json] = field(default_factory=dict)  # after repair and hooks
    pending: dict[str, ApprovalRequest] = field(default_factory=dict)
    previews: dict[str, str] = field(default_factory=dict)  # what a person was told that the call would change
    decisions: dict[str, Decision] = field(default_factory=dict)
    started: set[str] = field(default_factory=set)
    results: dict[str, str] = field(default_factory=dict)

    def unanswered(self) -> list[ToolCall]:
        return [call for call in self.calls.values() if call.id not in self.results]


@dataclass
class Doubt:
    """A reply that the model has been asked about. It is the answer, unless the model now makes its call."""

    place: int
    text: str
    cut_off: str | None


@dataclass
class State:
    """What the loop remembers. It is here, not in the loop's variables, so that another process can go on."""

    question: int = 0  # its place in the history
    tokens: int = 0  # spent, which is an estimate if the server does not count
    repeats: Repeats = field(default_factory=Repeats)
    corrected: bool = False  # the last reply had a call that could not be read
    doubt: Doubt | None = None
    misfits: int = 0  # answers that did not fit `output`
    step: Step | None = None


@dataclass(repr=False)
class Run:
    """One question's way to its answer. However it stopped, `messages` is valid to send again."""

    model: str
    messages: list[Json]
    events: list[Event] = field(default_factory=list)
    answer: str | None = None
    stop_reason: str = "running"
    usage: Usage = field(default_factory=Usage)
    steps: int = 0
    output: Any = None
    state: State = field(default_factory=State, compare=False)

    def end_step(self, warning: str = "") -> None:
        """The reply and its results enter the history together, the results in the order of their calls."""
        if step := self.state.step:
            results = [tool_message(call, step.results[call.id]) for call in step.calls.values()]
            if warning:
                results[-1]["content"] += f"\n\n{warning}"
            self.messages[step.place :] = [with_calls(step.message, step.calls.values()), *results]
            self.state.step = None

    @property
    def seconds(self) -> float:
        """For how long it has been going, not counting the time for which it was paused."""
        return self.events[-1].seconds if self.events else 0.0

    @property
    def pending(self) -> list[ApprovalRequest]:
        """The requests that a paused run is waiting on."""
        return list(self.state.step.pending.values()) if self.state.step else []

    @property
    def calls(self) -> list[CallRecord]:
        """Each call that the model made, with its state and timing."""
        return list(follow_calls(list(self.events), {}).values())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run as JSON. The file is replaced whole, or not at all."""
        run = asdict(replace(self, output=to_jsonable_python(self.output, round_trip=True)))
        text = json.dumps({"kind": KIND, "format": FORMAT, "run": run}, default=sorted)  # a set becomes a list
        files.replace_file(Path(path), text.encode("utf-8"))

    @classmethod
    def load(cls, path: str | os.PathLike[str], output: Any = None) -> "Run":
        """Read what `save` wrote. Give the agent's `output` type to get `run.output` as that, and not as plain data."""
        saved = files.read_versioned(Path(path), KIND, FORMAT)
        try:
            run = pydantic.TypeAdapter(cls).validate_python(saved.get("run"))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{path} is damaged at {['run', *first['loc']]}: {first['msg']}.") from None
        if output is not None and run.output is not None:
            run.output = pydantic.TypeAdapter(output).validate_json(json.dumps(run.output), by_name=True)
        return run

    def to_frame(self) -> "pandas.DataFrame":
        """The events as a table, one row each."""
        import pandas

        return pandas.DataFrame(map(vars, self.events), columns=[column.name for column in fields(Event)])

    def tool_stats(self) -> "pandas.DataFrame":
        """Calls, failures and latency, one row for each tool."""
        import pandas

        rows = [(call.tool, call.state in ("failed", "timed_out"), call.seconds) for call in self.calls]
        frame = pandas.DataFrame(rows, columns=["tool", "failed", "seconds"]).astype({"failed": int, "seconds": float})
        return frame.groupby("tool").agg(
            calls=("failed", "size"),
            failures=("failed", "sum"),
            mean_seconds=("seconds", "mean"),
            max_seconds=("seconds", "max"),
        )

    def __repr__(self) -> str:
        return trace.as_text(trace.title(self.model, self.events), trace.rows(self.events))

    def _repr_html_(self) -> str:
        return trace.as_html(trace.title(self.model, self.events), trace.rows(self.events))


class AgentError(Exception):
    """The set-up is at fault, so the run cannot go on. `run` holds what had happened until then."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message, run)
        self.run = run

    def __str__(self) -> str:
        return str(self.args[0])

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of two tracebacks through the SDK, which would bury the cause and the cure.
        return [f"AgentError: {self}"]
