"""What only the lessons need: where replies come from, a scratch folder, and the exercises."""

from agentlab.course.exercises import add_exercise, check, hint, solution
from agentlab.course.exercises.broken import broken_runs
from agentlab.course.exercises.scoring import scorecard
from agentlab.course.folders import need, scratch_folder
from agentlab.course.lesson_16_agent import TunedAgent as tuned_agent
from agentlab.course.sources import connect, scripted
from agentlab.testing import asks_for, async_twin
from agentlab.testing.recordings import NotRecorded

__all__ = [
    "NotRecorded",
    "add_exercise",
    "asks_for",
    "async_twin",
    "broken_runs",
    "check",
    "connect",
    "hint",
    "need",
    "scorecard",
    "scratch_folder",
    "scripted",
    "solution",
    "tuned_agent",
]
