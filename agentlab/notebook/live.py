"""A run while it is going on: its text as it arrives, the state of each call, and a Stop button."""

import contextlib
import threading
import time
from contextvars import ContextVar

from agentlab import trace
from agentlab.cancel import CancelToken, current_token
from agentlab.drivers.waiting import in_thread
from agentlab.events import CallRecord, CallRecords, Event, follow_calls
from agentlab.hooks import Hook
from agentlab.language import tr
from agentlab.notebook import clicks
from agentlab.notebook.outputs import Output

REDRAW_SECONDS = 0.1
LAST_CALLS, LAST_CHARACTERS = 20, 4_000  # so that a redraw costs the same however long the run is
STATE_TONES = trace.RESULT_TONES | {"done": "good", "pending": "plain", "waiting": "warn", "running": "user"}


class LiveView(Hook):
    """Pass one in `hooks=[...]`. Where nobody is watching, as under nbval, it shows nothing."""

    def __init__(self) -> None:
        # Runs may share this view, side by side or one inside another's tool. Each has a context of its own.
        self._panel: ContextVar[Panel | None] = ContextVar("panel", default=None)

    def on_event(self, event: Event) -> None:
        if event.kind in ("question", "resume"):
            self._panel.set(
                Panel(current_token.get() or CancelToken(), event.seconds) if clicks.someone_is_there() else None
            )
        if panel := self._panel.get():
            panel.add(event)


class Panel:
    """The widgets of one run."""

    def __init__(self, token: CancelToken, seconds: float) -> None:
        import ipywidgets

        self.status, self.began = Status(), time.monotonic() - seconds
        self.lock, self.ended, self.until_the_end = threading.RLock(), threading.Event(), contextlib.ExitStack()
        self.body, stop = ipywidgets.HTML(), ipywidgets.Button(description=tr("Stop"), button_style="warning")
        self.until_the_end.enter_context(clicks.listening(stop, lambda: token.cancel()))
        self.token = token
        self.output = Output()
        self.output.show(ipywidgets.VBox([stop, self.body] if clicks.can_hear_clicks() else [self.body]))
        in_thread(self.keep_drawing)

    def add(self, event: Event) -> None:
        with self.lock:
            self.status.add(event)
        if event.kind not in ("delta", "progress"):  # those can come by the thousand, and wait for the next redraw
            self.draw()
        if event.kind == "stop":
            self.ended.set()
            self.until_the_end.close()
            self.output.finish(self.body.value, self.status.heading)

    def keep_drawing(self) -> None:
        while not self.ended.wait(REDRAW_SECONDS):
            self.draw()

    def draw(self) -> None:
        with self.lock:
            if self.token.reason and not self.status.is_over:
                self.status.heading = tr("Stopping, once the running tool has returned")
            self.body.value = self.status.as_html(time.monotonic() - self.began)


class Status:
    """What there is to show, worked out from the events."""

    def __init__(self) -> None:
        self.heading, self.text, self.part = "", "", "text"
        self.is_over = False
        self.calls: CallRecords = {}
        self.progress: dict[tuple[int, str], Event] = {}
        self.slow: set[tuple[int, str]] = set()

    def add(self, event: Event) -> None:
        follow_calls([event], self.calls)
        match event.kind:
            case "request":
                self.heading, self.text = tr("Step {step}: waiting for the model", step=event.step), ""
            case "error" if event.status == "retry":
                self.heading, self.text = tr("Step {step}: asking the model again", step=event.step), ""
            case "delta":
                so_far = self.text if event.status == self.part else ""
                if not so_far:  # `tr` reads a file, which is too much for every token
                    self.heading = tr("Step {step}: the model is writing", step=event.step)
                self.text, self.part = (so_far + event.text)[-LAST_CHARACTERS:], event.status
            case "reply":
                self.heading = tr("Step {step}", step=event.step)
            case "progress":
                self.progress[event.step, event.call_id] = event
            case "slow":
                self.slow.add((event.step, event.call_id))
            case "stop":
                stopped = tr("Stopped: {reason}", reason=event.status)
                self.heading = tr("Answered") if event.status == "answered" else stopped
                self.is_over = True

    def as_html(self, now: float) -> str:
        rows = "".join(self._row(call, now) for call in list(self.calls.values())[-LAST_CALLS:])
        text = trace.verbatim(self.text, "opacity:.6" if self.part == "reasoning" else "")
        return (
            f'<div style="max-width:62em;line-height:1.5">{trace.verbatim(self.heading, "font-weight:600")}'
            f'<table style="border-collapse:collapse;margin:4px 0">{rows}</table>{text}</div>'
        )

    def _row(self, call: CallRecord, now: float) -> str:
        rgb, progress = trace.TONES[STATE_TONES[call.state]], self.progress.get((call.step, call.id))
        seconds = (
            ""
            if call.started is None
            else f"{max(0, (call.ended or call.asked or now) - call.started - call.waited):.1f} s"
        )
        cells = [
            trace.verbatim(trace.call_text(call.tool, call.arguments[:200])[:60]),
            trace.verbatim(call.state.replace("waiting", "waiting for approval").replace("_", " "), "font-weight:600"),
            trace.verbatim(f"{seconds} (slow)" if (call.step, call.id) in self.slow else seconds),
            "" if not progress or progress.fraction is None else f'<progress value="{progress.fraction}"></progress>',
            trace.verbatim(progress.text[:80] if progress else ""),
        ]
        row = "".join(f'<td style="padding:2px 10px">{cell}</td>' for cell in cells)
        return f'<tr style="border-left:3px solid rgb({rgb});background-color:rgba({rgb},.12)">{row}</tr>'
