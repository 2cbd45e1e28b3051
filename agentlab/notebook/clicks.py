"""Hear a click on a button while a cell is still running.

A click reaches the kernel as a message on its shell socket, and queues there behind the running cell, which is waiting
for that click. So we listen at the socket, take out the clicks on our own buttons, and pass everything else on.
A page that has been reloaded asks the kernel who it is and which widgets it has, so those are answered here too.

This is the only file that uses private names of ipykernel and pyzmq. The tests try it in JupyterLab.
"""

import contextlib
import functools
import importlib.metadata
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agentlab.cancel import CancelToken, current_token
from agentlab.text import Json


@dataclass(frozen=True)
class Listener:
    on_click: Callable[[], object]
    request: Json  # the message that started the waiting cell
    token: CancelToken | None


_listeners: dict[str, Listener] = {}  # by the id of a button's channel
_abandoned: set[str] = set()  # requests whose cell has been run again, which has cleared their buttons away
_pages_opened: list[datetime] = []  # by the browser's clock
_drawn: set[str] = set()  # the buttons that have been drawn since a page last opened


def kernel() -> Any:
    """The Jupyter kernel that we are running in, or None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None)


def someone_is_there() -> bool:
    """Whether a person started this cell. It is false under nbval, nbclient and nbconvert, and outside a notebook."""
    request = kernel().get_parent("shell") if kernel() else {}
    started_by_a_widget = request.get("msg_type") == "comm_msg"
    by_a_person = started_by_a_widget or bool(request.get("content", {}).get("allow_stdin"))
    return by_a_person and request.get("msg_id") not in _abandoned


def pages_opened() -> int:
    """How often a page has connected to this kernel while we listened. A reload counts."""
    return len(_pages_opened)


def is_lost_in_a_reload(buttons: Iterable[Any]) -> bool:
    """Whether a page has opened since the running cell was started, and no page has drawn these buttons since."""
    is_newer = bool(_pages_opened) and kernel().get_parent("shell")["header"]["date"] < _pages_opened[-1]
    return is_newer and not any(button.model_id in _drawn for button in buttons)


def can_hear_clicks() -> bool:
    return someone_is_there() and _tap_the_socket()


@contextlib.contextmanager
def listening(button: Any, on_click: Callable[[], object]) -> Iterator[None]:
    """`on_click` runs on the kernel's own thread, so it should only set a flag."""
    channel = button.model_id
    button._view_count = 0  # from now on, a page reports each time that it draws this button
    _listeners[channel] = Listener(on_click, kernel().get_parent("shell") if kernel() else {}, current_token.get())
    try:
        yield
    finally:
        _listeners.pop(channel, None)
        _drawn.discard(channel)
        button.disabled = True


@functools.cache
def _tap_the_socket() -> bool:
    """Do it once, and say whether this kernel allows it. Older ones, such as Colab's, do not."""
    if importlib.metadata.version("ipywidgets").startswith("7."):  # its buttons cannot be brought into view
        return False
    stream = getattr(kernel(), "shell_stream", None)
    deliver = getattr(stream, "_recv_callback", None)
    if not (stream and deliver and getattr(kernel(), "shell_channel_thread", None)):  # that thread came with version 7
        return False

    def sort(frames: list[Any]) -> Any:
        with contextlib.suppress(Exception):  # whatever we cannot read is the kernel's to deal with
            if _deal_with(frames, stream):
                return None
        return deliver(frames)

    stream.io_loop.add_callback(stream.on_recv, sort, copy=False)
    return True


def _deal_with(frames: list[Any], stream: Any) -> bool:
    """Whether this message was one that cannot wait for the running cell."""
    session = kernel().session
    sender, parts = session.feed_identities(frames, copy=False)
    # This checks the signature. Without the content, it does not yet count the message as having been received.
    message = session.deserialize(parts, content=False, copy=False)
    content, waiting = session.unpack(message["content"]), list(_listeners.values())
    if message["msg_type"] == "comm_open" and _asks_for_widgets(content):
        _drawn.clear()
        _pages_opened.append(message["header"]["date"])
    if not waiting:
        return False
    match message["msg_type"]:
        case "comm_msg" if content["comm_id"] in _listeners and content["data"].get("content") == {"event": "click"}:
            _listeners[content["comm_id"]].on_click()
        case "comm_msg" if content["comm_id"] in _listeners:  # the page reports that it has drawn the button
            _drawn.add(content["comm_id"])
            return False
        case "kernel_info_request":
            with _handling(message, waiting[0].request):
                session.send(stream, "kernel_info_reply", {"status": "ok", **kernel().kernel_info}, message, sender)
        case "comm_open" | "comm_msg" | "comm_close" if _asks_for_widgets(content):
            with _handling(message, waiting[0].request):
                kernel().shell_handlers[message["msg_type"]](stream, sender, message | {"content": content})
        case "execute_request":
            for listener in waiting:
                if message["metadata"].get("cellId", "") == listener.request["metadata"].get("cellId"):
                    _abandoned.add(listener.request["msg_id"])
                    (listener.token or CancelToken()).cancel()
            return False
        case _:
            return False
    return True


def _asks_for_widgets(content: Json) -> bool:
    channel = kernel().comm_manager.comms.get(content["comm_id"])
    return "jupyter.widget.control" in (content.get("target_name"), channel and channel.target_name)


@contextlib.contextmanager
def _handling(message: Json, running: Json) -> Iterator[None]:
    """A page takes a message for handled once the kernel has gone idle over it."""
    kernel()._publish_status("busy", "shell", message)
    yield
    kernel()._publish_status("idle", "shell", message)
    kernel()._publish_status("busy", "shell", running)
