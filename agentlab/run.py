"""A run: the answer, the history, a record of how it got there, and all that the loop needs in order to go on."""

import copy
import functools
import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

import pydantic
from typing_extensions import TypeVar

from agentlab import files, saving, trace
from agentlab.events import CallRecord, Event, StopReason, Usage, follow_calls
from agentlab.output import as_data, restored
from agentlab.permissions import ApprovalRequest
from agentlab.state import State
from agentlab.text import Json
from agentlab.wire.messages import tool_message, with_calls

if TYPE_CHECKING:
    import pandas

Answer = TypeVar("Answer", default=Any)  # an agent's `output` type
Loaded = TypeVar("Loaded", default=Any)


@dataclass(repr=False)
class Run(Generic[Answer]):
    """One question's way to its answer. However it stopped, `messages` is valid to send again."""

    model: str
    messages: list[Json]
    events: list[Event] = field(default_factory=list)
    answer: str | None = None
    stop_reason: StopReason = "running"
    usage: Usage = field(default_factory=Usage)
    steps: int = 0
    output: Answer | None = None
    state: State = field(default_factory=State, compare=False)

    def __post_init__(self) -> None:
        self.output_type: Any = Any  # neither of these is saved
        self.file: Path | None = None  # from which it was loaded

    def end_step(self, warning: str = "") -> None:
        """The reply and its results enter the history together, the results in the order of their calls."""
        if step := self.state.step:
            results = [tool_message(each.call, each.result) for each in step.calls]
            if warning:
                results[-1]["content"] += f"\n\n{warning}"
            self.messages[step.place :] = [with_calls(step.message, (each.call for each in step.calls)), *results]
            self.state.step = None

    @property
    def seconds(self) -> float:
        """For how long it has been going, not counting the time for which it was paused."""
        return self.events[-1].seconds if self.events else 0.0

    @property
    def pending(self) -> list[ApprovalRequest]:
        """The requests that a paused run is waiting on."""
        calls = self.state.step.calls if self.state.step else []
        return [copy.deepcopy(each.request) for each in calls if each.pending and each.request]

    @property
    def calls(self) -> list[CallRecord]:
        """Each call that the model made, with its state and timing."""
        return list(follow_calls(list(self.events), {}).values())

    def to_dict(self) -> Json:
        """The run's fields as plain data."""
        data = asdict(replace(self, output=as_data(self.output, self.output_type)))
        data["state"]["repeats"]["seen"] = sorted(self.state.repeats.seen)
        return data

    @classmethod
    def from_dict(cls, data: Json) -> "Run":
        return _adapter().validate_python(data)

    def to_json(self) -> str:
        """The run as text, for a store of your own. It holds no `deps`."""
        return json.dumps({"kind": saving.KIND, "format": saving.FORMAT, "run": self.to_dict()})

    @staticmethod
    def from_json(text: str | bytes, output: type[Loaded] | None = None) -> "Run[Loaded]":
        """Give the agent's `output` type to get `run.output` as that, and not as plain data."""
        return _read(text, output, "The text")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_json` to a file that only its owner can read. The file is replaced whole, or not at all."""
        files.replace_file(Path(path), self.to_json().encode("utf-8"), private=True)

    @staticmethod
    def load(path: str | os.PathLike[str], output: type[Loaded] | None = None) -> "Run[Loaded]":
        run = _read(Path(path).read_bytes(), output, path)
        run.file = Path(path).resolve()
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


def _read(text: str | bytes, output: Any, source: object) -> Run:
    saved = files.read_versioned(text, source, saving.KIND, saving.FORMAT)
    try:
        run = Run.from_dict(saving.from_format_1(saved["run"]) if saved["format"] == 1 else saved["run"])
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{source} is damaged at {['run', *first['loc']]}: {first['msg']}.") from None
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"{source} is damaged: a part of the run is missing.") from None
    if output is not None and run.output is not None:
        run.output, run.output_type = restored(run.output, run.answer or "", output), output
    return run


@functools.cache
def _adapter() -> pydantic.TypeAdapter[Run]:
    return pydantic.TypeAdapter(Run)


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
