"""`isolate=True`: a tool runs in a new Python process, because a process can be killed whatever it is doing.

cloudpickle sends the function by value, so one from a notebook cell works, and nothing relies on fork. The child
passes its prompts and its progress to the parent over the same pipes that carry the job and the result.
"""

import contextlib
import functools
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from agentlab.drivers import keeper
from agentlab.drivers.waiting import Blocking, drive
from agentlab.guards.cancel import Stop
from agentlab.guards.nesting import Scope, current_scope
from agentlab.guards.threads import watching
from agentlab.permissions import Denied
from agentlab.tools import results

CHILD = "import sys; sys.path[:] = sys.argv[1:]; from agentlab.drivers.process import child; child()"
EXIT_SECONDS = 5


class Process:
    """The parent's end. Leaving the `with` block kills the child and whatever it started."""

    def __init__(self, work: Callable[[], Any], scope: Scope) -> None:
        self.started: list[Any] = []  # by the tool. Once the child has gone, nothing leads to them.
        try:
            self.job, self.scope = _pickled((work, scope.call, scope.max_depth, scope.path)), scope
        except Exception as error:
            raise TypeError(f"isolate=True must copy the tool and all it uses to another process: {error}") from None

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
        _send(self.child.stdin, self.job)
        self.result()  # the first result only says that the job has been loaded

    def result(self) -> Any:
        while True:
            try:
                kind, value = pickle.load(self.child.stdout)
            except EOFError:
                raise RuntimeError("the tool's process ended without a result") from None
            if kind == "return":
                return value
            if kind == "raise":
                raise value
            try:
                reply = getattr(self.scope, kind)(*value)
            except Denied as error:
                reply = error
            _send(self.child.stdin, pickle.dumps(reply))

    def finish(self) -> None:
        """Let the child exit as any program does, which writes out what its files still hold."""
        self.started = keeper.descendants(self.child)
        self.child.stdin.close()
        self.child.wait(EXIT_SECONDS)


def child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    incoming, outgoing, one_at_a_time = open(os.dup(0), "rb"), open(os.dup(1), "wb"), threading.Lock()  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the tool prints must not land in the pipe

    def to_parent(kind: str, *value: Any) -> Any:
        with one_at_a_time:
            _send(outgoing, _pickled((kind, value)))
            if isinstance(reply := pickle.load(incoming), Denied):
                raise reply
            return reply

    try:
        work, call, max_depth, path = pickle.load(incoming)
        ask, tell, spend = (functools.partial(to_parent, kind) for kind in ("ask", "tell", "spend"))
        current_scope.set(Scope(ask, tell, spend, call, max_depth, path))
        _send(outgoing, pickle.dumps(("return", None)))
        with watching():
            kind, value = "return", drive(Blocking().call(work, Stop())).result()
    except BaseException as error:
        kind, value = "raise", error
    try:
        pickle.loads(message := _pickled((kind, value)))
    except Exception:  # it cannot make the journey, so its text goes
        plain = results.as_text(value) if kind == "return" else RuntimeError(f"{type(value).__name__}: {value}")
        message = pickle.dumps((kind, plain))
    sys.stdout.flush()
    _send(outgoing, message)
    incoming.read()  # stay until the parent has looked for what the tool started


def _send(pipe: Any, message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _pickled(value: Any) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if hasattr(type(item), "_state_for_another_process"):  # a Tool
                return object.__new__, (type(item),), item._state_for_another_process()
            return super().reducer_override(item)

    Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()
