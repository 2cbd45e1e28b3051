"""Python cannot stop a thread. It can ask it to stop, and it can stop waiting."""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Protocol

TICK = 0.02  # seconds between two looks at a Stop


class Stopped(Exception):
    """A stop has been requested."""


class TimedOut(TimeoutError):
    """A tool took longer than its timeout. The message is for the model."""


class Switch(Protocol):
    def is_set(self) -> bool: ...  # as a threading.Event or an asyncio.Event has it


class Stop:
    """Each run has one, and each call has its own inside that. Any thread may request it."""

    def __init__(self, outer: "Stop | None" = None, seconds: float = math.inf, switch: Switch | None = None) -> None:
        self.outer, self.switch = outer, switch
        self.deadline = time.monotonic() + seconds
        self.reason = self.text = ""
        self.noticed = False  # the tool has asked, and was told to stop
        self._prompts: list[None] = []

    @classmethod
    def within(cls, outer: "Stop | None", seconds: float = math.inf, switch: Switch | None = None) -> "Stop":
        return cls(None if outer and outer.ended else outer, seconds, switch)

    def request(self, reason: str, text: str = "") -> None:
        if not self.reason:
            self.text, self.reason = text, reason

    @property
    def requested(self) -> bool:
        if time.monotonic() >= self.deadline:
            self.request("max_seconds")
        if (self.switch and self.switch.is_set()) or (self.outer and self.outer.requested):
            self.request("cancelled")
        return bool(self.reason)

    @property
    def ended(self) -> bool:
        """Its run has come to its end by itself. A thread that a tool left running is then on its own."""
        return self.reason == "ended" or bool(self.outer and self.reason in ("", "cancelled") and self.outer.ended)

    def check(self) -> None:
        if self.requested:
            raise Stopped("the run was stopped")

    def has_deadline(self) -> bool:
        return self.deadline < math.inf or bool(self.outer and self.outer.has_deadline())

    @contextlib.contextmanager
    def prompting(self) -> Iterator[None]:
        """A person's thinking time counts against no tool's timeout."""
        self._prompts.append(None)
        try:
            with self.outer.prompting() if self.outer else contextlib.nullcontext():
                yield
        finally:
            self._prompts.pop()

    def working_time(self, left: float, tick: float) -> Iterator[float]:
        """Pauses that add up to this many seconds, not counting those at a prompt."""
        while left > 0:
            began = time.monotonic()
            yield min(tick, left)
            if not self._prompts:
                left -= time.monotonic() - began

    def ticks(self, timeout: float | None = None, tick: float = TICK) -> Iterator[float]:
        """For how long to wait before looking again, over and over, until it raises Stopped or TimedOut."""
        for pause in self.working_time(timeout or math.inf, tick):
            yield pause
            self.check()
        self.request("timed_out")
        raise TimedOut


current_stop: ContextVar[Stop | None] = ContextVar("current_stop", default=None)


def cancelled() -> bool:
    """For a long tool to call now and then: true once its run has been stopped, or its own time is up."""
    stop = current_stop.get()
    if stop is None or not stop.requested:
        return False
    stop.noticed = True
    return True
