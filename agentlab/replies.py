"""Read a reply. It has calls to run, or it goes back to the model with feedback, or it ends the run."""

from collections.abc import Callable
from dataclasses import dataclass

from agentlab.events import StopReason
from agentlab.output import MAX_RETRIES, Output
from agentlab.recovery import Recovered, recover, unreadable
from agentlab.recovery.quoting import after_reasoning
from agentlab.run import Run
from agentlab.settings import Settings
from agentlab.state import CallState, Step
from agentlab.wire.messages import Reply, text_of, with_calls, with_new_ids

Note = Callable[..., None]  # adds an event to the run


@dataclass(frozen=True)
class Calls:
    """They are in `run.state.step`."""


@dataclass(frozen=True)
class Feedback:
    text: str


@dataclass(frozen=True)
class Finished:
    reason: StopReason


def read_reply(reply: Reply, run: Run, settings: Settings, note: Note) -> Calls | Feedback | Finished:
    run.model = reply.model or run.model  # who answered, which may not be who was asked
    note("reply", text=reply.text, status=reply.finish_reason, **vars(reply.usage))
    found = _calls_in_text(reply, run, settings)
    if found.note:
        note("recovery", status="recovered" if found.reply.calls else "skipped", text=found.note)
    if found.reply.calls:
        return _begin_step(found.reply, found.correction, run, note)

    state, was_corrected = run.state, run.state.corrected
    run.messages.append(with_calls(reply.message, []))
    state.corrected = bool(found.correction)
    if state.corrected and was_corrected:
        return Finished("broken_call")
    if state.unconfirmed is not None:
        return _keep_first_reply(run, state.unconfirmed, note)
    if feedback := found.correction or found.question:
        state.unconfirmed = len(run.messages) - 1 if found.is_unconfirmed else None
        note("recovery", status="corrected" if found.correction else "asked", text=feedback)
        return Feedback(feedback)
    return _take_answer(reply, run, settings.output, note)


def _calls_in_text(reply: Reply, run: Run, settings: Settings) -> Recovered:
    if reply.has_broken_call:
        return Recovered(reply, correction=unreadable("the server could not read it", settings.tools))
    if (
        reply.calls
        or reply.is_refusal
        or not settings.recover
        or (settings.output and settings.output.fits(reply.text))
    ):
        return Recovered(reply)
    return recover(reply, settings.tools, run.messages)


def _begin_step(reply: Reply, correction: str, run: Run, note: Note) -> Calls:
    taken = {call["id"] for message in run.messages for call in message.get("tool_calls", ())}
    calls = [CallState(call) for call in with_new_ids(reply.calls, taken)]
    run.state.unconfirmed, run.state.corrected = None, bool(correction)
    run.state.step = Step(len(run.messages), reply.message, calls, bool(reply.cut_off), correction)
    for each in calls:
        note("call", each.call, text=each.call.arguments)
    return Calls()


def _keep_first_reply(run: Run, place: int, note: Note) -> Finished:
    """The model was asked about a call, and has not made it. Our question is then no part of the conversation."""
    del run.messages[place + 1 :]
    run.answer, run.state.unconfirmed = text_of(run.messages[place]["content"]), None
    note("recovery", status="shown", text=run.answer)
    return Finished("unconfirmed_call")


def _take_answer(reply: Reply, run: Run, output: Output | None, note: Note) -> Feedback | Finished:
    reason: StopReason = reply.cut_off or ("answered" if after_reasoning(reply.text).strip() else "empty")
    if output and reply.is_refusal:
        reason = "refused"
    elif output and not reply.cut_off:
        try:
            run.output, run.output_type = output.read(reply.text), output.kind
        except ValueError as problem:
            run.state.invalid_outputs += 1
            if run.state.invalid_outputs <= MAX_RETRIES:
                note("output", status="corrected", text=str(problem))
                return Feedback(output.correction(problem))
            note("output", status="refused", text=str(problem))
            reason = "invalid_output"
    run.answer = reply.text
    return Finished(reason)
