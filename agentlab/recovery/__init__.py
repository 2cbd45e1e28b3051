"""Lesson 04: recover the calls that a reply has written as text, or ask for them again."""

from dataclasses import replace

from agentlab.events import ToolCall
from agentlab.recovery.scan import TooLarge, find_calls
from agentlab.text import as_json, count, sendable
from agentlab.tools import Tool
from agentlab.wire.messages import Reply


def recover(reply: Reply, tools: dict[str, Tool], place: int) -> Reply:
    """The reply with its written calls as proper ones, and with a correction if an attempt at one was broken."""
    try:
        found = find_calls(reply.text, tools, bool(reply.cut_off))
    except TooLarge as error:
        return replace(reply, recovery=f"the reply was not searched for calls: {error}")
    # Nine letters and digits, which is the only form of id that Mistral's templates accept.
    calls = [ToolCall(f"c{place:05}{n:03}", call.name, as_sent(call.arguments)) for n, call in enumerate(found.calls)]
    if calls:
        message = reply.message | {"content": found.lead_in or None}
        reply = replace(reply, message=message, calls=calls, recovery=f"{count(len(calls), 'call')} written as text")
    if found.broken:
        correction = (
            f"Your last message has a tool call that did not run, because {found.broken}. "
            f"Send that call again, complete, or answer without it. The tools are: {', '.join(tools)}."
        )
        reply = replace(reply, correction=correction)
    return reply


def as_sent(arguments: object) -> str:
    """The string that a native call would have carried."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        return arguments
    return sendable(as_json(arguments))
