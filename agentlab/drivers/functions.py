"""Run a tool's function, for the loop or for another tool, inside the guards that apply to it."""

import contextvars
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from agentlab.drivers.process import Process
from agentlab.drivers.waiting import Awaiting, Blocking, Driver, Job, drive
from agentlab.guards.cancel import Stop, TimedOut, current_stop
from agentlab.guards.nesting import Scope, current_scope
from agentlab.guards.threads import setting, watching
from agentlab.permissions import KEEPS_CHANGING, MOST_PROMPTS, Denied
from agentlab.text import Json
from agentlab.tools import Tool, results

START_SECONDS = 60  # for a process to start and import what the tool needs, which its timeout does not count


async def run_function(driver: Driver, tool: Tool, work: Callable[[], Any], scope: Scope, stop: Stop) -> Job:
    """The finished call, which is the one at the end of the scope's path. Its work is never left for later."""
    try:
        with setting(current_scope, scope), setting(current_stop, stop), watching():
            if not tool.isolate:
                return await driver.call(work, stop, tool.timeout, apart=bool(tool.timeout) or stop.has_deadline())
            with Process(work, scope) as process:
                (await driver.call(process.start, stop, START_SECONDS, apart=True)).result()
                job = await driver.call(process.result, stop, tool.timeout, apart=True)
                await driver.call(process.finish, Stop(), apart=True)
                return job
    except TimedOut:
        fate = (
            "It was killed, and may have done part of its work." if tool.isolate else "Its work may still be going on."
        )
        raise TimedOut(f"{tool.name} did not finish in {tool.timeout or START_SECONDS:g} s. {fate}") from None


def call_from_a_tool(tool: Tool, work: Callable[[], Any], arguments: Json, outer: Scope) -> Any:
    """The loop never sees this call, so its depth, its tier and its timeout are seen to here."""
    if (stop := current_stop.get()) and not stop.ended:
        stop.check()
    scope = outer.enter(tool.link(arguments))
    if inspect.iscoroutinefunction(work):
        return _await_from_a_tool(tool, work, arguments, scope)
    _get_approval(tool, arguments, scope)
    if tool.timeout or tool.isolate:
        return drive(_run_for_a_tool(Blocking(), tool, work, scope))
    context = contextvars.copy_context()
    context.run(current_scope.set, scope)
    value = context.run(work)
    # A coroutine or a generator does its work later, so the scope goes with it.
    if inspect.iscoroutine(value):
        return _awaited_within(value, scope)
    return _iterated_within(value, context) if inspect.isgenerator(value) else value


async def _await_from_a_tool(tool: Tool, work: Callable[[], Any], arguments: Json, scope: Scope) -> Any:
    if tool.permission != "auto":
        (await Awaiting().call(functools.partial(_get_approval, tool, arguments, scope), Stop())).result()
    if tool.timeout or tool.isolate:
        return await _run_for_a_tool(Awaiting(), tool, work, scope)
    return await _awaited_within(work(), scope)


def _get_approval(tool: Tool, arguments: Json, scope: Scope) -> None:
    if tool.permission == "auto":
        return
    for _ in range(MOST_PROMPTS):
        scope.ask(request := tool.request(arguments, arguments))
        if tool.request(arguments, arguments).preview == request.preview:
            return
    raise Denied(KEEPS_CHANGING)


async def _run_for_a_tool(driver: Driver, tool: Tool, work: Callable[[], Any], scope: Scope) -> Any:
    work = results.to_the_end(work, results.drained)
    return (await run_function(driver, tool, work, scope, Stop.within(current_stop.get()))).result()


async def _awaited_within(coroutine: Awaitable[Any], scope: Scope) -> Any:
    with setting(current_scope, scope):
        return await coroutine


def _iterated_within(generator: Iterator[Any], context: contextvars.Context) -> Iterator[Any]:
    end = object()
    while (item := context.run(next, generator, end)) is not end:
        yield item
