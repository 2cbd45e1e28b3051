"""The course's sets of tasks. They are model-written, and were fixed before any model had run them."""

from pathlib import Path

from agentlab.evaluation import Task, evaluate, load_results, load_tasks, mentions, plan

__all__ = [
    "GENERAL",
    "HARDER",
    "HELD_OUT",
    "TASKS",
    "UNSEEN",
    "Task",
    "evaluate",
    "load_results",
    "load_tasks",
    "mentions",
    "plan",
]

TASKS = load_tasks(Path(__file__).with_name("tasks.jsonl"))
HELD_OUT = load_tasks(Path(__file__).with_name("held_out.jsonl"))  # not to be looked at while tuning
UNSEEN = load_tasks(Path(__file__).with_name("unseen.jsonl"))  # nor these, which lesson 16 reports on
HARDER = load_tasks(Path(__file__).with_name("harder.jsonl"))  # held out too. They need `editing_tools`.
GENERAL = load_tasks(Path(__file__).with_name("general.jsonl"))  # held out too. They need no tool.
