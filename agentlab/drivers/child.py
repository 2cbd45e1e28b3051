"""The process of an isolated tool. process.py is the parent's end."""

import os
import pickle
import signal
import sys
import threading
import traceback
from typing import Any, BinaryIO

from agentlab.cancel import CancelToken
from agentlab.drivers.functions import call_from_a_tool
from agentlab.drivers.process import pickled, send
from agentlab.drivers.waiting import Blocking, drive
from agentlab.errors import ToolError
from agentlab.guards.nesting import Scope
from agentlab.tools import results


class Parent:
    """The scope's host. Calls of other tools are made here, and any other method is passed on to the real host."""

    call = staticmethod(call_from_a_tool)

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self.incoming, self.outgoing, self.lock = incoming, outgoing, threading.Lock()

    def __getattr__(self, method: str) -> Any:
        def pass_on(*arguments: Any) -> Any:
            with self.lock:
                send(self.outgoing, pickled((method, arguments)))
                return pickle.load(self.incoming)

        return pass_on


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    incoming, outgoing = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the tool prints must not land in the pipe
    try:
        work, max_depth, path = pickle.load(incoming)
        send(outgoing, pickle.dumps(("return", None)))
        with Scope(Parent(incoming, outgoing), CancelToken(), max_depth, path).as_current():
            kind, value = "return", drive(Blocking().call(work, CancelToken())).result()
    except BaseException as error:
        error.add_note(f"In the tool's own process:\n{traceback.format_exc()}")  # pickling drops the traceback
        kind, value = "raise", error
    try:
        pickle.loads(message := pickled((kind, value)))
    except Exception:
        message = pickled((kind, results.as_text(value) if kind == "return" else _plain_error(value)))
    sys.stdout.flush()
    send(outgoing, message)
    incoming.read()  # stay until the parent has looked for what the tool started


def _plain_error(error: BaseException) -> Any:
    """For one that cannot be pickled: another, with the same name and message."""
    if isinstance(error, ToolError):
        return ToolError(str(error))
    return type(type(error).__name__, (Exception,), {})(*error.__notes__)
