"""Lesson 05: from a call as the model wrote it to one that can run, repaired where it can mean only one thing."""

from dataclasses import dataclass, field

from agentlab.errors import ToolError
from agentlab.events import Repair, ToolCall
from agentlab.repair import names, syntax
from agentlab.repair.values import Reshaper, has_whole_float
from agentlab.text import Json, as_json, shorten
from agentlab.tools import Tool
from agentlab.wire.arguments import MAX_CHARACTERS, decode


@dataclass(frozen=True)
class Checked:
    tool: Tool
    arguments: Json  # as JSON, for hooks and for a person
    values: Json  # the same, validated, for the function
    repairs: list[Repair] = field(default_factory=list)
    problem: ValueError | None = None  # if so, there are no values


def look_up(name: str, tools: dict[str, Tool], may_repair: bool) -> Tool:
    meant = names.tool_named(name, tools) if may_repair and name not in tools else name
    if meant is None or meant not in tools:
        raise ToolError(f"there is no tool named {shorten(name, 80)!r}. The tools are: {', '.join(tools)}.")
    return tools[meant]


def check(call: ToolCall, tool: Tool, cut_off: bool, may_repair: bool = True) -> Checked:
    """Read and validate the call's arguments. It raises ValueError only if they cannot be read at all."""
    if not call.whole:
        raise ValueError("they are unfinished")
    repairs = []
    try:
        # Empty arguments mean none, unless the reply was cut off before they began.
        arguments = decode(call.arguments if call.arguments.strip() or cut_off else "{}")
    except ValueError as error:
        if not may_repair or len(call.arguments) > MAX_CHARACTERS:
            raise
        try:
            arguments = decode(as_json(syntax.read(call.arguments, tool, cut_off)))
        except ValueError:
            raise error from None
        repairs.append(Repair("repaired the syntax", call.arguments, as_json(arguments)))
    if may_repair and tool.aliases:
        arguments = Reshaper(tool, repairs).rename(arguments, tool.aliases)
    try:
        values = tool.validate(arguments)
    except ValueError as problem:
        failed = Checked(tool, arguments, {}, repairs, problem)
        return repair(failed) if may_repair else failed
    if may_repair and values is arguments and has_whole_float(arguments):
        arguments = values = Reshaper(tool, repairs).fit(arguments, tool.parameters)  # range(3.0) would fail
    return Checked(tool, arguments, values, repairs)


def repair(failed: Checked) -> Checked:
    """Repair wrappers, names and values. If that is not enough, the model is told what was wrong with its own words."""
    tool, arguments, reshaper = failed.tool, failed.arguments, Reshaper(failed.tool, failed.repairs)
    try:
        unwrapped = syntax.unwrapped(arguments, tool, reshaper.repairs)
        arguments = reshaper.fit(reshaper.rename(unwrapped, tool.aliases), tool.parameters)
        decode(as_json(arguments))  # for its limits, since a string may have become a deep list
        return Checked(tool, arguments, tool.validate(arguments), reshaper.repairs)
    except ValueError:
        return Checked(tool, arguments, {}, problem=failed.problem)


def invalid(tool: Tool, problem: ValueError, cut_off: bool) -> ToolError:
    cause = " Your reply was cut off." if cut_off else ""
    expected = as_json(tool.schema["function"].get("parameters", {}))
    return ToolError(
        f"invalid arguments for {tool.name}: {problem}.{cause} Call it again to fit this schema: {expected}"
    )
