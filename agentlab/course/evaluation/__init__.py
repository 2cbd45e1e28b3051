"""The course's sets of tasks. They are model-written, and were fixed before any model had run them."""

from pathlib import Path

from agentlab.evaluation import Task, evaluate, load_results, load_tasks, mentions, plan

__all__ = [
    "FINAL",
    "FINAL_HARDER",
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
HARDER = load_tasks(Path(__file__).with_name("harder.jsonl"))  # these need `editing_tools`
GENERAL = load_tasks(Path(__file__).with_name("general.jsonl"))  # these need no tool
# Lesson 20's data was designed with UNSEEN and HARDER in view, so it reports on new sets of the same two kinds.
FINAL = load_tasks(Path(__file__).with_name("final.jsonl"))
FINAL_HARDER = load_tasks(Path(__file__).with_name("final_harder.jsonl"))
