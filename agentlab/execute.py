"""One call's path: look up, repair, hooks, validate, approve, run, hooks, cap the result.

Whatever goes wrong on the way becomes the call's result, so that the model can act on it.
"""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Protocol

from agentlab.cancel import Cancelled, TimedOut
from agentlab.errors import safe_message
from agentlab.events import Repair, ToolCall
from agentlab.guards import repeats
from agentlab.permissions import PAUSE, ApprovalRequest, Decision, Denied, get_approval
from agentlab.repair import Checked, check, invalid, look_up
from agentlab.run import Run
from agentlab.settings import Settings
from agentlab.state import CallState, Step
from agentlab.text import Json, as_json
from agentlab.tools import Tool
from agentlab.tools.checker import BrokenSchema
from agentlab.wire.messages import add, user_message

Work = Callable[[], Awaitable[None]]


class CallDriver(Protocol):
    """Everything on that path which may have to wait."""

    def note(self, kind: str, call: ToolCall | None = None, **details: Any) -> None: ...
    async def check(self) -> None: ...  # raises Cancelled if the run has been stopped
    async def before_call(self, call: ToolCall, arguments: Json) -> Json | None: ...
    async def describe(self, state: CallState, checked: Checked) -> ApprovalRequest: ...
    async def ask_person(self, state: CallState, request: ApprovalRequest) -> Decision: ...
    async def run_tool(self, state: CallState, checked: Checked) -> tuple[str, str]: ...
    async def after_call(self, call: ToolCall, arguments: Json, result: str) -> str | None: ...
    def add_result(self, state: CallState, status: str, text: str, tool: Tool | None = None) -> None: ...
    async def run_together(self, waiting: list[Work]) -> None: ...


async def run_calls(run: Run, settings: Settings, driver: CallDriver) -> None:
    """Give each call of the open step its result and end the step, unless a request is left pending."""
    if not (step := run.state.step):
        return
    together: list[Work] = []
    copies: dict[str, list[CallState]] = defaultdict(list)  # one reply can hold the same call many times
    must_wait, max_repeats = False, settings.limits.max_repeats
    for state in step.calls:
        await driver.check()
        earlier = copies[repeats.digest(state.call)]
        if max_repeats and len(earlier) > max_repeats:
            await driver.run_together(together)  # whether this one may run depends on their results
            if len({each.result for each in earlier[-max_repeats - 1 :]} - {None}) <= 1:
                driver.add_result(state, "failed", repeats.COPY)
                continue
        earlier.append(state)
        checked = await admit(state, step, settings, driver) if state.result is None else None
        must_wait = must_wait or state.pending  # a later call may rely on the work of this one
        if checked and settings.parallel and not checked.tool.preview:  # a preview must still be true when it runs
            together.append(functools.partial(run_call, state, checked, driver))
        elif checked and not must_wait:
            await run_call(state, checked, driver)
    await driver.run_together(together)
    if not must_wait:
        end_step(step, run, settings, driver)
    await driver.check()


async def admit(state: CallState, step: Step, settings: Settings, driver: CallDriver) -> Checked | None:
    """The call, checked and approved. None if it must not run, or not yet."""
    try:
        checked = await prepare(state, step.cut_off, settings, driver)
        return checked if await approve(state, checked, driver) else None
    except BrokenSchema as error:  # no model can repair that, so it ends the run
        raise BrokenSchema(f"The schema of {state.call.name} is not valid JSON Schema: {error}") from None
    except Exception as error:
        await driver.check()
        driver.add_result(state, *failure(error, state.call.name))
        return None


async def prepare(state: CallState, cut_off: bool, settings: Settings, driver: CallDriver) -> Checked:
    def keep(repaired: ToolCall, repairs: list[Repair]) -> None:
        state.call = repaired  # for the history, since a model copies the faults that it sees there
        for repair in repairs:
            driver.note("repair", repaired, text=repair.what, before=repair.before, after=repair.after)

    tool = look_up(state.call.name, settings.tools, settings.repair)
    if tool.name != state.call.name:
        keep(replace(state.call, name=tool.name), [Repair("renamed the tool", state.call.name, tool.name)])
    try:
        if state.arguments is not None:  # after a pause, what a person was shown is not changed again
            return revalidate(tool, state.arguments, state.request)
        checked = check(state.call, tool, cut_off, settings.repair)
        if checked.repairs:
            keep(replace(state.call, arguments=as_json(checked.arguments)), checked.repairs)
        if (changed := await driver.before_call(state.call, checked.arguments)) is not None:
            checked = Checked(tool, changed, tool.validate(changed))
        if checked.problem:  # only now, since a hook may supply what the model left out
            raise checked.problem
    except ValueError as problem:
        raise invalid(tool, problem, cut_off) from None
    state.arguments = checked.arguments
    return checked


def revalidate(tool: Tool, arguments: Json, request: ApprovalRequest | None) -> Checked:
    """A default may be different by now, as a new id is each time. The function then gets the one that was shown."""
    values = tool.validate(arguments)
    if request and tool.shown(arguments, values) != request.arguments:
        with contextlib.suppress(ValueError):
            return Checked(tool, request.arguments, tool.validate(request.arguments))
    return Checked(tool, arguments, values)


async def approve(state: CallState, checked: Checked, driver: CallDriver) -> bool:
    """Whether the call may run now. It raises Denied if it never may."""
    if state.pending:
        if state.decision is None:
            return False
        state.pending = False
        driver.note("approval", state.call, status=state.decision.status, text=state.decision.note)
        if not state.decision.allowed:
            raise Denied(state.decision.why(state.call.name))
    elif checked.tool.permission == "auto":
        return True
    describe = functools.partial(driver.describe, state, checked)
    ask = functools.partial(driver.ask_person, state)
    state.request, decision = await get_approval(describe, ask, approved=state.request)
    state.pending, state.decision = (True, None) if decision is PAUSE else (False, decision)
    return decision.allowed


async def run_call(state: CallState, checked: Checked, driver: CallDriver) -> None:
    await driver.check()
    driver.note("start", state.call)
    await driver.check()  # a hook may stop the run at that event
    state.started, state.arguments = True, None  # the tool may change them in place
    try:
        status, text = await driver.run_tool(state, checked)
    except Cancelled:
        raise
    except (Exception, SystemExit) as error:  # all but a person's Ctrl-C
        status, text = failure(error, checked.tool.name)
    changed = await driver.after_call(state.call, checked.arguments, text)
    if changed is None:  # a hook failed, and the result may have needed redacting
        status, changed = "failed", f"Error: {state.call.name} ran, but its result was withheld."
    driver.add_result(state, status, changed, checked.tool)


def failure(error: BaseException, name: str) -> tuple[str, str]:
    """A call's status and its result."""
    if isinstance(error, Denied):
        return "denied", f"Denied: {error}, so it did not run. Do not try it again."
    return "timed_out" if isinstance(error, TimedOut) else "failed", f"Error: {safe_message(error, name)}"


def end_step(step: Step, run: Run, settings: Settings, driver: CallDriver) -> None:
    run.state.repeats.add((each.call, each.result or "") for each in step.calls)
    warning = repeats.WARNING if settings.limits.warns_at(run.state.repeats.stale) else ""
    if warning:
        driver.note("guard", status="warned", text=warning)
    run.end_step(warning)
    if step.correction:
        add(run.messages, user_message(step.correction))
        driver.note("recovery", status="corrected", text=step.correction)
