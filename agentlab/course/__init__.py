"""What only the lessons need: where replies come from, a scratch folder, and the exercises."""

from typing import TYPE_CHECKING

from agentlab import lazy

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

if TYPE_CHECKING:
    from agentlab.course.exercises import add_exercise, check, hint, solution
    from agentlab.course.exercises.broken import broken_runs
    from agentlab.course.exercises.scoring import scorecard
    from agentlab.course.folders import need, scratch_folder
    from agentlab.course.lesson_16_agent import tuned_agent
    from agentlab.course.sources import connect, scripted
    from agentlab.testing import asks_for, async_twin
    from agentlab.testing.recordings import NotRecorded
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "agentlab.course.exercises": ["add_exercise", "check", "hint", "solution"],
            "agentlab.course.exercises.broken": ["broken_runs"],
            "agentlab.course.exercises.scoring": ["scorecard"],
            "agentlab.course.folders": ["need", "scratch_folder"],
            "agentlab.course.lesson_16_agent": ["tuned_agent"],
            "agentlab.course.sources": ["connect", "scripted"],
            "agentlab.testing": ["asks_for", "async_twin"],
            "agentlab.testing.recordings": ["NotRecorded"],
        },
    )

    def __dir__() -> list[str]:
        return __all__
