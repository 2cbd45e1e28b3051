"""`isolate=True`: a tool runs in a new Python process, because a process can be killed whatever it is doing.

cloudpickle sends the function by value, so one from a notebook cell works, and nothing relies on fork. The child
passes its prompts and its progress to the parent over the same pipes that carry the job and the result.
"""

import contextlib
import io
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from agentlab.drivers import keeper
from agentlab.errors import ToolError, safe_message
from agentlab.guards.nesting import Scope

CHILD = "import sys; sys.path[:] = sys.argv[1:]; from agentlab.drivers.child import main; main()"
EXIT_SECONDS = 5


class Process:
    """The parent's end. Leaving the `with` block kills the child and whatever it started."""

    def __init__(self, work: Callable[[], Any], scope: Scope) -> None:
        self.started: list[Any] = []  # by the tool. Once the child has gone, nothing leads to them.
        try:
            self.job, self.scope = pickled((work, scope.max_depth, scope.path)), scope
        except Exception as error:
            why = safe_message(error, "copying")
            raise ToolError(f"isolate=True must copy the tool and all it uses to another process: {why}") from None

    def __enter__(self) -> "Process":
        command = keeper.kept([sys.executable, "-c", CHILD, *map(str, sys.path)])
        self.child: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        return self

    def __exit__(self, *exception: object) -> None:
        keeper.kill(self.child, self.started)
        for pipe in (self.child.stdin, self.child.stdout):
            with contextlib.suppress(OSError):
                pipe.close()

    def start(self) -> None:
        send(self.child.stdin, self.job)
        self.result()  # the first result only says that the job has been loaded

    def result(self) -> Any:
        while True:
            try:
                kind, value = pickle.load(self.child.stdout)
            except EOFError:
                raise ToolError("the tool's process ended without a result") from None
            if kind == "return":
                return value
            if kind == "raise":
                raise value
            send(self.child.stdin, pickle.dumps(getattr(self.scope.host, kind)(*value)))

    def finish(self) -> None:
        """Let the child exit as any program does, which writes out what its files still hold."""
        self.started = keeper.descendants(self.child.pid)
        self.child.stdin.close()
        self.child.wait(EXIT_SECONDS)


def send(pipe: Any, message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def pickled(value: Any) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if hasattr(type(item), "_state_for_another_process"):  # a Tool
                return object.__new__, (type(item),), item._state_for_another_process()
            return super().reducer_override(item)

    Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()
