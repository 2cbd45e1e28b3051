"""All that the loop asks of the world: a model's reply, a person's decision and a tool's work."""

import asyncio
import contextlib
import copy
import functools
import inspect
import math
import threading
from collections.abc import Awaitable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from agentlab.cancel import TICK, CancelToken, current_token, setting
from agentlab.context import Request
from agentlab.drivers.functions import call_from_a_tool, describe, run_function
from agentlab.drivers.hooks import HookRunner
from agentlab.drivers.model import Model
from agentlab.drivers.requests import Endpoint
from agentlab.drivers.waiting import Blocking, Waiter, drive, in_thread
from agentlab.events import StopReason, ToolCall, Usage
from agentlab.execute import Work
from agentlab.guards.nesting import Scope, current_scope, live_scope
from agentlab.hooks import Hook
from agentlab.permissions import PAUSE, UNANSWERED, ApprovalRequest, Decision, decide
from agentlab.repair import Checked
from agentlab.run import Run
from agentlab.settings import Settings
from agentlab.state import CallState
from agentlab.text import Json, as_json, sendable
from agentlab.tools import Tool
from agentlab.tools.results import SMALLER_PART, as_text, capped, to_the_end
from agentlab.tools.run_context import RunContext
from agentlab.wire.messages import Reply, with_calls

MAX_AT_ONCE = 16


class RunDriver(HookRunner):
    """The loop's driver for one run, until it stops or pauses."""

    def __init__(
        self,
        run: Run,
        settings: Settings,
        endpoint: Endpoint,
        hooks: Iterable[Hook],
        token: CancelToken,
        waiter: Waiter,
        deps: Any,
    ) -> None:
        super().__init__(hooks, run, token, waiter)
        self.settings, self.deps, self.model = settings, deps, Model(endpoint, settings, self)
        self.outer = live_scope()  # of the tool that this run is inside
        self.one_prompt, self.one_async_prompt = threading.Lock(), asyncio.Lock()

    def scope_for(self, state: CallState | None) -> Scope:
        """For a call, or with None for a hook. A run inside a tool goes on from that tool's depth."""
        path = self.outer.path if self.outer else ()
        return Scope(CallHost(self, state), CancelToken(self.token), self.settings.limits.max_depth, path)

    def values_for(self, state: CallState, checked: Checked) -> Json:
        return checked.values | dict.fromkeys(checked.tool.contexts, RunContext(self.deps, state.key))

    async def messages_to_send(self) -> list[Json]:
        return await self.before_request(self.scope_for(None))

    async def ask_model(self, request: Request) -> Reply:
        reply = await self.model.ask(request)
        tokens = reply.usage.total_tokens
        if not tokens and (self.settings.limits.max_total_tokens or self.outer):  # a server that does not count
            whole = as_json([*request.messages, with_calls(reply.message, reply.calls)])
            tokens = len(sendable(whole).encode("utf-8")) // 4
        self.spend(reply.usage, tokens)
        return reply

    def spend(self, usage: Usage, tokens: int) -> None:
        """Count tokens against this run, and against those that it is inside of."""
        with self.lock:
            self.run.usage += usage
            self.run.state.tokens += tokens
        if self.outer:
            self.outer.host.spend(usage, tokens)

    def is_out_of_tokens(self) -> bool:
        is_spent = self.run.state.tokens >= (self.settings.limits.max_total_tokens or math.inf)
        return is_spent or bool(self.outer and self.outer.host.is_out_of_tokens())

    async def describe(self, state: CallState, checked: Checked) -> ApprovalRequest:
        shown = checked.tool.shown(checked.arguments, checked.values)
        return await describe(self.waiter, self.token, checked.tool, shown, self.values_for(state, checked))

    async def ask_person(self, state: CallState | None, request: ApprovalRequest, inner: bool = False) -> Decision:
        """`inner`: a tool is asking, on its own thread, about a call that it makes."""
        token, decision = current_token.get() or self.token, UNANSWERED
        if token.is_cancelled or self.closed:  # nobody is asked on behalf of a thread that we have stopped waiting for
            return decision
        waiter = Blocking(self.waiter.loop) if inner else self.waiter
        call, was_paused = state.call if state else None, bool(state and state.request and not inner)
        self.note("prompt", call, tool=request.name)
        try:
            with token.prompting(), setting(current_scope, None):  # the approver is no part of any tool's call
                asked = await waiter.call(functools.partial(self._approve, request, token, was_paused), token)
            if not token.is_cancelled:
                decision = decide(request.name, asked.value, may_pause=not (inner or self.outer))
        finally:
            self.note("approval", call, tool=request.name, status=decision.status, text=decision.note)
        return decision

    def _approve(self, request: ApprovalRequest, token: CancelToken, was_paused: bool) -> object:
        """Tools on several threads may want approval at once, and a person can answer one prompt at a time."""

        async def when_free(answer: Awaitable[object]) -> object:
            async with self.one_async_prompt:
                return await answer

        if self.settings.approve is None:
            lack = f"{request.name} needs the user's approval, and this agent has no `approve` function to ask with"
            return PAUSE if was_paused else Decision(False, lack, fault=True)
        while not self.one_prompt.acquire(timeout=TICK):
            if token.is_cancelled:
                return UNANSWERED
        try:
            own_copy = replace(copy.deepcopy(request), deps=self.deps)  # changing it must not change what runs
            answer = UNANSWERED if token.is_cancelled else self.settings.approve(own_copy)
        finally:
            self.one_prompt.release()
        return when_free(answer) if inspect.isawaitable(answer) else answer

    async def run_tool(self, state: CallState, checked: Checked) -> tuple[str, str]:
        """The call's status and its result as text, unless the tool raises."""
        tool = checked.tool
        scope = self.scope_for(state).enter(tool.link(checked.values))
        work = to_the_end(functools.partial(tool.function, **self.values_for(state, checked)), as_text)
        with self._slow_alert(state.call, scope.token):
            text = await run_function(self.waiter, tool, work, scope)
        stopped_early = scope.token.noticed and scope.token.is_cancelled
        return ("cancelled", f"Cancelled: it stopped early, with: {text}") if stopped_early else ("done", text)

    @contextlib.contextmanager
    def _slow_alert(self, call: ToolCall, token: CancelToken) -> Iterator[None]:
        """The tool may be holding this thread, so the alert comes from another."""
        seconds, finished = self.settings.limits.slow_after or 0, threading.Event()

        def watch() -> None:
            for delay in token.working_time(seconds, tick=0.1):
                if finished.wait(delay):
                    return
            with self.lock:
                if not finished.is_set():
                    self.note("slow", call, text=f"still running after {seconds:g} s")

        if seconds and self.hooks:
            in_thread(watch)
        try:
            yield
        finally:
            finished.set()

    async def run_together(self, waiting: list[Work]) -> None:
        """Run these side by side, and empty the list."""

        async def worker() -> None:
            for work in remaining:
                await work()

        remaining = iter(waiting)
        async with contextlib.AsyncExitStack() as however_it_ends:
            jobs = [self.waiter.fork(worker()) for _ in waiting[:MAX_AT_ONCE]]
            for job in jobs:
                however_it_ends.push_async_callback(self.waiter.abandon, job)
            for job in jobs:
                (await self.waiter.wait(job, self.token)).result()
        waiting.clear()

    def add_result(self, state: CallState, status: str, text: str, tool: Tool | None = None) -> None:
        text = capped(text, self.settings.limits.max_result_characters, tool.when_cut if tool else SMALLER_PART)
        self._keep_result(state, status, sendable(text))

    def _keep_result(self, state: CallState, status: str, text: str) -> None:
        with self.lock:
            if state.result is None and not self.closed:
                state.pending, state.result = False, text
                self.note("result", state.call, status=status, text=text)

    def end(self, reason: StopReason, text: str = "") -> Run:
        """However the run stops, each call has one result by then, unless it is paused."""
        with self.lock:
            if (step := self.run.state.step) and reason != "paused":
                for state in step.unanswered():
                    fate = " It had started, so its work may be done or still going on." if state.started else ""
                    why = f"Cancelled: the run stopped before this call had a result.{fate}"
                    self._keep_result(state, "cancelled", why)
                self.run.end_step()
            self.run.stop_reason = reason
            if reason == "error":
                self.note("error", status="fatal", text=text)
            self.note("stop", status=reason, text=text)
        return self.run


@dataclass(frozen=True)
class CallHost:
    """The run, as one of its tools or hooks sees it."""

    driver: RunDriver
    state: CallState | None
    call = staticmethod(call_from_a_tool)

    def ask(self, request: ApprovalRequest) -> Decision:
        return drive(self.driver.ask_person(self.state, request, inner=True))

    def report(self, kind: str, text: str, fraction: float | None) -> None:
        if self.state and self.state.result is None and not self.driver.token.is_cancelled:
            status = "refused" if kind == "guard" else ""
            self.driver.note(kind, self.state.call, text=text, fraction=fraction, status=status)

    def spend(self, usage: Usage, tokens: int) -> None:
        self.driver.spend(usage, tokens)

    def is_out_of_tokens(self) -> bool:
        return self.driver.is_out_of_tokens()
