"""The two ways to wait: `run()` blocks its thread, and `arun()` awaits. That is all that differs between them.

Work that is under way is a Job, wherever it runs: on this thread, on another, or on an event loop.
"""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent import futures
from typing import Any, TypeVar

from agentlab.cancel import TICK, CancelToken
from agentlab.errors import ToolError

T = TypeVar("T")
GRACE = 1.0  # seconds for a cancelled task to clean up

# An async tool that calls run() blocks its own event loop, so the async tools of that inner run need another.
_depth = contextvars.ContextVar("depth", default=0)
_shared_loops: dict[tuple[int, int], asyncio.AbstractEventLoop] = {}
_one_new_loop = threading.Lock()


class Job(futures.Future[Any]):
    abort: Callable[[], object] | None = None  # a task can be cancelled. A thread cannot.
    loop: asyncio.AbstractEventLoop | None = None
    signal: "asyncio.Future[None] | None" = None

    def do(self, work: Callable[[], Any]) -> None:
        try:
            self.set_result(work())
        except BaseException as error:
            self.set_exception(error)

    def value(self) -> Any:
        """As `result`, but work that was cancelled from inside must not pass for a cancel of the task that waits."""
        if isinstance(error := self.exception(), asyncio.CancelledError):
            raise futures.CancelledError from error
        return self.result()


def here(work: Callable[[], Any]) -> Job:
    contextvars.copy_context().run((job := Job()).do, work)
    return job


def in_thread(work: Callable[[], Any]) -> Job:
    """A daemon, or Python would wait for it at exit. It gets our context variables, since the guards live in those."""
    threading.Thread(target=contextvars.copy_context().run, args=[(job := Job()).do, work], daemon=True).start()
    return job


def on_loop(awaitable: Awaitable[Any], loop: asyncio.AbstractEventLoop) -> Job:
    async def main() -> None:
        _depth.set(_depth.get() + 1)
        try:
            job.set_result(await awaitable)
        except BaseException as error:  # out of a task, even SystemExit would end the whole loop
            job.set_exception(error)

    job = Job()
    job.loop, job.abort = loop, asyncio.run_coroutine_threadsafe(main(), loop).cancel
    return job


def shared_loop(depth: int) -> asyncio.AbstractEventLoop:
    """Under run(), all async code shares this, so that a connection pool made in one call works in the next."""
    key = os.getpid(), depth  # a forked process has lost the thread
    with _one_new_loop:
        if key not in _shared_loops:
            _shared_loops[key] = asyncio.new_event_loop()
            threading.Thread(target=_shared_loops[key].run_forever, daemon=True).start()
    return _shared_loops[key]


def drive(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits through Blocking alone. It never suspends, so it needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise RuntimeError("it waited for something other than its waiter")


class Waiter(ABC):
    tick: float

    def __init__(self, loop: Callable[[], asyncio.AbstractEventLoop]) -> None:
        self.loop, self.turn = loop, asyncio.Lock()
        self.last_turn = here(lambda: None)

    @abstractmethod
    def start(self, work: Callable[[], Any]) -> Job:
        """Call a function that may block."""

    @abstractmethod
    def fork(self, coroutine: Coroutine[Any, Any, Any]) -> Job:
        """Run a part of the loop beside the rest."""

    @abstractmethod
    async def sleep(self, job: Job, seconds: float) -> None:
        """Wait for the job, but no longer than this."""

    async def call(
        self, work: Callable[[], Any], token: CancelToken, timeout: float | None = None, apart: bool = False
    ) -> Job:
        """Finish a function, plain or async. `apart` keeps it off this thread, so that we can stop waiting for it."""
        start = here if inspect.iscoroutinefunction(work) else in_thread if apart else self.start
        ticks = token.ticks(timeout, self.tick)
        job = await self._wait(start(work), ticks)
        if job.exception() is None and inspect.isawaitable(job.result()):
            job = await self._wait(on_loop(job.result(), self.loop()), ticks)
        return job

    async def wait(self, job: Job, token: CancelToken, timeout: float | None = None) -> Job:
        """The job, finished. Or Cancelled, or TimedOut."""
        return await self._wait(job, token.ticks(timeout, self.tick))

    async def _wait(self, job: Job, ticks: Iterator[float]) -> Job:
        try:
            while not job.done():
                await self.sleep(job, next(ticks))
            return job
        finally:
            await self.abandon(job)

    async def abandon(self, job: Job) -> None:
        if job.abort and not job.done():
            job.abort()
            await self.sleep(job, GRACE)

    def in_turn(self, awaitable: Awaitable[Any]) -> Job:
        """For async hooks: each begins when the one before has ended. Any thread may call this."""

        async def when_free() -> Any:
            async with self.turn:
                return await awaitable

        job = self.last_turn = on_loop(when_free(), self.loop())
        job.abort = None  # a run that is stopped still tells its hooks so
        return job


class Blocking(Waiter):
    tick = TICK

    def __init__(self, loop: Callable[[], asyncio.AbstractEventLoop] | None = None) -> None:
        super().__init__(loop or functools.partial(shared_loop, _depth.get()))

    def start(self, work: Callable[[], Any]) -> Job:
        return here(work)

    def fork(self, coroutine: Coroutine[Any, Any, Any]) -> Job:
        return in_thread(lambda: drive(coroutine))

    async def sleep(self, job: Job, seconds: float) -> None:
        if job.loop and job.loop is asyncio.events._get_running_loop():
            raise ToolError("an async tool is blocking its event loop. Call plain tools with asyncio.to_thread")
        futures.wait([job], seconds)


class Awaiting(Waiter):
    tick = 0.1  # a service may have thousands of runs waiting

    def __init__(self) -> None:
        running = asyncio.get_running_loop()
        super().__init__(lambda: running)

    def start(self, work: Callable[[], Any]) -> Job:
        return in_thread(work)

    def fork(self, coroutine: Coroutine[Any, Any, Any]) -> Job:
        return on_loop(coroutine, self.loop())

    async def sleep(self, job: Job, seconds: float) -> None:
        def wake(job: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                self.loop().call_soon_threadsafe(signal.set_result, None)

        if job.signal is None:
            signal = job.signal = self.loop().create_future()
            job.add_done_callback(wake)
        await asyncio.wait([job.signal], timeout=seconds)
