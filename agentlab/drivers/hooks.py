"""Call one run's hooks, and keep its events. docs/hooks.md says what happens when a hook raises."""

import asyncio
import contextlib
import copy
import functools
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

from agentlab.cancel import Cancelled, CancelToken
from agentlab.drivers.waiting import Waiter
from agentlab.errors import ToolError, safe_message
from agentlab.events import Event, ToolCall
from agentlab.guards.nesting import Scope
from agentlab.hooks import Hook, StopRun
from agentlab.run import Run
from agentlab.text import Json, as_json, count
from agentlab.tools.results import as_text
from agentlab.wire.arguments import decode
from agentlab.wire.history import well_formed

NOT_KEPT = ("delta", "progress")  # there can be any number of these, so only hooks see them


class HookRunner:
    """The hooks of one run. Tools may be on other threads, so a lock sees that hooks are called one at a time."""

    def __init__(self, hooks: Iterable[Hook], run: Run, token: CancelToken, waiter: Waiter) -> None:
        self.hooks, self.run, self.token, self.waiter = list(hooks), run, token, waiter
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
            if kind not in NOT_KEPT:
                self.run.events.append(event)
            for hook in self.hooks:
                with self._forgiving(hook, event):
                    if inspect.iscoroutine(heard := hook.on_event(event)):
                        self.waiter.in_turn(self._finish_hearing(heard, hook, event))

    async def check(self) -> None:
        """Let async hooks catch up, and raise Cancelled if anybody has stopped the run."""
        await self.waiter.wait(self.waiter.last_turn, self.token)
        self.token.check()

    async def _finish_hearing(self, heard: Awaitable[object], hook: Hook, event: Event) -> None:
        with self._forgiving(hook, event):
            await heard

    @contextlib.contextmanager
    def _forgiving(self, hook: Hook, event: Event) -> Iterator[None]:
        try:
            yield
        except StopRun as stop:
            self.token.cancel("hook", str(stop))
        except (Exception, asyncio.CancelledError) as error:  # a faulty observer loses no run, and is reported once
            if hook not in self.faulty:
                self.faulty.append(hook)
                text = safe_message(error, "a hook")
                report = Event(event.step, "error", status="hook", text=text, seconds=event.seconds)
                self.run.events.insert(len(self.run.events) - self.closed, report)  # `stop` stays last

    async def before_request(self, scope: Scope) -> list[Json]:
        """The history as the hooks leave it. In the scope, requests that they make count against this run's budget."""
        methods = [hook.before_request for hook in self.hooks]
        methods = [each for each in methods if getattr(each, "__func__", None) is not Hook.before_request]
        if not methods:
            return self.run.messages
        messages = copy.deepcopy(self.run.messages)
        try:
            with scope.as_current():
                for method in methods:  # not under the lock, since a hook that makes a request takes long
                    returned = (await self.waiter.call(functools.partial(method, messages), scope.token)).value()
                    messages = messages if returned is None else well_formed(returned)[0]
            if not messages:
                raise ToolError("before_request left no message to send")
        except Exception as error:  # it may have been there to redact, so nothing is sent
            self._failed("before_request", None, error)
            self.token.cancel("hook", "before_request failed, so nothing was sent")
        finally:
            scope.token.end()
        self.token.check()
        if messages == self.run.messages:
            return self.run.messages
        self.note(
            "hook", text=f"changed the request, from {len(self.run.messages)} to {count(len(messages), 'message')}"
        )
        return messages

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
            why = f" {error}" if isinstance(error, ToolError) else ""
            raise ToolError(f"a check before {call.name} failed, so it did not run.{why}") from error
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
        return (await self.waiter.wait(self.waiter.in_turn(returned), self.token)).value()

    def _failed(self, method: str, call: ToolCall | None, error: Exception) -> None:
        if isinstance(error, StopRun):
            self.token.cancel("hook", str(error))
        elif not isinstance(error, Cancelled):
            self.note("error", call, status="hook", text=safe_message(error, method))
