"""Lesson 09's Agent: the options, and the ways to start the loop, go on with it and stop it."""

import asyncio
import contextlib
import math
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import openai

from agentlab.drivers.io import IO
from agentlab.drivers.requests import Endpoint
from agentlab.drivers.waiting import GRACE, Awaiting, Blocking, Driver, drive
from agentlab.events import Event
from agentlab.guards.cancel import Stop, Stopped, Switch, current_stop
from agentlab.guards.limits import Limits
from agentlab.guards.threads import setting, traced
from agentlab.hooks import Hook, as_hook
from agentlab.loop import Setup, loop
from agentlab.output import Output
from agentlab.permissions import Approver, Decision, InputApprover
from agentlab.run import AgentError, Run, State
from agentlab.text import Json, count
from agentlab.tools import Tool, by_name
from agentlab.tools.checker import BrokenSchema
from agentlab.wire import errors
from agentlab.wire.history import opening

_one_resume = threading.Lock()


class Agent:
    """A model and the tools that it may use. docs/reference.md describes every argument."""

    def __init__(
        self,
        tools: Iterable[Tool],
        client: openai.OpenAI | openai.AsyncOpenAI,
        model: str,
        *,
        system: str | None = None,
        output: Any = None,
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
        self._setup = Setup(offered, limits, approve, typed, recover, repair, parallel)
        options: Json = {
            "model": model,
            "tools": [tool.schema for tool in offered.values()] or None,
            "stream": stream or None,
        }
        options |= {"temperature": temperature, "seed": seed, "reasoning_effort": reasoning_effort}
        options = {name: value for name, value in options.items() if value is not None}
        # The course marks its clients, so that one setting can switch every lesson.
        self._endpoint = Endpoint(client, api or getattr(client, "agentlab_api", "chat"), options, extra_body)
        self._model, self._system, self._hooks = model, system, [as_hook(hook) for hook in hooks]
        self._running: set[Stop] = set()
        self.last_run: Run | None = None

    @property
    def tools(self) -> list[Tool]:
        return list(self._setup.tools.values())

    def run(self, question: str, history: Iterable[Any] | None = None, *, cancel: Switch | None = None) -> Run:
        """Answer a question. Pass an earlier run's `messages` as `history` to go on from there."""
        driver = self._blocking()
        return drive(self._go(self._begin(question, history), driver, cancel, question))

    async def arun(self, question: str, history: Iterable[Any] | None = None, *, cancel: Switch | None = None) -> Run:
        """The same, without blocking the event loop."""
        return await self._go(self._begin(question, history), Awaiting(), cancel, question)

    def resume(self, run: Run, answers: Mapping[str, bool], *, cancel: Switch | None = None) -> Run:
        """Go on with a paused run. `answers` holds True or False by the id of each pending request."""
        driver = self._blocking()
        return drive(self._go(self._reopen(run, answers), driver, cancel))

    async def aresume(self, run: Run, answers: Mapping[str, bool], *, cancel: Switch | None = None) -> Run:
        return await self._go(self._reopen(run, answers), Awaiting(), cancel)

    def cancel(self) -> None:
        """Stop every run of this agent that is under way. Any thread may call this."""
        for stop in list(self._running):
            stop.request("cancelled")

    def _blocking(self) -> Driver:
        if self._endpoint.is_async:
            raise TypeError("this agent's client is asynchronous: use `await agent.arun(...)`, or an openai.OpenAI")
        return Blocking()

    def _begin(self, question: str, history: Iterable[Any] | None) -> Run:
        if not isinstance(question, str):
            raise TypeError(f"the question must be a string, not a {type(question).__name__}")
        messages, strays = opening(question, history or (), self._system)
        if strays:
            warnings.warn(f"Left out {count(strays, 'tool result')} whose call is not in the history.", stacklevel=3)
        return Run(self._model, messages, state=State(question=len(messages) - 1))

    def _reopen(self, run: Run, answers: Mapping[str, bool]) -> Run:
        with _one_resume:
            step = run.state.step
            if run.stop_reason != "paused" or step is None:
                raise ValueError(
                    f"Only a paused run can be resumed, and this one's stop_reason is {run.stop_reason!r}."
                )
            asked = {request.id: call_id for call_id, request in step.pending.items()}
            for request_id, answer in answers.items():
                if request_id not in asked:
                    raise ValueError(f"No pending request has the id {request_id!r}. Their ids are {list(asked)}.")
                if not isinstance(answer, bool):  # the string "no" is truthy
                    raise TypeError(f"An answer must be True or False, not {answer!r}.")
            if lacking := {call.name for call in step.unanswered()} - self._setup.tools.keys():
                raise ValueError(f"The run has a call of {min(lacking)}, and this agent has no such tool.")
            step.decisions |= {asked[request_id]: Decision(answer) for request_id, answer in answers.items()}
            run.stop_reason = "running"
        return run

    async def _go(self, run: Run, driver: Driver, cancel: Switch | None, question: str | None = None) -> Run:
        seconds_left = (self._setup.limits.max_seconds or math.inf) - run.seconds
        stop = Stop.within(current_stop.get(), seconds_left, cancel)  # a run inside a tool stops with that tool
        io, self.last_run = IO(self._setup, self._endpoint, self._hooks, run, stop, driver), run
        with setting(current_stop, stop), setting(traced, True), contextlib.ExitStack() as afterwards:
            self._running.add(stop)
            afterwards.callback(self._running.remove, stop)
            afterwards.callback(stop.request, "ended")  # for whatever is still running
            try:
                io.note("resume" if question is None else "question", text=question or "")
                return io.end(await loop(self._setup, run, io))
            except Stopped:
                return io.end(stop.reason or "cancelled", stop.text)
            except openai.OpenAIError as error:
                explanation = errors.explain(error, self._endpoint.client)
                errors.hide_key(error, self._endpoint.client)
                raise AgentError(explanation, io.end("error", explanation)) from error
            except BrokenSchema as error:
                raise AgentError(str(error), io.end("error", str(error))) from None
            except BaseException as error:
                reason = {KeyboardInterrupt: "interrupted", asyncio.CancelledError: "cancelled"}.get(
                    type(error), "error"
                )
                stop.request(reason)
                io.end(reason)
                raise
            finally:  # async hooks hear the last events before we return, though a stop cuts the wait short
                with contextlib.suppress(Stopped):
                    await io.check()
                if not driver.last_turn.done():
                    await driver.doze(driver.last_turn, GRACE)
