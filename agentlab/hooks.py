"""Lesson 08: the one way for your code to take part in a run. docs/hooks.md says what happens when a hook raises."""

from collections.abc import Awaitable, Callable

from agentlab.events import Event
from agentlab.text import Json


class StopRun(Exception):
    """Raise this in a hook to end the run. Its `stop_reason` is then "hook"."""


class Hook:
    """Override any of these, plain or `async`, and pass an instance in `Agent(hooks=[...])`."""

    def on_event(self, event: Event) -> object:
        """Watch: every event comes here as it happens. A function in `hooks` stands for this method."""
        return None

    def before_request(self, messages: list[Json]) -> list[Json] | Awaitable[list[Json] | None] | None:
        """Return other messages to send in this request, or None to send these. `run.messages` stays whole."""
        return None

    def before_call(self, name: str, arguments: Json) -> Json | Awaitable[Json | None] | None:
        """Return other arguments, which are then validated and approved as usual, or None to keep these."""
        return None

    def after_call(self, name: str, arguments: Json, result: str) -> str | Awaitable[str | None] | None:
        """Return another result for the model to read, or None to keep this one."""
        return None


def as_hook(given: Hook | Callable[[Event], object]) -> Hook:
    if isinstance(given, Hook):
        return given
    if isinstance(given, type) or not callable(given):
        raise TypeError(f"a hook is an instance of Hook or a function of one event: got {given!r}")
    hook = Hook()
    hook.on_event = given  # type: ignore[method-assign, assignment]
    return hook
