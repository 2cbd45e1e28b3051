"""A tool-calling agent that is small enough to read. Start with loop.py.

The names in `__all__` are the public API of the core. The modules behind them are not.
"""

from typing import TYPE_CHECKING

from agentlab import lazy

__version__ = "0.3.0"
__all__ = [
    "Agent",
    "AgentError",
    "ApprovalRequest",
    "Deny",
    "Event",
    "EventStream",
    "Hook",
    "InputApprover",
    "PAUSE",
    "Run",
    "RunContext",
    "StopRun",
    "Tool",
    "ToolError",
    "cancelled",
    "count_usage",
    "progress",
    "tool",
]

if TYPE_CHECKING:
    from agentlab.agent import Agent
    from agentlab.cancel import cancelled
    from agentlab.errors import ToolError
    from agentlab.events import Event
    from agentlab.guards.nesting import count_usage, progress
    from agentlab.hooks import Hook, StopRun
    from agentlab.permissions import PAUSE, ApprovalRequest, Deny, InputApprover
    from agentlab.run import AgentError, Run
    from agentlab.streaming import EventStream
    from agentlab.tools import Tool, tool
    from agentlab.tools.run_context import RunContext
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "agentlab.agent": ["Agent"],
            "agentlab.cancel": ["cancelled"],
            "agentlab.errors": ["ToolError"],
            "agentlab.events": ["Event"],
            "agentlab.guards.nesting": ["count_usage", "progress"],
            "agentlab.hooks": ["Hook", "StopRun"],
            "agentlab.permissions": ["PAUSE", "ApprovalRequest", "Deny", "InputApprover"],
            "agentlab.run": ["AgentError", "Run"],
            "agentlab.streaming": ["EventStream"],
            "agentlab.tools": ["Tool", "tool"],
            "agentlab.tools.run_context": ["RunContext"],
        },
    )

    def __dir__() -> list[str]:
        return __all__
