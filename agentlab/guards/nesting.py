"""What a running tool is inside of. The loop never sees one tool call another, so this is how a run still guards that.

A call's scope is a context variable. `asyncio.to_thread` and `copy_context().run` hand it on, and a plain thread has
none. It expires when the call ends.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from agentlab.cancel import CancelToken, current_token, setting
from agentlab.errors import ToolError
from agentlab.events import Usage
from agentlab.permissions import ApprovalRequest, Decision
from agentlab.text import Json


@dataclass(frozen=True)
class Link:
    """One call in a chain of calls. Two are equal if they have the same tool and the same arguments."""

    name: str = field(compare=False)
    tool_id: str
    arguments: str


class Host(Protocol):
    """The run that a tool works for. In an isolated tool's process, a stand-in passes these on through a pipe."""

    def call(self, tool: Any, work: Callable[[], Any], arguments: Json, outer: "Scope") -> Any: ...
    def ask(self, request: ApprovalRequest) -> Decision: ...
    def report(self, kind: str, text: str, fraction: float | None) -> None: ...
    def spend(self, usage: Usage, tokens: int) -> None: ...
    def is_out_of_tokens(self) -> bool: ...


@dataclass(frozen=True)
class Scope:
    host: Host
    token: CancelToken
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
            return replace(self, token=CancelToken(self.token), path=(*self.path, link))
        self.host.report("guard", problem, None)  # the tool may catch the exception, but the run should still show it
        raise ToolError(problem)

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        with setting(current_scope, self), setting(current_token, self.token):
            yield


current_scope: ContextVar[Scope | None] = ContextVar("current_scope", default=None)


def live_scope() -> Scope | None:
    scope = current_scope.get()
    return None if scope is None or scope.token.ended else scope


def progress(fraction: float | None = None, text: str = "") -> None:
    """For a long tool to say how far it has got, from 0 to 1. Outside a run it does nothing."""
    if scope := live_scope():
        scope.host.report("progress", str(text), None if fraction is None else max(0.0, min(1.0, float(fraction))))


def count_usage(usage: Any) -> None:
    """In a tool or in `before_request`: count the `usage` of a request of your own against the run's budget."""
    if usage is not None and (scope := live_scope()):
        counted = Usage.from_server(usage if isinstance(usage, dict) else vars(usage))
        scope.host.spend(counted, counted.total_tokens)
