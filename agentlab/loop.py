"""Lesson 02's loop: ask the model, run the calls that it makes, and ask again until it answers.

It is a coroutine so that `run()` and `arun()` can share it. It waits for nothing itself: `io` does, in either way.
"""

import asyncio
import copy
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from agentlab.context import fit
from agentlab.events import Repair, ToolCall, Usage
from agentlab.guards.cancel import Stop, Stopped, TimedOut
from agentlab.guards.limits import Limits
from agentlab.guards.repeats import COPY, WARNING, Copies
from agentlab.output import RETRIES, Output
from agentlab.permissions import KEEPS_CHANGING, MOST_PROMPTS, PAUSE, Approver, Denied
from agentlab.recovery import recover
from agentlab.recovery.quoting import after_reasoning
from agentlab.repair import Checked, check, invalid, look_up
from agentlab.run import Doubt, Run, Step
from agentlab.text import as_json
from agentlab.tools import Tool, results
from agentlab.tools.checker import BrokenSchema
from agentlab.tools.results import Refused
from agentlab.wire.messages import Reply, add, user_message, with_new_ids

if TYPE_CHECKING:
    from agentlab.drivers.io import IO


@dataclass(frozen=True)
class Setup:
    """What the loop needs to know of an Agent."""

    tools: dict[str, Tool]
    limits: Limits
    approve: Approver | None
    output: Output | None
    recover: bool
    repair: bool
    parallel: bool

    @property
    def schemas(self) -> list[object]:
        return [*(tool.schema for tool in self.tools.values()), *([self.output.instruction] if self.output else [])]


async def loop(agent: Setup, run: Run, io: "IO") -> str:
    """Go on with a run, whether it is new or was paused, and say why it stopped."""
    await run_calls(agent, run, io)  # there are none, unless the run was paused among them
    while not (reason := reason_to_stop(agent, run, io)):  # lesson 06
        request = fit(run, agent.schemas, agent.limits.max_context_tokens)  # lesson 12
        if request is None:
            return "max_context_tokens"
        run.steps += 1
        reply = await io.ask_model(request)  # lessons 01 and 08
        step = begin_step(reply, agent, run, io)  # lesson 04
        if not step.calls and not step.correction:
            if reason := take_answer(reply, agent, run, io):
                return reason
        elif not step.calls and not run.state.doubt and run.state.corrected:
            return "broken_call"
        await run_calls(agent, run, io)  # lessons 05 and 07
    return reason


def reason_to_stop(agent: Setup, run: Run, io: "IO") -> str | None:
    return "paused" if run.pending else agent.limits.reached(run.steps, io.spend(Usage(), 0), run.state.repeats.stale)


def begin_step(reply: Reply, agent: Setup, run: Run, io: "IO") -> Step:
    run.model = reply.model or run.model  # who answered, which may not be who was asked
    io.note("reply", text=reply.text, status=reply.finish_reason, **vars(reply.usage))
    if agent.recover and not reply.calls and not (agent.output and agent.output.fits_exactly(reply.text)):
        reply = recover(reply, agent.tools, run.messages)
        if reply.recovery:
            io.note("recovery", status="recovered" if reply.calls else "skipped", text=reply.recovery)
    if reply.in_doubt and run.state.doubt:  # the model is asked only once
        reply = replace(reply, correction="")
    elif reply.calls or reply.correction:
        run.state.doubt = Doubt(len(run.messages), reply.text, reply.cut_off) if reply.in_doubt else None
    taken = {call["id"] for message in run.messages for call in message.get("tool_calls", ())}
    calls = {call.id: call for call in with_new_ids(reply.calls, taken)}
    step = run.state.step = Step(len(run.messages), reply.message, calls, bool(reply.cut_off), reply.correction)
    for call in calls.values():
        io.note("call", call, text=call.arguments)
    return step


def take_answer(reply: Reply, agent: Setup, run: Run, io: "IO") -> str | None:
    """Why the run stops at this reply. None if the answer does not fit `output`, and has gone back to the model."""
    run.end_step()
    text, cut_off = reply.text, reply.cut_off
    if doubt := run.state.doubt:  # so its call was only shown, and our question is no part of the conversation
        text, cut_off, run.state.doubt = doubt.text, doubt.cut_off, None
        del run.messages[doubt.place + 1 :]
        io.note("recovery", status="shown", text=text)
    reason = cut_off or ("answered" if after_reasoning(text).strip() else "empty")
    if agent.output and not cut_off:
        try:
            run.output = agent.output.read(text)
        except ValueError as problem:
            run.state.misfits += 1
            if run.state.misfits <= RETRIES:
                run.messages.append(user_message(agent.output.correction(problem)))
                io.note("output", status="corrected", text=str(problem))
                return None
            io.note("output", status="refused", text=str(problem))
            reason = "invalid_output"
    run.answer = text
    return reason


async def run_calls(agent: Setup, run: Run, io: "IO") -> None:
    """Give each call of the open step its result and end the step, unless a request is left pending."""
    if step := run.state.step:
        together: list[Checked] = []
        must_wait, copies = False, Copies(step.results, agent.limits.max_repeats)
        for call in list(step.calls.values()):
            await io.check()
            if copies.are_many(call):  # whether it may run depends on the results so far
                await io.at_once(lambda checked: run_call(checked, step, io), together)
            if not copies.admit(call):
                io.add_result(call, "failed", COPY)
            checked = None if call.id in step.results else await admit(call, step, agent, io)
            must_wait = must_wait or call.id in step.pending  # a later call may rely on the work of this one
            if checked and agent.parallel and not checked.tool.options.get("preview"):  # which must still be true
                together.append(checked)
            elif checked and not must_wait:
                await run_call(checked, step, io)
        await io.at_once(lambda checked: run_call(checked, step, io), together)
        if not step.pending:
            end_step(step, agent, run, io)
    await io.check()


def end_step(step: Step, agent: Setup, run: Run, io: "IO") -> None:
    run.state.repeats.add((call, step.results[call.id]) for call in step.calls.values())
    warning = WARNING if step.calls and agent.limits.warns_at(run.state.repeats.stale) else ""
    if warning:
        io.note("guard", status="warned", text=warning)
    run.end_step(warning)
    if step.correction:
        add(run.messages, user_message(step.correction))
        io.note("recovery", status="asked" if run.state.doubt else "corrected", text=step.correction)
    if not run.state.doubt:
        run.state.corrected = bool(step.correction)


# One call's path: look up, repair, hooks, validate, approve, run, hooks, cap the result.
# Whatever goes wrong on the way becomes the call's result, worded so that the model can act on it.


async def admit(call: ToolCall, step: Step, agent: Setup, io: "IO") -> Checked | None:
    """The call, checked and approved. None if it must not run, or not yet."""
    try:
        checked = await prepare(call, step, agent, io)
        return checked if await approve(checked, step, io) else None
    except BrokenSchema as error:  # no model can mend that, so it ends the run
        raise BrokenSchema(f"The schema of {step.calls[call.id].name} is not valid JSON Schema: {error}") from None
    except Exception as error:
        io.stop.check()
        io.add_result(step.calls[call.id], *failure(error))
        return None


async def prepare(call: ToolCall, step: Step, agent: Setup, io: "IO") -> Checked:
    def keep(mended: ToolCall, repairs: list[Repair]) -> ToolCall:
        step.calls[call.id] = mended  # for the history, since a model copies the faults that it sees there
        for repair in repairs:
            io.note("repair", mended, text=repair.what, before=repair.before, after=repair.after)
        return mended

    tool = look_up(call.name, agent.tools, agent.repair)
    if tool.name != call.name:
        call = keep(replace(call, name=tool.name), [Repair("renamed the tool", call.name, tool.name)])
    try:
        if call.id not in step.arguments:  # after a pause it is there, and what a person was shown is not changed again
            checked = check(call, tool, step.cut_off, agent.repair)
            if checked.repairs:
                call = keep(replace(call, arguments=as_json(checked.arguments)), checked.repairs)
            changed = await io.hooks.before_call(call, checked.arguments)
            if changed is None and checked.problem:  # only now, since a hook may supply what the model left out
                raise checked.problem
            step.arguments[call.id] = checked.arguments if changed is None else changed
            if changed is None:
                return checked
        return Checked(call, tool, step.arguments[call.id], tool.validate(step.arguments[call.id]))
    except ValueError as problem:
        raise invalid(tool, problem, step.cut_off) from None


async def approve(checked: Checked, step: Step, io: "IO") -> bool:
    """Whether the call may run now. It raises Denied if it never may."""
    call = checked.call
    if call.id in step.pending:
        if call.id not in step.decisions:
            return False
        del step.pending[call.id]
        io.note("approval", call, status=step.decisions[call.id].status)
    elif checked.tool.permission == "auto":
        return True
    for asked in range(MOST_PROMPTS + 1):
        decision = step.decisions.pop(call.id, None)
        if decision is not None and not decision.allowed:
            raise Denied(decision.why(call.name))
        request = await io.describe(checked)
        if decision and request.preview in ("", step.previews.get(call.id)):  # or a file changed during the prompt
            step.decisions[call.id] = decision
            return True
        if asked < MOST_PROMPTS:
            step.previews[call.id] = request.preview
            if (decision := await io.ask_person(call, request)) is PAUSE:
                step.pending[call.id] = copy.deepcopy(request)  # changing it must not change what runs
                return False
            step.decisions[call.id] = decision
    raise Denied(KEEPS_CHANGING)


async def run_call(checked: Checked, step: Step, io: "IO") -> None:
    call, stop = checked.call, Stop(io.stop)
    io.stop.check()
    io.note("start", call)
    await io.check()  # a hook may stop the run at that event
    del step.arguments[call.id]  # the tool may change them in place
    step.started.add(call.id)
    status, text = outcome(await io.run_tool(checked, stop), stop)
    changed = await io.hooks.after_call(call, checked.arguments, text)
    if changed is None:  # a hook failed, and the result may have needed redacting
        status, changed = "failed", f"Error: {call.name} ran, but its result was withheld."
    io.add_result(call, status, changed, checked.tool.options.get("when_cut", results.SMALLER_PART))


def outcome(finished: "Future[Any]", stop: Stop) -> tuple[str, str]:
    """A call's status, and its result as text."""
    try:
        text = finished.result()
    except Stopped:
        raise
    except (Exception, SystemExit, asyncio.CancelledError) as error:  # all but a person's Ctrl-C
        return failure(error)
    return ("cancelled", f"Cancelled: it stopped early, with: {text}") if stop.noticed else ("done", text)


def failure(error: BaseException) -> tuple[str, str]:
    if isinstance(error, Denied):
        return "denied", f"Denied: {error}, so it did not run. Do not try it again."
    if isinstance(error, TimedOut):
        return "timed_out", f"Error: {error}"
    return "failed", f"Error: {error}" if isinstance(error, Refused) else f"Error: {type(error).__name__}: {error}"
