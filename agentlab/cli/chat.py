"""`agentlab chat`: a conversation in the terminal, with the five tools or with your own."""

import argparse
import contextlib
import os
import runpy
import shlex
import sys
import traceback
from pathlib import Path

import openai

from agentlab import Agent, AgentError, InputApprover, Tool, trace
from agentlab.cli.printing import Printer
from agentlab.course import endpoint, fallthrough, in_notebook, sources
from agentlab.course.errors import CourseError
from agentlab.text import Json, visible
from agentlab.toolbox import standard_tools

HELP = "/new forgets the conversation, /tools lists the tools, /quit leaves. Ctrl-C stops a reply."


def chat(args: argparse.Namespace) -> int:
    source = sources.choose("ask")
    if not source.live and not fallthrough.can_go_live():
        raise CourseError(f"A conversation needs a live model.\n{fallthrough.how_to_go_live()}")
    source = source if source.live else sources.local_behind(source)
    with contextlib.ExitStack() as servers:
        tools = [tool for file in args.tools for tool in tools_in(file)]
        tools += [tool for server in args.mcp for tool in _tools_of(server, args.header, servers)]
        tools = tools if args.tools or args.mcp else standard_tools(Path.cwd())
        try:
            agent = Agent(
                tools, source.client, source.model, system=args.system, approve=InputApprover(), hooks=[Printer()],
                stream=True, api=endpoint.api(), max_context_tokens=args.max_context_tokens,
            )  # fmt: skip
        except ValueError as error:
            raise CourseError(visible(str(error))) from None
        in_notebook.label(source.description, local=True)
        print(f"Tools: {', '.join(tool.name for tool in tools)}\n{HELP}")
        _converse(agent, source.client)
    return 0


def _converse(agent: Agent, client: openai.OpenAI) -> None:
    history: list[Json] = []
    while True:
        try:
            line = input("\nYou: ").strip()
        except EOFError:
            return
        if line in ("/quit", "/exit"):
            return
        if line == "/new":
            history = []
        elif line == "/tools":
            for tool in agent.tools:
                about = tool.schema["function"].get("description", "").partition("\n")[0]
                print(visible(f"{tool.name} ({tool.permission}): {about}"))
        elif line.startswith("/") and line[1:].isalpha():
            print(HELP)
        elif line:
            history = _turn(agent, client, line, history)


def _turn(agent: Agent, client: openai.OpenAI, question: str, history: list[Json]) -> list[Json]:
    """The history after this question. However the turn ends, the conversation can go on."""
    try:
        agent.run(question, history)
    except KeyboardInterrupt:
        print("\nStopped.")
    except AgentError as error:
        cause = error.__cause__
        print(visible(endpoint.explain(cause, client) if isinstance(cause, openai.APIError) else str(error)))
        return error.run.messages if error.run.calls else history  # the model must know of what has been done
    run = agent.last_run
    if run and run.stop_reason not in ("answered", "interrupted"):
        print(f"Stopped ({run.stop_reason}): {trace.STOPS[run.stop_reason]}.")
    return run.messages if run else history


def tools_in(file: Path) -> list[Tool]:
    """Every tool at the top of a Python file, alone or in a list."""
    if not file.is_file():
        raise CourseError(f"There is no file {file}.")
    sys.path.insert(0, str(file.resolve().parent))  # as when Python runs it, so that it finds its neighbours
    try:
        names = runpy.run_path(str(file), run_name=file.stem)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        where = f", line {lines[-1]}" if lines else ""
        raise CourseError(visible(f"{file}{where}: {type(error).__name__}: {error}")) from None
    values = [item for value in names.values() for item in (value if isinstance(value, list | tuple) else [value])]
    if not (found := {id(value): value for value in values if isinstance(value, Tool)}):
        raise CourseError(f"{file} has no tools. Put @tool above each function, after: from agentlab import tool")
    return list(found.values())


def _tools_of(server: str, headers: list[str], servers: contextlib.ExitStack) -> list[Tool]:
    from agentlab.mcp import ServerError, is_url, mcp_tools  # the SDK takes a second to import

    try:
        if not is_url(server):
            words = [word.strip('"') for word in shlex.split(server, posix=os.name != "nt")]
            return servers.enter_context(mcp_tools(words))
        if not all(":" in header for header in headers):
            raise ValueError('Write a header as "Name: value".')
        pairs = {name.strip(): value.strip() for name, _, value in (header.partition(":") for header in headers)}
        return servers.enter_context(mcp_tools(server, headers=pairs))
    except (ServerError, ValueError, TypeError) as error:
        raise CourseError(str(error).replace("headers=", "--header")) from None
