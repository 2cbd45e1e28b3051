"""Keep the threads that a tool starts inside its run.

Python starts a thread with no context variables, and has no hook to change that. So from the first tool call on,
`Thread.start` and `ThreadPoolExecutor.submit` are wrapped, as tracing libraries wrap them, to hand on these three.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from agentlab.guards.cancel import current_stop
from agentlab.guards.nesting import current_scope

traced = ContextVar("traced", default=False)  # whether we know for whom this thread works
_running: list[None] = []  # one item for each tool call that is under way, in any run


@contextlib.contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """For the length of a tool call."""
    _wrap()
    _running.append(None)
    try:
        yield
    finally:
        _running.pop()


def may_work_for_a_tool() -> bool:
    """A thread that no tool started may still have been handed work by one, as through a queue."""
    return bool(_running) and not traced.get() and threading.current_thread() is not threading.main_thread()


def _with_our_context(function: Callable[..., Any]) -> Callable[..., Any]:
    scope, known = current_scope.get(), not may_work_for_a_tool()
    stop = current_stop.get() if scope else None

    def call(*args: Any, **kwargs: Any) -> Any:
        with setting(current_scope, scope), setting(current_stop, stop), setting(traced, known):
            return function(*args, **kwargs)

    return call


@functools.cache
def _wrap() -> None:
    plain_start, plain_submit = threading.Thread.start, ThreadPoolExecutor.submit

    def start(self: threading.Thread) -> None:
        if current_scope.get():
            self.run = _with_our_context(self.run)  # type: ignore[method-assign]
        plain_start(self)

    def submit(self: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return plain_submit(self, _with_our_context(function), *args, **kwargs)

    threading.Thread.start, ThreadPoolExecutor.submit = start, submit  # type: ignore[method-assign, assignment]
