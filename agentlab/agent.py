"""The loop: ask the model, run the tools that it asks for, and ask again until it answers."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import openai

from agentlab import faults, wire
from agentlab.context import Window
from agentlab.endpoint import Endpoint
from agentlab.events import Event
from agentlab.execute import Executor
from agentlab.guards import Guards
from agentlab.hooks import Hook, as_hooks
from agentlab.journal import Journal
from agentlab.limits import Limits
from agentlab.permissions import Approver
from agentlab.prepare import Preparer
from agentlab.recovery import recover_calls
from agentlab.run import AgentError, Run
from agentlab.schema import BrokenSchema
from agentlab.sending import get_reply
from agentlab.stopping import StopFlag, Stopped, current_flag
from agentlab.text import count
from agentlab.tools import Tool


class Agent:
    """A model and the tools that it may use. docs/reference.md describes every argument."""

    def __init__(
        self,
        tools: Iterable[Tool],
        client: openai.OpenAI,
        model: str,
        *,
        system: str | None = None,
        approve: Approver | None = None,
        hooks: Iterable[Hook | Callable[[Event], object]] = (),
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
        extra_body: dict[str, Any] | None = None,
    ) -> None:
        self._tools = _by_name(tools)
        if not hasattr(client, "post") or isinstance(client, openai.AsyncOpenAI):
            raise TypeError(f"client must be a synchronous openai.OpenAI, not a {type(client).__name__}")
        if approve is not None and not callable(approve):
            raise TypeError("approve must be a function that takes a request and returns True or False")
        if taken := {"model", "messages", "tools", "stream"} & set(extra_body or ()):
            raise ValueError(f"extra_body cannot set {min(taken)!r}: the agent does")
        self._client, self._model, self._system, self._approve = client, model, system, approve
        self._hooks, self._stream, self._parallel = as_hooks(hooks), stream, parallel
        self._recover, self._repair = recover, repair
        budgets = max_steps, max_seconds, max_total_tokens, max_context_tokens
        self._limits = Limits(*budgets, max_repeats, max_depth, max_result_characters, slow_after)
        options = {"temperature": temperature, "seed": seed, "reasoning_effort": reasoning_effort}
        self._options: dict[str, Any] = {
            "model": model,
            "tools": [tool.schema for tool in self._tools.values()],
            **{name: value for name, value in options.items() if value is not None},
            **(extra_body or {}),
        }
        json.dumps(self._options)  # a value that cannot be sent should fail here, not in the first run
        self._running: list[StopFlag] = []
        self.last_run: Run | None = None

    def run(self, question: str, history: Iterable[Any] | None = None) -> Run:
        """Answer a question. Pass an earlier run's `messages` as `history` to go on from there."""
        if not isinstance(question, str):
            raise TypeError(f"the question must be a string, not a {type(question).__name__}")
        run = self.last_run = Run(self._model, wire.opening(question, history or (), self._system))
        flag = StopFlag(current_flag.get(), self._limits.max_seconds)  # a run inside a tool stops with that tool
        journal, token = Journal(run, self._hooks, flag), current_flag.set(flag)
        self._running.append(flag)
        try:
            journal.note("question", text=question)
            return self._loop(run, journal)
        except Stopped:
            return journal.stop(*flag.why() or ("cancelled", ""))
        except openai.OpenAIError as error:
            explanation = faults.explain(error, self._client)
            faults.hide_key(error, self._client)
            raise AgentError(explanation, journal.stop("error", explanation)) from error
        except BrokenSchema as error:
            raise AgentError(str(error), journal.stop("error", str(error))) from None
        except BaseException as error:
            journal.stop("interrupted" if isinstance(error, KeyboardInterrupt) else "error")
            raise
        finally:
            self._running.remove(flag)
            current_flag.reset(token)

    def cancel(self) -> None:
        """Stop every run of this agent that is under way. Any thread may call this."""
        for flag in list(self._running):
            flag.set("cancelled")

    def _loop(self, run: Run, journal: Journal) -> Run:
        executor = Executor(Preparer(self._tools, journal, self._repair), self._approve, self._limits, self._parallel)
        endpoint = Endpoint(self._client, self._options, self._stream, grows=self._limits.max_context_tokens is None)
        window = Window(self._limits.max_context_tokens, self._options["tools"], len(run.messages) - 1)
        guards, correction = Guards(self._limits, journal), None
        offered = f"{count(len(self._tools), 'tool')} ({', '.join(self._tools)})"
        while not (why := guards.reason_to_stop()):
            if not (fitted := window.fit(run.messages)):
                return journal.stop("max_context_tokens")
            run.steps += 1
            journal.request(len(fitted[0]), offered, trimmed=fitted[1])
            reply = get_reply(endpoint, fitted[0], journal)
            journal.reply(reply)
            guards.spend(reply)
            was_corrected, calls, correction = correction is not None, reply.calls, None
            if not calls and self._recover:
                calls, correction = recover_calls(reply, self._tools, journal)
            if not calls and not correction:
                run.answer = reply.text
                return journal.stop(reply.cut_off or ("answered" if reply.text.strip() else "empty"))
            if not calls and was_corrected:
                return journal.stop("broken_call")
            executor.run_all(calls, bool(reply.cut_off))
            guards.look_for_progress()
            journal.end_step()
            if correction:
                journal.correct(correction)
        return journal.stop(*why)


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    if callable(tools):
        raise TypeError("tools must be a list: write tools=[your_tool]")
    by_name: dict[str, Tool] = {}
    for tool in tools or ():
        if not isinstance(tool, Tool):
            raise TypeError(f"{tool!r} is not a Tool. Decorate it with @tool, or use Tool.from_schema(schema, fn).")
        if tool.name in by_name:
            raise ValueError(f"Two tools are named {tool.name!r}, and the model tells tools apart by name alone.")
        by_name[tool.name] = tool
    if not by_name:
        raise ValueError(
            "The tool list is empty, so the model would be offered no tools and could call none. "
            "If the list is filled later, create the agent after that."
        )
    return by_name
