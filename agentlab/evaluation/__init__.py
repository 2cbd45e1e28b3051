"""Measure an agent on tasks, with a runner that can be interrupted. docs/evaluation.md is the manual."""

from agentlab.evaluation.conversations import save_conversations
from agentlab.evaluation.judge import mentions
from agentlab.evaluation.runner import evaluate, plan
from agentlab.evaluation.saved import load_results
from agentlab.evaluation.task_files import load_tasks
from agentlab.evaluation.tasks import Task

__all__ = ["Task", "evaluate", "load_results", "load_tasks", "mentions", "plan", "save_conversations"]
