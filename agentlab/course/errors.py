"""The one error that the course's commands and helpers raise on purpose."""

from agentlab.errors import UserError as CourseError

__all__ = ["CourseError"]
