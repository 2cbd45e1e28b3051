"""All that the loop asks of the world: a model's reply, a person's decision and a tool's work."""

import asyncio
import contextlib
import copy
import functools
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator

import openai

from agentlab.context import Request
from agentlab.drivers.functions import call_from_a_tool, run_function, setting
from agentlab.drivers.requests import Endpoint, Exchange
from agentlab.drivers.waiting import Blocking, Driver, Job, drive, in_thread
from agentlab.events import ToolCall
from agentlab.guards.cancel import Stop, TimedOut, current_stop
from agentlab.guards.nesting import Scope, current_scope
from agentlab.hooks import Hook, Hooks
from agentlab.loop import Setup
from agentlab.permissions import UNANSWERED, ApprovalRequest, Decision, Denied, decide
from agentlab.repair import Checked
from agentlab.run import Run
from agentlab.text import Json, count, sendable
from agentlab.tools.results import capped
from agentlab.wire.errors import BadReply, without_key
from agentlab.wire.messages import Reply

PAUSES = (0.25, 1.0)  # seconds before each retry
MOST_AT_ONCE = 16


class IO:
    """For one run, until it stops or pauses."""

    def __init__(
        self, agent: Setup, endpoint: Endpoint, hooks: Iterable[Hook], run: Run, stop: Stop, driver: Driver
    ) -> None:
        self.agent, self.endpoint, self.run, self.stop, self.driver = agent, endpoint, run, stop, driver
        self.hooks = Hooks(hooks, run, stop, driver)
        self.note, self.can_enforce = self.hooks.note, True
        self.one_prompt, self.one_async_prompt = threading.RLock(), asyncio.Lock()

    async def check(self) -> None:
        """Let async hooks catch up, and raise Stopped if anybody has asked for that."""
        await self.driver.wait(self.driver.last_turn, self.stop)
        self.stop.check()

    async def ask_model(self, request: Request) -> Reply:
        tools = f"{count(len(self.agent.tools), 'tool')} ({', '.join(self.agent.tools)})"
        self.note("request", text=f"{count(len(request.messages), 'message')} and {tools}")
        if request.trimmed:
            self.note("context", text=f"{request.trimmed} to fit max_context_tokens")
        output = self.agent.output
        messages = output.instructed(request.messages) if output else request.messages
        if output and self.can_enforce and (self.run.state.misfits or not self.agent.tools):
            try:
                return await self._exchange_with_retries(messages, output.enforced)
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                self.can_enforce = False
                self.note("error", status="retry", text="the server refused to enforce the answer's schema")
        return await self._exchange_with_retries(messages, {})

    async def _exchange_with_retries(self, messages: list[Json], options: Json) -> Reply:
        """The client retries a 429, a 5xx and a failed connection. It cannot see faults that come with status 200."""
        for pause in PAUSES:
            try:
                return await self._exchange(messages, options)
            except BadReply as error:  # no tool runs before a reply is whole, so no retry runs one twice
                if not error.retry:
                    raise
                self.note("error", status="retry", text=without_key(str(error), self.endpoint.client))
            with contextlib.suppress(TimedOut):
                await self.driver.wait(Job(), Stop(self.stop), pause)
        return await self._exchange(messages, options)

    async def _exchange(self, messages: list[Json], options: Json) -> Reply:
        def on_delta(part: str, text: str) -> None:
            self.stop.check()  # raising closes the connection, so the server stops too
            if text:
                self.note("delta", status=part, text=text)

        await self.check()
        exchange = Exchange(self.endpoint, messages, on_delta, options)
        job = await self.driver.call(exchange.asend if self.endpoint.is_async else exchange.send, self.stop, apart=True)
        reply: Reply = job.result()
        return reply

    async def describe(self, checked: Checked) -> ApprovalRequest:
        describe = functools.partial(checked.tool.request, checked.arguments, checked.values)  # it may read a file
        request: ApprovalRequest = (await self.driver.call(describe, self.stop)).result()
        return request

    async def ask_person(self, call: ToolCall, request: ApprovalRequest, inner: bool = False) -> Decision:
        stop, decision = current_stop.get() or self.stop, UNANSWERED
        if stop.requested:  # nobody is asked on behalf of a thread that we have stopped waiting for
            return decision
        driver = Blocking(self.driver.loop) if inner else self.driver
        self.note("prompt", call, tool=request.name)
        try:
            with stop.prompting(), setting(current_scope, None):  # an approver may use tools without being asked
                asked = await driver.call(functools.partial(self._approve, request, stop), stop)
            decision = UNANSWERED if stop.requested else decide(request.name, asked.result, may_pause=not inner)
        finally:
            self.note("approval", call, tool=request.name, status=decision.status, text=decision.note)
        return decision

    def _approve(self, request: ApprovalRequest, stop: Stop) -> object:
        """Tools on several threads may want approval at once, and a person can answer one prompt at a time."""

        async def when_free(answer: Awaitable[object]) -> object:
            async with self.one_async_prompt:
                return await answer

        if self.agent.approve is None:
            lack = f"{request.name} needs the user's approval, and this agent has no `approve` function to ask with"
            return Decision(False, lack, fault=True)
        with self.one_prompt:
            answer = UNANSWERED if stop.requested else self.agent.approve(copy.deepcopy(request))  # what is shown runs
        return when_free(answer) if inspect.isawaitable(answer) else answer

    async def run_tool(self, checked: Checked, stop: Stop) -> Job:
        """The finished call. What the tool has raised stays inside that, apart from what is raised at us."""
        call, tool = checked.call, checked.tool

        def ask(request: ApprovalRequest) -> None:
            decision = drive(self.ask_person(call, request, inner=True))
            if not decision.allowed:
                raise Denied(decision.why(request.name))

        def tell(kind: str, text: str, fraction: float | None) -> None:
            if not stop.requested:
                self.note(kind, call, text=text, fraction=fraction, status="refused" if kind == "guard" else "")

        outer = current_scope.get()  # a run inside a tool goes on from that tool's depth
        scope = Scope(ask, tell, call_from_a_tool, self.agent.limits.max_depth, outer.path if outer else ())
        work = functools.partial(tool.function, **checked.values)
        try:
            with self._slow_alert(call):
                return await run_function(self.driver, tool, work, scope.enter(tool.link(checked.values)), stop)
        except Exception as error:
            (failed := Job()).set_exception(error)
            return failed

    @contextlib.contextmanager
    def _slow_alert(self, call: ToolCall) -> Iterator[None]:
        """The tool may be holding this thread, so the alert comes from another."""
        seconds, finished = self.agent.limits.slow_after or 0, threading.Event()

        def watch() -> None:
            finished.wait(min(seconds, threading.TIMEOUT_MAX))
            with self.hooks.lock:
                if not finished.is_set():
                    self.note("slow", call, text=f"still running after {seconds:g} s")

        if seconds and self.hooks.hooks:
            in_thread(watch)
        try:
            yield
        finally:
            finished.set()

    async def at_once(self, run_call: Callable[[Checked], Awaitable[None]], calls: list[Checked]) -> None:
        async def work() -> None:
            for checked in remaining:
                await run_call(checked)

        remaining = iter(calls)
        async with contextlib.AsyncExitStack() as however_it_ends:
            jobs = [self.driver.fork(work()) for _ in calls[:MOST_AT_ONCE]]
            for job in jobs:
                however_it_ends.push_async_callback(self.driver.abandon, job)
            for job in jobs:
                (await self.driver.wait(job, self.stop)).result()

    def add_result(self, call: ToolCall, status: str, text: str, cap: bool = True) -> None:
        with self.hooks.lock:
            step = self.run.state.step
            if step and not self.hooks.closed and call.id not in step.results:
                step.pending.pop(call.id, None)
                step.results[call.id] = sendable(capped(text, self.agent.limits.max_result_characters if cap else None))
                self.note("result", call, status=status, text=step.results[call.id])

    def end(self, reason: str, text: str = "") -> Run:
        """However the run stops, each call has one result by then, unless it is paused."""
        with self.hooks.lock:
            if (step := self.run.state.step) and reason != "paused":
                for call in step.unanswered():
                    fate = (
                        " It had started, so its work may be done or still going on." if call.id in step.started else ""
                    )
                    cancelled = f"Cancelled: the run stopped before this call had a result.{fate}"
                    self.add_result(call, "cancelled", cancelled, cap=False)
                self.run.end_step()
            self.run.stop_reason = reason
            if reason == "error":
                self.note("error", status="fatal", text=text)
            self.note("stop", status=reason, text=text)
        return self.run
