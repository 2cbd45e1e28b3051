"""`agentlab ask`: the five-tool agent in a terminal."""

import argparse
import itertools
from pathlib import Path

import openai

from agentlab import Agent, AgentError, ToolError, trace
from agentlab.cli.printing import Printer
from agentlab.course import endpoint, fallthrough, in_notebook, scratch_folder, sources
from agentlab.course.errors import CourseError
from agentlab.permissions import InputApprover
from agentlab.text import visible
from agentlab.toolbox import standard_tools

RECORDED_QUESTIONS = [
    "What is the weather in Paris?",
    "What is the weather in Paris and in Tokyo?",
    "北京今天天气怎么样？",
    "What is 1234 * 5678?",
    "How many products are in the database?",
    "Write 'Buy more tea' to todo.txt, then read the file back.",
]


def ask(args: argparse.Namespace) -> int:
    question = " ".join(args.question).strip()
    source = sources.choose("ask")
    is_new = not source.live and (question not in RECORDED_QUESTIONS or endpoint.api() != "chat")
    if is_new and not fallthrough.can_go_live():
        if question in RECORDED_QUESTIONS:
            raise CourseError(f"The recordings hold Chat Completions only.\n{fallthrough.how_to_go_live()}")
        listed = "".join(f'  agentlab ask "{recorded}"\n' for recorded in RECORDED_QUESTIONS)
        raise CourseError(f"That question was not recorded. These were:\n{listed}{fallthrough.how_to_go_live()}")
    if is_new:
        source = sources.local_behind(source)
    in_notebook.label(source.description, local=is_new)
    # A recorded model cannot react to what is in your folder, so it gets an empty one.
    workspace = args.workspace or (Path.cwd() if source.live else scratch_folder())
    print(f"Workspace: {workspace if args.workspace or source.live else 'a temporary folder'}\n")
    try:
        tools = standard_tools(workspace, live_weather=args.live_weather, database=args.database)
    except (ToolError, ValueError, ImportError) as error:
        raise CourseError(visible(str(error))) from None
    agent = Agent(
        tools, source.client, source.model, approve=InputApprover(), hooks=[Printer()], stream=True, api=endpoint.api()
    )
    try:
        run = agent.run(question)
    except AgentError as error:
        if isinstance(error.__cause__, openai.APIError):
            raise CourseError(endpoint.explain(error.__cause__, source.client)) from None
        raise
    print(visible(trace.title(run.model, run.events)))
    if run.stop_reason != "answered":
        raise CourseError(f"Stopped ({run.stop_reason}): {trace.STOPS[run.stop_reason]}.")
    return 0


def record_every_branch() -> None:
    """Ask each recorded question under every sequence of Allow and Deny that it can meet."""
    source = sources.choose("ask")
    for question in RECORDED_QUESTIONS:
        to_try: list[list[bool]] = [[]]
        while to_try:
            decided = to_try.pop()
            made = _decisions_made(source, question, decided)
            to_try += [[*made[:place], False] for place in range(len(decided), len(made))]


def _decisions_made(source: sources.Source, question: str, decided: list[bool]) -> list[bool]:
    answers = itertools.chain(decided, itertools.repeat(True))
    tools = standard_tools(scratch_folder())
    run = Agent(tools, source.client, source.model, approve=lambda _: next(answers), stream=True).run(question)
    return [event.status == "allowed" for event in run.events if event.kind == "approval"]
