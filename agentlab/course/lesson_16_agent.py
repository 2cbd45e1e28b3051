"""The agent that lesson 16 builds. This file is generated from its cells: change those, not this."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from openai import OpenAI

from agentlab import Agent, Hook, Run, Tool
from agentlab.toolbox import editing_tools, standard_tools

ONE_CALL: dict[str, Any] = {"extra_body": {"stop": ["\n<tool_call>"]}}


def without_tools(client: OpenAI, model: str, *turns: str) -> str:
    """The turns are the user's and the assistant's, one after the other."""
    messages: Any = [{"role": ["user", "assistant"][place % 2], "content": text} for place, text in enumerate(turns)]
    reply = client.chat.completions.create(model=model, messages=messages, max_tokens=150)
    return reply.choices[0].message.content or ""


TABLES = """Write one SQLite query for each question.
products(name, category, price, stock) is what we sell. sales(name, quantity, city, ordered_on) is what was ordered."""
SQL_EXAMPLES = [
    f"{TABLES}\n\nHow many lamps are left?",
    "SELECT stock FROM products WHERE name = 'Lamp'",
    "How many sofas were ordered?",
    "SELECT SUM(quantity) FROM sales WHERE name = 'Sofa'",
    "Which garden product costs the least?",
    "SELECT name FROM products WHERE category = 'garden' ORDER BY price LIMIT 1",
    "马德里有几个订单？",
    "SELECT COUNT(*) FROM sales WHERE city = 'Madrid'",
]
EASY_TABLES = """WITH products AS (
    SELECT id, name COLLATE NOCASE AS name, category COLLATE NOCASE AS category, price, stock FROM main.products
), sales AS (SELECT name, quantity, city, ordered_on FROM orders JOIN products ON products.id = product_id)"""


@dataclass
class Specialist(Hook):
    client: OpenAI
    model: str
    question: str

    def before_call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
        if name != "query_database":
            return None
        return {"sql": f"{EASY_TABLES} {without_tools(self.client, self.model, *SQL_EXAMPLES, self.question)}"}


def safe_tools(workspace: Path | str) -> list[Tool]:
    *_, append_file, edit_file = editing_tools(workspace)
    return [*standard_tools(workspace, overwrite=False), append_file, edit_file]


def changes(run: Run) -> str:
    writers = ("write_file", "append_file", "edit_file")
    done = {call.id for call in run.calls if call.tool in writers and call.state == "done"}
    calls = [call["function"] for each in run.messages for call in each.get("tool_calls", ()) if call["id"] in done]
    files = [f"{json.loads(call['arguments'])['path']} by {call['name']}" for call in calls]
    return f"[Changed: {', '.join(files)}.]" if files else "[Nothing was changed.]"


def with_answer(run: Run, text: str) -> Run:
    *events, last_reply, stop = run.events
    messages = [*run.messages[:-1], {"role": "assistant", "content": text}]
    return replace(run, answer=text, messages=messages, events=[*events, replace(last_reply, text=text), stop])


class TunedAgent:
    def __init__(self, workspace: Path | str, client: OpenAI, model: str, approve: Any = None) -> None:
        self.tools, self.client, self.model, self.approve = safe_tools(workspace), client, model, approve

    def run(self, question: str) -> Run:
        hooks = [Specialist(self.client, self.model, question)]
        agent = Agent(self.tools, self.client, self.model, approve=self.approve, hooks=hooks, max_steps=8, **ONE_CALL)
        run = agent.run(question)
        if run.stop_reason != "answered":
            return run
        answer = run.answer if run.calls else without_tools(self.client, self.model, question)
        return with_answer(run, f"{answer}\n{changes(run)}")


tuned_agent = TunedAgent
