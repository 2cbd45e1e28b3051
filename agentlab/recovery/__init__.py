"""Lesson 04: whether a call that a reply has written as text runs. Only the reply's structure decides.

A missed call costs a round trip, and a wrong one may overwrite a file. So calls run only if the reply holds nothing
else. Beside prose, in any language, the model is asked once.
"""

from dataclasses import dataclass, replace

from agentlab.events import ToolCall
from agentlab.recovery.echoes import repeats_a_result
from agentlab.recovery.scan import TooLarge, find_calls
from agentlab.text import Json, as_json, count, sendable
from agentlab.tools import Tool
from agentlab.wire.messages import Reply, with_text

# A question is a prompt, and can make a model send a call that it only showed. docs/recovery.md compares wordings.
QUESTION = "If your last message was your answer, say Done. If not, send the call alone."


@dataclass(frozen=True)
class Recovered:
    reply: Reply  # with its written calls as proper ones
    note: str = ""  # for the trace
    correction: str = ""  # what the model is told about a call that cannot be read
    question: str = ""  # what it is asked about a call that it may have only shown
    is_unconfirmed: bool = False  # unless the model now makes the call, this reply is the answer


def recover(reply: Reply, tools: dict[str, Tool], history: list[Json]) -> Recovered:
    try:
        batches, prose_after = find_calls(reply.text, tools, bool(reply.cut_off))
    except TooLarge as error:
        return Recovered(reply, note=f"the reply was not searched for calls: {error}")
    if not batches:
        return Recovered(reply)
    has_prose = bool(prose_after) or any(batch.before for batch in batches)
    batches = [batch for batch in batches if batch.marked] or batches  # a draft may come before the marked call
    written = [call for batch in batches for call in batch.calls]
    if has_prose or any(batch.unclear for batch in batches) or repeats_a_result(written, history):
        return Recovered(reply, question=QUESTION, is_unconfirmed=True)

    correction = next((unreadable(batch.problem, tools) for batch in batches if batch.problem), "")
    if not written:
        return Recovered(reply, correction=correction, is_unconfirmed=any(batch.damage for batch in batches))
    # Nine letters and digits, which is the only form of id that Mistral's templates accept.
    ids = (f"c{len(history) + 1:05}{number:03}" for number in range(len(written)))
    calls = [ToolCall(call_id, call.name, _as_sent(call.arguments)) for call_id, call in zip(ids, written, strict=True)]
    message = with_text(reply.message, reply.text[: batches[0].start].strip())
    note = f"{count(len(calls), 'call')} written as text"
    return Recovered(replace(reply, message=message, calls=calls), note, correction)


def unreadable(problem: str, tools: dict[str, Tool]) -> str:
    return (
        f"Your last message has a tool call that did not run, because {problem}. "
        f"Send that call again, complete, or answer without it. The tools are: {', '.join(tools)}."
    )


def _as_sent(arguments: object) -> str:
    """The string that a native call would have carried."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        return arguments
    return sendable(as_json(arguments))
