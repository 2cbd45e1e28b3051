"""Lesson 08: the one way for your code to take part in a run. docs/hooks.md says what happens when a hook raises."""

import contextlib
import copy
import functools
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from agentlab.events import Event, ToolCall
from agentlab.guards.cancel import Stop, Stopped
from agentlab.run import Run
from agentlab.text import Json, as_json
from agentlab.tools.results import Refused, as_text
from agentlab.wire.arguments import decode

if TYPE_CHECKING:
    from agentlab.drivers.waiting import Driver

FLEETING = ("delta", "progress")  # there can be any number of these, so hooks see them and the run does not keep them


class StopRun(Exception):
    """Raise this in a hook to end the run. Its `stop_reason` is then "hook"."""


class Hook:
    """Override any of these, plain or `async`, and pass an instance in `Agent(hooks=[...])`."""

    def on_event(self, event: Event) -> object:
        """Watch: every event comes here as it happens. A function in `hooks` stands for this method."""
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


class Hooks:
    """The hooks of one run. Tools may be on other threads, so a lock sees that hooks are called one at a time."""

    def __init__(self, hooks: Iterable[Hook], run: Run, stop: Stop, driver: "Driver") -> None:
        self.hooks, self.run, self.stop, self.driver = list(hooks), run, stop, driver
        self.lock, self.closed = threading.RLock(), False
        self.began = time.monotonic() - run.seconds
        self.faulty: list[Hook] = []

    def note(self, kind: str, call: ToolCall | None = None, **details: Any) -> None:
        """Add an event to the run, and tell the hooks."""
        about: Json = {"tool": call.name, "call_id": call.id} if call else {}
        with self.lock:
            if self.closed:  # this is a thread that we stopped waiting for
                return
            event = Event(self.run.steps, kind, seconds=time.monotonic() - self.began, **about | details)
            self.closed = kind == "stop"
            if kind not in FLEETING:
                self.run.events.append(event)
            for hook in self.hooks:
                with self._forgiving(hook, event):
                    if inspect.iscoroutine(heard := hook.on_event(event)):
                        self.driver.in_turn(self._finish_hearing(heard, hook, event))

    async def _finish_hearing(self, heard: Awaitable[object], hook: Hook, event: Event) -> None:
        with self._forgiving(hook, event):
            await heard

    @contextlib.contextmanager
    def _forgiving(self, hook: Hook, event: Event) -> Iterator[None]:
        try:
            yield
        except StopRun as stop:
            self.stop.request("hook", str(stop))
        except Exception as error:  # a faulty observer loses no run, and is reported once
            if hook not in self.faulty:
                self.faulty.append(hook)
                text = f"a hook raised {type(error).__name__}: {error}"
                report = Event(event.step, "error", status="hook", text=text, seconds=event.seconds)
                self.run.events.insert(len(self.run.events) - self.closed, report)  # `stop` stays last

    async def before_call(self, call: ToolCall, arguments: Json) -> Json | None:
        """The arguments as the hooks have changed them, or None if they have not."""
        if not self.hooks:
            return None
        changed = copy.deepcopy(arguments)
        try:
            for hook in self.hooks:
                returned = await self._ask(functools.partial(hook.before_call, call.name, changed))
                changed = changed if returned is None else returned
            before, after = as_json(arguments), as_json(changed)
        except Exception as error:  # it may have been a safety check, so the call does not run
            self._failed("before_call", call, error)
            raise Refused(f"a check before {call.name} failed, so it did not run.") from error
        if before == after:
            return None
        self.note("hook", call, text="changed the arguments", before=before, after=after)
        return decode(after)

    async def after_call(self, call: ToolCall, arguments: Json, result: str) -> str | None:
        """The result as the hooks leave it, or None if one of them failed."""
        try:
            for hook in self.hooks:
                changed = await self._ask(functools.partial(hook.after_call, call.name, arguments, result))
                if changed is not None and changed != result:
                    result = as_text(changed)
                    self.note("hook", call, text="changed the result")  # not from what, which may be a secret
        except Exception as error:
            self._failed("after_call", call, error)
            return None
        return result

    async def _ask(self, method: Callable[[], Any]) -> Any:
        with self.lock:
            returned = method()
        if not inspect.isawaitable(returned):
            return returned
        return (await self.driver.wait(self.driver.in_turn(returned), self.stop)).result()

    def _failed(self, method: str, call: ToolCall, error: Exception) -> None:
        if isinstance(error, StopRun):
            self.stop.request("hook", str(error))
        elif not isinstance(error, Stopped):
            self.note("error", call, status="hook", text=f"{method} raised {type(error).__name__}: {error}")
