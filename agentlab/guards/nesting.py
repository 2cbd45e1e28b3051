"""What a running tool is inside of. The loop never sees one tool call another, so this is how a run still guards that.

It is kept in a context variable, so each thread and each async task has its own, and nothing has to be unwound.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from agentlab.events import Usage
from agentlab.permissions import ApprovalRequest


class CallLoop(RuntimeError):
    """Tools call each other in a circle, or too deep. The message is for the model."""


@dataclass(frozen=True)
class Link:
    """One call in a chain of calls. Two are equal if they have the same tool and the same arguments."""

    name: str = field(compare=False)
    tool_id: str
    arguments: str


@dataclass(frozen=True)
class Scope:
    ask: Callable[[ApprovalRequest], None]  # returns, or raises Denied
    tell: Callable[[str, str, float | None], None]  # an event's kind, its text and a fraction
    spend: Callable[[Usage, int], bool]  # counts tokens against the run, and says whether its budget is used up
    call: Callable[..., Any]  # makes a call from here: see drivers/functions.py
    max_depth: int
    path: tuple[Link, ...] = ()

    def enter(self, link: Link) -> "Scope":
        """The scope of a call that is made from this one."""
        route = " → ".join(each.name for each in (*self.path, link))
        if link in self.path:
            problem = f"tools are calling each other in a circle, with the same arguments: {route}"
        elif len(self.path) >= self.max_depth:
            problem = f"tools are calling tools more than {self.max_depth} deep: {route}"
        else:
            return replace(self, path=(*self.path, link))
        self.tell("guard", problem, None)  # the tool may catch the exception, but the run should still show it
        raise CallLoop(problem)


current_scope: ContextVar[Scope | None] = ContextVar("current_scope", default=None)


def progress(fraction: float | None = None, text: str = "") -> None:
    """For a long tool to say how far it has got, from 0 to 1. Outside a run it does nothing."""
    if scope := current_scope.get():
        scope.tell("progress", str(text), None if fraction is None else max(0.0, min(1.0, float(fraction))))
