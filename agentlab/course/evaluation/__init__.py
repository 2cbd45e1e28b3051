"""Lesson 10's suite of tasks, and a runner that can be interrupted. docs/evaluation.md is the manual."""

from agentlab.course.evaluation.runner import evaluate, plan
from agentlab.course.evaluation.task_files import HELD_OUT, TASKS, UNSEEN, load_tasks
from agentlab.course.evaluation.tasks import Task, mentions

__all__ = ["HELD_OUT", "TASKS", "UNSEEN", "Task", "evaluate", "load_tasks", "mentions", "plan"]
