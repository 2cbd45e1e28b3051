"""A tool-calling agent that is small enough to read. Start with loop.py.

The names in `__all__` are the public API of the core. The modules behind them are not.
"""

import importlib
from typing import TYPE_CHECKING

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

__version__ = "0.3.0"
__all__ = ["Agent", "AgentError", "Run", "Tool", "cancelled", "progress", "tool", "Event", "Hook", "StopRun"]
__all__ += [
    "PAUSE",
    "ApprovalRequest",
    "InputApprover",
    "Deny",
    "ToolError",
    "RunContext",
    "count_usage",
    "EventStream",
]

if TYPE_CHECKING:
    from agentlab.agent import Agent
else:

    def __getattr__(name: str) -> type:
        if name == "Agent":  # it needs the openai SDK, which would add a second to every call of an isolated tool
            return importlib.import_module("agentlab.agent").Agent
        raise AttributeError(f"module 'agentlab' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
