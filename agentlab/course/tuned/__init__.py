"""Lesson 16's agent. Code sets the order of the steps, and asks the model one small question at each."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import openai

from agentlab import Agent, Run
from agentlab.course import offline
from agentlab.course.scripts import Line, Script
from agentlab.course.tuned.shop import Shop
from agentlab.course.tuned.steps import GaveUp, Job
from agentlab.events import Usage
from agentlab.permissions import Approver
from agentlab.recovery.quoting import after_reasoning
from agentlab.text import Json
from agentlab.toolbox import standard_tools
from agentlab.wire import chat
from agentlab.wire.messages import Reply


def tuned_agent(
    workspace: Path | str, client: openai.OpenAI, model: str, approve: Approver | None = None
) -> "TunedAgent":
    """An agent for the five tools that gets more out of a small model. Guarded tools ask `approve`, as in `Agent`."""
    return TunedAgent(Path(workspace).expanduser(), client, model, approve)


class TunedAgent:
    def __init__(self, workspace: Path, client: openai.OpenAI, model: str, approve: Approver | None) -> None:
        self.workspace, self.client, self.model, self.approve = workspace, client, model, approve
        weather, query, *others = standard_tools(workspace)
        self.shop = Shop(query)
        self.tools = [weather, self.shop.tool, *others]

    def run(self, question: str) -> Run:
        """The job's steps pose as a model to an ordinary Agent, so permissions, limits and the trace are the usual."""
        spent: list[Usage] = []

        def ask(request: Json) -> Reply:
            completion = self.client.chat.completions.create(model=self.model, **request)
            reply = chat.read(completion if isinstance(completion, str) else completion.to_dict(warnings=False), "")
            spent.append(reply.usage)
            return replace(reply, message=reply.message | {"content": after_reasoning(reply.text)})

        steps = Job(question, ask, self.shop, self.workspace).steps()

        def respond(body: Json) -> Json:
            last = body["messages"][-1]
            try:
                line: Line = steps.send(last["content"]) if last["role"] == "tool" else next(steps)
            except StopIteration as end:
                line = end.value
            except GaveUp as reason:
                line = f"I could not finish. {reason}"
            usage = sum(spent, Usage())
            spent.clear()
            return cast(Json, Script([line]).respond(body)) | {"model": self.model, "usage": asdict(usage)}

        agent = Agent(self.tools, offline.client_for(respond), self.model, approve=self.approve, recover=False)
        return agent.run(question)
