"""What `Agent.run` gives back: the answer, the history and a record of how it got there."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from agentlab import trace
from agentlab.calls import Call, Calls
from agentlab.events import Event, Usage

if TYPE_CHECKING:
    import pandas


@dataclass(repr=False)
class Run:
    """One question's way to its answer. However it ended, `messages` is valid to send again."""

    model: str
    messages: list[dict[str, Any]]
    events: list[Event] = field(default_factory=list)
    answer: str | None = None
    stop_reason: str = "running"
    usage: Usage = field(default_factory=Usage)
    steps: int = 0

    def to_frame(self) -> "pandas.DataFrame":
        """The events as a table, one row each."""
        import pandas

        return pandas.DataFrame(map(vars, self.events), columns=[column.name for column in fields(Event)])

    @property
    def calls(self) -> list[Call]:
        """Each call that the model made, with its state and timing."""
        return list(Calls(list(self.events)).values())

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
        return trace.as_text(self._title(), trace.rows(self.events))

    def _repr_html_(self) -> str:
        return trace.as_html(self._title(), trace.rows(self.events))

    def _title(self) -> str:
        return trace.title(self.model, self.events)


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
