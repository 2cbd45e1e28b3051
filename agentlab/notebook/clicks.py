"""Hear a click on a button while a cell is still running.

A click reaches the kernel as a message on its shell socket, and queues there behind the running cell, which is waiting
for that click. So we listen at the socket, take out the clicks on our own buttons, and pass everything else on.

This is the only file that uses private names of ipykernel and pyzmq. tests/test_browser.py tries it in JupyterLab.
"""

import contextlib
import functools
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agentlab.guards.cancel import TICK, cancelled

_listeners: dict[str, Callable[[], object]] = {}  # by the id of a button's channel


def kernel() -> Any:
    """The Jupyter kernel that we are running in, or None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None)


def someone_is_there() -> bool:
    """Whether a person started this cell. It is false under nbval, nbclient and nbconvert, and outside a notebook."""
    request = kernel().get_parent("shell") if kernel() else {}
    started_by_a_widget = request.get("msg_type") == "comm_msg"
    return started_by_a_widget or bool(request.get("content", {}).get("allow_stdin"))


def can_hear_clicks() -> bool:
    return someone_is_there() and _tap_the_socket()


def wait_for_click(buttons: Iterable[Any], timeout: float | None = 300) -> Any:
    """The first of these ipywidgets buttons to be clicked, or None if none is. Afterwards they are all disabled."""
    clicked: list[Any] = []
    end = time.monotonic() + (math.inf if timeout is None else timeout)
    with contextlib.ExitStack() as stack:
        for button in buttons:
            stack.enter_context(listening(button, functools.partial(clicked.append, button)))
        while can_hear_clicks() and not clicked and not cancelled() and time.monotonic() < end:
            time.sleep(TICK)
        return clicked[0] if clicked else None


@contextlib.contextmanager
def listening(button: Any, on_click: Callable[[], object]) -> Iterator[None]:
    """`on_click` runs on the kernel's own thread, so it should only set a flag."""
    channel = button.model_id
    _listeners[channel] = on_click
    try:
        yield
    finally:
        _listeners.pop(channel, None)
        button.disabled = True


@functools.cache
def _tap_the_socket() -> bool:
    """Do it once, and say whether this kernel allows it."""
    stream = getattr(kernel(), "shell_stream", None)
    deliver = getattr(stream, "_recv_callback", None)
    if not (stream and deliver and getattr(kernel(), "shell_channel_thread", None)):  # that thread came with version 7
        return False

    def sort(frames: list[Any]) -> Any:
        listener = _listeners and _listeners.get(_clicked(frames))
        return listener() if listener else deliver(frames)

    stream.io_loop.add_callback(stream.on_recv, sort, copy=False)
    return True


def _clicked(frames: list[Any]) -> str:
    """The channel of the button that this message is a click on, if it is one."""
    session = kernel().session
    with contextlib.suppress(Exception):  # whatever we cannot read is the kernel's to deal with
        # This checks the signature. Without the content, it does not yet count the message as having been received.
        message = session.deserialize(session.feed_identities(frames, copy=False)[1], content=False, copy=False)
        content = session.unpack(message["content"]) if message["msg_type"] == "comm_msg" else {}
        if content["data"]["content"] == {"event": "click"}:
            return str(content["comm_id"])
    return ""
