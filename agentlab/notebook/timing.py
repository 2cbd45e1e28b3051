"""Where a run's time went, as a picture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from agentlab.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = {"model": "#4285f4", "waiting for approval": "#e69614", "done": "#28a75a", "failed": "#e5484d"}
COLOURS |= {"timed out": "#9c64e6", "denied": "#444444", "cancelled": "#999999"}
Bar = tuple[str, str, float, float]  # its row, its state, and when it began and ended


def timeline(run: Run) -> "Figure":
    """A matplotlib figure with a bar for each request, each wait for approval and each call."""
    from matplotlib import pyplot

    bars = list(_bars(run))
    rows = {row: place for place, row in enumerate(dict.fromkeys(row for row, *_ in bars))}
    figure, axes = pyplot.subplots(figsize=(9, min(1.1 + 0.3 * len(rows), 30)), layout="constrained")
    for state, colour in COLOURS.items():
        if chosen := [(rows[row], end - start, start) for row, kind, start, end in bars if kind == state]:
            places, widths, starts = zip(*chosen, strict=True)
            # The edge keeps a call that took no time in sight.
            look: dict[str, Any] = {"color": colour, "edgecolor": colour, "lw": 1.5, "label": state}
            layer = 4 if state.startswith("waiting") else 3  # over the axis, and a wait over the call that it is in
            axes.barh(places, widths, left=starts, height=0.6, zorder=layer, **look)
    axes.set_yticks(list(rows.values()), list(rows), parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("seconds")
    end = max((bar[3] for bar in bars), default=0) or 1
    axes.set_xlim(-0.02 * end, 1.02 * end)
    axes.spines[["top", "right"]].set_visible(False)
    if bars:
        figure.legend(loc="outside right upper", frameon=False)
    pyplot.close(figure)  # or a notebook would show it twice
    return figure


def _bars(run: Run) -> Iterator[Bar]:
    calls = {(call.step, call.id): (number, call) for number, call in enumerate(run.calls, 1)}
    began: dict[str, float] = {}  # by call id, which is empty for a request
    for event in run.events:
        number, call = calls.get((event.step, event.call_id), (0, None))
        row = f"{number}. {ascii(call.tool)[1:-1][:40]}" if call else "model"
        if event.kind in ("request", "prompt"):
            began[event.call_id] = event.seconds
        elif event.kind in ("reply", "stop", "approval") and event.call_id in began:
            yield row, "waiting for approval" if call else "model", began.pop(event.call_id), event.seconds
        elif event.kind == "result" and call:
            yield row, event.status.replace("_", " "), call.started or event.seconds, event.seconds
