"""All that the loop asks of the world: a model's reply, a person's decision and a tool's work."""

import asyncio
import contextlib
import copy
import functools
import inspect
import math
import threading
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator

import openai

from agentlab.context import Request
from agentlab.drivers.functions import call_from_a_tool, run_function
from agentlab.drivers.requests import Endpoint, Exchange
from agentlab.drivers.waiting import Blocking, Driver, Job, drive, in_thread
from agentlab.events import ToolCall, Usage
from agentlab.guards.cancel import TICK, Stop, TimedOut, current_stop
from agentlab.guards.nesting import Scope, current_scope
from agentlab.guards.threads import setting
from agentlab.hooks import Hook, Hooks
from agentlab.loop import Setup
from agentlab.permissions import UNANSWERED, ApprovalRequest, Decision, Denied, decide
from agentlab.recovery import correction
from agentlab.repair import Checked
from agentlab.run import Run
from agentlab.text import Json, as_json, count, sendable
from agentlab.tools.results import SMALLER_PART, as_text, capped, to_the_end
from agentlab.wire.errors import BadReply, is_a_broken_call, without_key
from agentlab.wire.messages import Reply, with_calls

PAUSES = (0.25, 1.0)  # seconds before each retry
MOST_AT_ONCE = 16
_prompt_locks: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_one_new_lock = threading.Lock()


class IO:
    """For one run, until it stops or pauses."""

    def __init__(
        self, agent: Setup, endpoint: Endpoint, hooks: Iterable[Hook], run: Run, stop: Stop, driver: Driver
    ) -> None:
        self.agent, self.endpoint, self.run, self.stop, self.driver = agent, endpoint, run, stop, driver
        self.hooks = Hooks(hooks, run, stop, driver)
        self.note, self.can_enforce = self.hooks.note, True
        around = current_stop.get()
        self.outer = None if around and around.ended else current_scope.get()  # of the tool that this run is inside
        self.one_async_prompt = asyncio.Lock()
        with _one_new_lock:  # one for each approver, whichever agents and runs share it
            approver = getattr(agent.approve, "__self__", agent.approve)
            self.one_prompt = _prompt_locks.setdefault(id(approver), threading.RLock())

    async def check(self) -> None:
        """Let async hooks catch up, and raise Stopped if anybody has asked for that."""
        await self.driver.wait(self.driver.last_turn, self.stop)
        self.stop.check()

    def spend(self, usage: Usage, tokens: int) -> bool:
        """Count tokens against this run and those that it is inside of. True once any of them is at its limit."""
        with self.hooks.lock:
            self.run.usage += usage
            self.run.state.tokens += tokens
        outer_is_spent = bool(self.outer and self.outer.spend(usage, tokens))
        return outer_is_spent or self.run.state.tokens >= (self.agent.limits.max_total_tokens or math.inf)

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
        try:
            reply: Reply = job.result()
        except openai.OpenAIError as error:
            self.stop.check()  # which may be why the SDK gave up
            if not is_a_broken_call(error):
                raise
            told = correction("the server could not read it", self.agent.tools)
            reply = Reply({"role": "assistant", "content": ""}, [], "", Usage(), "", correction=told)
        tokens = reply.usage.total_tokens
        if not tokens and (self.agent.limits.max_total_tokens or self.outer):  # a server that does not count
            tokens = len(sendable(as_json([*messages, with_calls(reply.message, reply.calls)])).encode("utf-8")) // 4
        self.spend(reply.usage, tokens)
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
        while not self.one_prompt.acquire(timeout=TICK):
            if stop.requested:
                return UNANSWERED
        try:
            answer = UNANSWERED if stop.requested else self.agent.approve(copy.deepcopy(request))  # what is shown runs
        finally:
            self.one_prompt.release()
        return when_free(answer) if inspect.isawaitable(answer) else answer

    async def run_tool(self, checked: Checked, stop: Stop) -> Job:
        """The finished call, which holds its result as text, or what the tool raised."""
        call, tool = checked.call, checked.tool

        def ask(request: ApprovalRequest) -> None:
            decision = drive(self.ask_person(call, request, inner=True))
            if not decision.allowed:
                raise Denied(decision.why(request.name))

        def tell(kind: str, text: str, fraction: float | None) -> None:
            if not stop.requested:
                self.note(kind, call, text=text, fraction=fraction, status="refused" if kind == "guard" else "")

        path = self.outer.path if self.outer else ()  # a run inside a tool goes on from that tool's depth
        scope = Scope(ask, tell, self.spend, call_from_a_tool, self.agent.limits.max_depth, path)
        work = to_the_end(functools.partial(tool.function, **checked.values), as_text)
        try:
            with self._slow_alert(call, stop):
                return await run_function(self.driver, tool, work, scope.enter(tool.link(checked.values)), stop)
        except Exception as error:
            (failed := Job()).set_exception(error)
            return failed

    @contextlib.contextmanager
    def _slow_alert(self, call: ToolCall, stop: Stop) -> Iterator[None]:
        """The tool may be holding this thread, so the alert comes from another."""
        seconds, finished = self.agent.limits.slow_after or 0, threading.Event()

        def watch() -> None:
            for pause in stop.working_time(seconds, tick=0.1):
                if finished.wait(pause):
                    return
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
        """Run these side by side, and empty the list."""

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
        calls.clear()

    def add_result(self, call: ToolCall, status: str, text: str, when_cut: str | None = SMALLER_PART) -> None:
        with self.hooks.lock:
            step = self.run.state.step
            if step and not self.hooks.closed and call.id not in step.results:
                step.pending.pop(call.id, None)
                step.results[call.id] = sendable(
                    text if when_cut is None else capped(text, self.agent.limits.max_result_characters, when_cut)
                )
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
                    self.add_result(call, "cancelled", cancelled, when_cut=None)
                self.run.end_step()
            self.run.stop_reason = reason
            if reason == "error":
                self.note("error", status="fatal", text=text)
            self.note("stop", status=reason, text=text)
        return self.run
