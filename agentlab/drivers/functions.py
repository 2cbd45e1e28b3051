"""Run a tool's function, for the loop or for another tool, inside the guards that apply to it."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Generator, Iterator
from typing import Any

from agentlab.cancel import CancelToken, TimedOut
from agentlab.drivers.process import Process
from agentlab.drivers.waiting import Awaiting, Blocking, Waiter, drive
from agentlab.errors import safe_message
from agentlab.guards.nesting import Scope
from agentlab.permissions import ApprovalRequest, Decision, get_approval
from agentlab.text import Json
from agentlab.tools import Tool, results
from agentlab.tools.run_context import open_parameters

START_SECONDS = 60  # for a process to start and import what the tool needs, which its timeout does not count
KILLED, LEFT_RUNNING = "It was killed, and may have done part of its work.", "Its work may still be going on."


async def run_function(waiter: Waiter, tool: Tool, work: Callable[[], Any], scope: Scope) -> Any:
    """Make the call at the end of the scope's path. Its work is never left for later, and then its scope expires."""
    token = scope.token
    try:
        with scope.as_current():
            if not tool.isolate:
                job = await waiter.call(work, token, tool.timeout, apart=bool(tool.timeout) or token.has_deadline())
            else:
                with Process(work, scope) as process:
                    (await waiter.call(process.start, token, START_SECONDS, apart=True)).result()
                    job = await waiter.call(process.result, token, tool.timeout, apart=True)
                    await waiter.call(process.finish, CancelToken(), apart=True)
    except TimedOut:
        fate = KILLED if tool.isolate else LEFT_RUNNING
        raise TimedOut(f"{tool.name} did not finish in {tool.timeout or START_SECONDS:g} s. {fate}") from None
    except BaseException:
        token.cancel()
        raise
    finally:
        token.end()
    return job.value()


async def describe(waiter: Waiter, token: CancelToken, tool: Tool, shown: Json, values: Json) -> ApprovalRequest:
    """The preview takes the tool's arguments. It may leave a RunContext out."""
    text = ""
    if tool.preview:
        wanted = open_parameters(tool.preview)
        values = {name: value for name, value in values.items() if name in wanted or name not in tool.contexts}
        job = await waiter.call(functools.partial(tool.preview, **values), token)  # it may read a file
        try:
            text = str(job.value())
        except Exception as error:
            text = f"What this would change cannot be shown: {safe_message(error, 'the preview')}"
    return ApprovalRequest(tool.name, shown, tool.permission, text, tool_id=tool.id)


def call_from_a_tool(tool: Tool, work: Callable[[], Any], arguments: Json, outer: Scope) -> Any:
    """The loop never sees this call, so its depth, its tier and its timeout are seen to here."""
    outer.token.check()
    scope = outer.enter(tool.link(arguments))
    if inspect.iscoroutinefunction(work):
        return _await_from_a_tool(tool, work, arguments, outer, scope)
    drive(_approve(Blocking(), tool, arguments, scope))
    if tool.timeout or tool.isolate:
        return drive(run_function(Blocking(), tool, results.to_the_end(work, results.drained), scope))
    value = None
    try:
        with scope.as_current():
            value = work()
    finally:
        if not (inspect.iscoroutine(value) or inspect.isgenerator(value)):
            scope.token.end()
    # A coroutine or a generator does its work later, so the scope goes with it.
    if inspect.iscoroutine(value):
        return _awaited_within(value, scope)
    return _iterated_within(value, scope) if inspect.isgenerator(value) else value


async def _await_from_a_tool(tool: Tool, work: Callable[[], Any], arguments: Json, outer: Scope, scope: Scope) -> Any:
    if outer.token.ended:  # it was left in a task that nobody waited for
        tool.refuse_if_guarded()
    await _approve(Awaiting(), tool, arguments, scope)
    if tool.timeout or tool.isolate:
        return await run_function(Awaiting(), tool, results.to_the_end(work, results.drained), scope)
    return await _awaited_within(work(), scope)


async def _approve(waiter: Waiter, tool: Tool, arguments: Json, scope: Scope) -> None:
    async def ask(request: ApprovalRequest) -> Decision:
        decision: Decision = (await waiter.call(functools.partial(scope.host.ask, request), scope.token)).result()
        return decision

    if tool.permission != "auto":
        values = tool.defaults | arguments
        await get_approval(
            functools.partial(describe, waiter, scope.token, tool, tool.without_context(values), values), ask
        )


async def _awaited_within(coroutine: Awaitable[Any], scope: Scope) -> Any:
    try:
        with scope.as_current():
            return await coroutine
    finally:
        scope.token.end()


def _iterated_within(generator: Generator[Any, Any, Any], scope: Scope) -> Iterator[Any]:
    end = object()
    try:
        while True:
            with scope.as_current():
                item = next(generator, end)
            if item is end:
                return
            yield item
    finally:
        scope.token.end()
