"""Python cannot stop a thread. It can ask it to stop, and it can stop waiting."""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Protocol

from agentlab.errors import ToolError
from agentlab.events import StopReason

TICK = 0.02  # seconds between two looks at a token


class Cancelled(Exception):
    """The work's token has been cancelled."""


class TimedOut(ToolError, TimeoutError):
    """A tool took longer than its timeout."""


class Switch(Protocol):
    def is_set(self) -> bool: ...  # as a threading.Event or an asyncio.Event has it


class CancelToken:
    """Each run has one, and each call has one whose parent is the run's. Any thread may cancel it."""

    def __init__(
        self, parent: "CancelToken | None" = None, seconds: float = math.inf, switch: Switch | None = None
    ) -> None:
        self.parent, self.switch = parent, switch
        self.deadline = time.monotonic() + seconds
        self.reason: StopReason | None = None
        self.text = ""
        self.ended = False  # the run or the call is over
        self.noticed = False  # the tool has asked, and was told to stop
        self._prompts: list[None] = []

    def cancel(self, reason: StopReason = "cancelled", text: str = "") -> None:
        if not self.reason:
            self.text, self.reason = text, reason

    @property
    def is_cancelled(self) -> bool:
        if time.monotonic() >= self.deadline:
            self.cancel("max_seconds")
        parent = self.parent
        if (self.switch and self.switch.is_set()) or (parent and parent.is_cancelled):
            self.cancel()
        return bool(self.reason)

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled("the run was stopped")

    def end(self) -> None:
        """Work that is left behind may go on to serve somebody else, so a later cancel must not reach it."""
        if not self.is_cancelled:
            self.parent, self.switch, self.deadline = None, None, math.inf
        self.ended = True

    def has_deadline(self) -> bool:
        return self.deadline < math.inf or bool(self.parent and self.parent.has_deadline())

    @contextlib.contextmanager
    def prompting(self) -> Iterator[None]:
        """A person's thinking time counts against no tool's timeout."""
        self._prompts.append(None)
        try:
            with self.parent.prompting() if self.parent else contextlib.nullcontext():
                yield
        finally:
            self._prompts.pop()

    def working_time(self, left: float, tick: float) -> Iterator[float]:
        """Delays that add up to this many seconds, not counting those at a prompt."""
        while left > 0:
            began = time.monotonic()
            yield min(tick, left)
            if not self._prompts:
                left -= time.monotonic() - began

    def ticks(self, timeout: float | None = None, tick: float = TICK) -> Iterator[float]:
        """For how long to wait before looking again, over and over, until it raises Cancelled or TimedOut."""
        for delay in self.working_time(timeout or math.inf, tick):
            yield delay
            self.check()
        self.cancel()
        raise TimedOut


current_token: ContextVar[CancelToken | None] = ContextVar("current_token", default=None)


@contextlib.contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    before = variable.set(value)
    try:
        yield
    finally:
        variable.reset(before)


def cancelled() -> bool:
    """For a long tool to call now and then: true once its run has been stopped, or its own time is up."""
    token = current_token.get()
    if token is None or not (token.is_cancelled or token.ended):
        return False
    token.noticed = True
    return True
