"""Lesson 04: run the calls that a reply has written as text, if it clearly meant them. If that is unclear, ask."""

import functools
import json
import re
from dataclasses import replace

from agentlab.events import ToolCall
from agentlab.recovery import intent
from agentlab.recovery.batches import Batch
from agentlab.recovery.scan import TooLarge, find_calls
from agentlab.text import Json, as_json, count, sendable
from agentlab.tools import Tool
from agentlab.wire.messages import Reply, text_of, with_text

# It speaks of no call, since that makes a small model send the one that it only showed. docs/recovery.md has figures.
QUESTION = "If your last message was your answer, say Done. If not, get what you need to answer my question."


def recover(reply: Reply, tools: dict[str, Tool], history: list[Json]) -> Reply:
    """The reply with its written calls as proper ones, or with what the model must be told or asked about them."""
    try:
        batches, after = find_calls(reply.text, tools, bool(reply.cut_off))
    except TooLarge as error:
        return replace(reply, recovery=f"the reply was not searched for calls: {error}")
    if not batches:
        return reply
    if not (meant := intent.meant(batches, after, functools.partial(was_read, history))):
        return replace(reply, correction=QUESTION, in_doubt=True)
    written = enumerate(call for batch in meant for call in batch.calls)
    # Nine letters and digits, which is the only form of id that Mistral's templates accept.
    calls = [ToolCall(f"c{len(history) + 1:05}{n:03}", call.name, as_sent(call.arguments)) for n, call in written]
    if calls:
        message = with_text(reply.message, reply.text[: meant[0].start].strip())
        reply = replace(reply, message=message, calls=calls, recovery=f"{count(len(calls), 'call')} written as text")
    if problem := next(filter(None, (batch.problem for batch in meant)), None):
        reply = replace(reply, correction=correction(problem, tools))
    return reply


def correction(problem: str, tools: dict[str, Tool]) -> str:
    return (
        f"Your last message has a tool call that did not run, because {problem}. "
        f"Send that call again, complete, or answer without it. The tools are: {', '.join(tools)}."
    )


def was_read(history: list[Json], batches: list[Batch]) -> bool:
    """Whether a result or a user has written one of these calls, in whatever format. Then it may be a quotation."""
    written = {(call.name, _words(as_json(call.arguments))) for batch in batches for call in batch.calls}
    for text in (text_of(message["content"]) for message in history if message["role"] in ("tool", "user")):
        words = _words(text) if re.search(r"[{(<=]", text) else frozenset()
        if any(needed <= words and _words(name) <= words and name in text for name, needed in written):
            return True
    return False


def _words(text: str) -> frozenset[str]:
    """Without JSON's escapes, of which a result may have several layers."""
    text = re.sub(r"\\{1,8}(u[0-9a-fA-F]{4}|[nrt])", lambda escape: json.loads(f'"\\{escape[1]}"'), text)
    return frozenset(re.findall(r"\w+", text.casefold()))


def as_sent(arguments: object) -> str:
    """The string that a native call would have carried."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        return arguments
    return sendable(as_json(arguments))
