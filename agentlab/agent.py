"""Lesson 09's Agent: the options, and the ways to start the loop, go on with it and stop it."""

import asyncio
import contextlib
import math
import warnings
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, Generic, Literal
from weakref import WeakKeyDictionary

import openai

from agentlab.cancel import Cancelled, CancelToken, Switch, current_token, setting
from agentlab.drivers.driver import RunDriver
from agentlab.drivers.requests import Endpoint
from agentlab.drivers.waiting import GRACE, Awaiting, Blocking, Waiter, drive
from agentlab.events import Event, StopReason
from agentlab.guards.limits import Limits
from agentlab.guards.nesting import current_scope, live_scope
from agentlab.hooks import Hook, as_hook
from agentlab.loop import loop
from agentlab.output import Output
from agentlab.permissions import Approver, InputApprover
from agentlab.resuming import Answers, reopen
from agentlab.run import AgentError, Answer, Run
from agentlab.settings import Settings
from agentlab.state import State
from agentlab.streaming import EventStream
from agentlab.text import Json, count
from agentlab.tools import Tool, by_name
from agentlab.tools.checker import BrokenSchema
from agentlab.wire import errors
from agentlab.wire.history import opening

History = Iterable[Any] | None
INTERRUPTIONS: dict[type, StopReason] = {KeyboardInterrupt: "interrupted", asyncio.CancelledError: "cancelled"}
_last_runs: ContextVar[Mapping["Agent", Run]] = ContextVar("last_runs")  # so each thread and each task has its own


class Agent(Generic[Answer]):
    """A model and the tools that it may use. docs/reference.md describes every argument."""

    def __init__(
        self,
        tools: Iterable[Tool],
        client: openai.OpenAI | openai.AsyncOpenAI,
        model: str,
        *,
        system: str | None = None,
        output: type[Answer] | None = None,
        approve: Approver | None = None,
        hooks: Iterable[Hook | Callable[[Event], object]] = (),
        api: Literal["chat", "responses"] | None = None,
        stream: bool = False,
        parallel: bool = False,
        max_steps: int = 25,
        max_seconds: float | None = None,
        max_total_tokens: int | None = None,
        max_context_tokens: int | None = None,
        max_repeats: int | None = 4,
        max_depth: int = 5,
        max_result_characters: int | None = 20_000,
        slow_after: float | None = 5,
        recover: bool = True,
        repair: bool = True,
        temperature: float | None = None,
        seed: int | None = None,
        reasoning_effort: str | None = None,
        extra_body: Json | None = None,
    ) -> None:
        offered = by_name(tools, may_be_empty=output is not None)
        if approve is not None and not callable(approve):
            raise TypeError("approve must be a function that takes a request and returns True or False")
        if InputApprover in getattr(approve, "__mro__", ()):
            raise TypeError("approve needs an approver, not its class: add brackets, as in WidgetApprover()")
        if not isinstance(hooks, Iterable):
            raise TypeError("hooks must be a list: write hooks=[your_hook]")
        if taken := {"model", "messages", "input", "tools", "stream"} & set(extra_body or ()):
            raise ValueError(f"extra_body cannot set {min(taken)!r}: the agent does")
        budgets = max_steps, max_seconds, max_total_tokens, max_context_tokens
        limits = Limits(*budgets, max_repeats, max_depth, max_result_characters, slow_after)
        typed = None if output is None else Output(output)
        self._settings = Settings(offered, limits, approve, typed, recover, repair, parallel)
        options: Json = {
            "model": model,
            "tools": [tool.schema for tool in offered.values()] or None,
            "stream": stream or None,
        }
        options |= {"temperature": temperature, "seed": seed, "reasoning_effort": reasoning_effort}
        options = {name: value for name, value in options.items() if value is not None}
        self._endpoint = Endpoint(client, api or "chat", options, extra_body)
        self._model, self._system, self._hooks = model, system, [as_hook(hook) for hook in hooks]
        self._running: set[CancelToken] = set()

    @property
    def tools(self) -> list[Tool]:
        return list(self._settings.tools.values())

    @property
    def last_run(self) -> Run[Answer] | None:
        """The run that this thread or task began last. One agent may serve many users, so it is never another's."""
        return _last_runs.get({}).get(self)

    def run(
        self, question: str, history: History = None, *, deps: Any = None, cancel: Switch | None = None
    ) -> Run[Answer]:
        """Answer a question. Pass an earlier run's `messages` as `history` to go on from there."""
        waiter = self._blocking()
        return drive(self._go(self._begin(question, history, deps), deps, cancel, waiter=waiter))

    def arun(
        self, question: str, history: History = None, *, deps: Any = None, cancel: Switch | None = None
    ) -> Coroutine[Any, Any, Run[Answer]]:
        """The same, to await. The run is made at once, so it is the `last_run` of whoever puts this in a task."""
        return self._go(self._begin(question, history, deps), deps, cancel)

    def astream(
        self, question: str, history: History = None, *, deps: Any = None, cancel: Switch | None = None
    ) -> EventStream[Answer]:
        """The same, as events to read with `async with` and `async for`."""
        run = self._begin(question, history, deps)
        return EventStream(run, lambda listener: self._go(run, deps, cancel, listener))

    def resume(
        self, run: Run[Answer], answers: Answers, *, deps: Any = None, cancel: Switch | None = None
    ) -> Run[Answer]:
        """Go on after a pause or an AgentError. `answers` holds an answer by the id of each pending request."""
        waiter = self._blocking()
        return drive(self._go(self._reopen(run, answers, deps), deps, cancel, waiter=waiter))

    def aresume(
        self, run: Run[Answer], answers: Answers, *, deps: Any = None, cancel: Switch | None = None
    ) -> Coroutine[Any, Any, Run[Answer]]:
        return self._go(self._reopen(run, answers, deps), deps, cancel)

    def astream_resume(
        self, run: Run[Answer], answers: Answers, *, deps: Any = None, cancel: Switch | None = None
    ) -> EventStream[Answer]:
        return EventStream(run, lambda listener: self._go(self._reopen(run, answers, deps), deps, cancel, listener))

    def cancel(self) -> None:
        """Stop every run of this agent that is under way. Any thread may call this."""
        for token in list(self._running):
            token.cancel()

    def _blocking(self) -> Waiter:
        if self._endpoint.is_async:
            raise TypeError("this agent's client is asynchronous: use `await agent.arun(...)`, or an openai.OpenAI")
        return Blocking()

    def _begin(self, question: str, history: History, deps: Any) -> Run[Answer]:
        if not isinstance(question, str):
            raise TypeError(f"the question must be a string, not a {type(question).__name__}")
        self._require_deps(deps)
        messages, strays = opening(question, history or (), self._system)
        if strays:
            warnings.warn(f"Left out {count(strays, 'tool result')} whose call is not in the history.", stacklevel=3)
        state = State(question=len(messages) - 1, has_deps=deps is not None)
        return self._remember(Run(self._model, messages, state=state))

    def _reopen(self, run: Run[Answer], answers: Answers, deps: Any) -> Run[Answer]:
        self._require_deps(deps, run.state.has_deps)
        reopen(run, answers, self._settings.tools)
        return self._remember(run)

    def _require_deps(self, deps: Any, had_deps: bool = False) -> None:
        for tool in self.tools if deps is None else ():
            if tool.needs_deps or (had_deps and tool.contexts):
                raise ValueError(f"{tool.name} takes a RunContext, so pass deps=. A run never saves them.")

    def _remember(self, run: Run[Answer]) -> Run[Answer]:
        _last_runs.set(WeakKeyDictionary({**_last_runs.get({}), self: run}))
        return run

    async def _go(
        self,
        run: Run[Answer],
        deps: Any,
        cancel: Switch | None,
        listener: Callable[[Event], object] | None = None,
        waiter: Waiter | None = None,
    ) -> Run[Answer]:
        waiter, outer = waiter or Awaiting(), live_scope()  # a run inside a tool stops with that tool
        hooks = [*self._hooks, as_hook(listener)] if listener else self._hooks
        seconds_left = (self._settings.limits.max_seconds or math.inf) - run.seconds
        token = CancelToken(outer.token if outer else None, seconds_left, cancel)
        driver = RunDriver(run, self._settings, self._endpoint, hooks, token, waiter, deps)
        with setting(current_token, token), setting(current_scope, outer):
            self._running.add(token)
            try:
                question = "" if run.events else run.messages[-1]["content"]
                driver.note("resume" if run.events else "question", text=question)
                return driver.end(await loop(run, self._settings, driver))
            except Cancelled:
                return driver.end(token.reason or "cancelled", token.text)
            except openai.OpenAIError as error:
                explanation = errors.explain(error, self._endpoint.client)
                errors.hide_key(error, self._endpoint.client)
                raise AgentError(explanation, driver.end("error", explanation)) from error
            except BrokenSchema as error:
                raise AgentError(str(error), driver.end("error", str(error))) from None
            except BaseException as error:
                token.cancel(INTERRUPTIONS.get(type(error), "error"))
                driver.end(INTERRUPTIONS.get(type(error), "error"))
                raise
            finally:  # async hooks hear the last events before we return, though a cancel cuts the wait short
                self._running.remove(token)
                with contextlib.suppress(Cancelled):
                    await driver.check()
                if not waiter.last_turn.done():
                    await waiter.sleep(waiter.last_turn, GRACE)
