"""`astream`: a hook pushes a run's events, and your code pulls them. A queue joins the two."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, Self

from agentlab.events import Event
from agentlab.run import Answer, Run

Start = Callable[[Callable[[Event], object]], Coroutine[Any, Any, Run[Answer]]]  # starts the run, with one more hook


class EventStream(Generic[Answer]):
    """Use it with `async with`. Leaving the block cancels the run, unless it has ended."""

    def __init__(self, run: Run[Answer], start: Start[Answer]) -> None:
        self.run, self._start = run, start
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()  # None follows the last
        self._task: asyncio.Task[Run[Answer]] | None = None

    async def __aenter__(self) -> Self:
        if self._task:
            raise RuntimeError("A stream can be used once.")
        loop = asyncio.get_running_loop()  # an event may come from a tool's thread
        self._task = loop.create_task(
            self._start(lambda event: loop.call_soon_threadsafe(self._events.put_nowait, event))
        )
        self._task.add_done_callback(self._ended)
        try:
            await asyncio.sleep(0)  # a task that is cancelled before it begins would leave the run open
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        return self

    def _ended(self, task: "asyncio.Task[Run[Answer]]") -> None:
        self._events.put_nowait(None)
        if not task.cancelled():
            task.exception()  # the run holds any error, so asyncio need not log one that nobody has read

    async def __aexit__(self, *exception: object) -> None:
        if self._task and not self._task.done():
            if self.run.stop_reason == "running":
                self._task.cancel()
            await asyncio.wait([self._task])

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        if self._task is None:
            raise RuntimeError(
                "Write `async with agent.astream(...) as stream:`, and read the stream inside the block."
            )
        if (event := await self._events.get()) is not None:
            return event
        self._events.put_nowait(None)  # for whoever reads again
        if not self._task.cancelled():
            self._task.result()  # an AgentError is raised here, after the last event
        raise StopAsyncIteration
