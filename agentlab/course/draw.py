"""The lessons' figures. Each is drawn from the learner's own data, so it changes when they change a cell."""

from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from agentlab.evaluation.intervals import wilson
from agentlab.text import Json, visible

BLUE, GREY, GREEN, RED, PURPLE, AMBER = "#4285f4", "#b8bec7", "#6cc48f", "#ee8a8d", "#b68cf0", "#f0bd62"
SERIES = [BLUE, AMBER, GREEN, PURPLE, GREY]
ROLES = {"system": GREY, "user": BLUE, "assistant": PURPLE, "tool": GREEN}
MAX_ARROWS = 24

plt.rcParams["text.parse_math"] = False  # a price in dollars is not a formula


def bars(values: Mapping[Any, float] | pd.Series | pd.DataFrame, label: str, stacked: bool = False) -> None:
    """A labelled bar for each value. A table has a colour for each column."""
    table = values if isinstance(values, pd.DataFrame) else pd.Series(values).to_frame()
    axes = _axes(0.9 + 0.3 * len(table) * (1 if stacked else len(table.columns)))
    table.rename(index=_short).plot.barh(ax=axes, stacked=stacked, color=[*SERIES], width=0.7, legend=False)
    for group in list[Any](axes.containers):
        numbers = [_number(value) if value or not stacked else "" for value in group.datavalues]
        axes.bar_label(group, numbers, label_type="center" if stacked else "edge", padding=0 if stacked else 3)
    axes.set(xlabel=label, ylabel="")
    axes.margins(x=0.1)
    axes.invert_yaxis()
    _finish(axes, legend=len(table.columns) > 1)


def lines(table: pd.DataFrame, x_label: str, y_label: str, limit: float | None = None) -> None:
    """A line for each column, and a dashed one at the limit."""
    axes = table.plot(ax=_axes(2.8), marker=".", color=SERIES, xlabel=x_label, ylabel=y_label, legend=False)
    if limit is not None:
        axes.axhline(limit, color="grey", linestyle="--", label="limit")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _finish(axes, legend=True)


def rates(passed: Mapping[str, pd.Series]) -> None:
    """For each series of verdicts, the share that passed and its confidence interval."""
    axes = _axes(0.8 + 0.35 * len(passed))
    for place, verdicts in enumerate(passed.values()):
        axes.plot(wilson(verdicts.sum(), len(verdicts)), [place, place], color=BLUE, linewidth=6, alpha=0.35)
        axes.plot(verdicts.mean(), place, "o", color=BLUE, clip_on=False)
        axes.text(1.02, place, f"{verdicts.sum()} of {len(verdicts)}", va="center")
    axes.set_yticks(range(len(passed)), list(passed))
    axes.set(xlim=(0, 1), ylim=(len(passed) - 0.5, -0.5), xlabel="share of tasks passed, with its 95% interval")
    _finish(axes)


def grid(table: pd.DataFrame, good: Iterable[object], bad: Iterable[object]) -> None:
    """A table of outcomes, in which the good ones are green and the bad ones are red."""
    colours = dict.fromkeys(good, GREEN) | dict.fromkeys(bad, RED)
    axes = _axes(0.6 + 0.34 * len(table))
    for row, values in enumerate(table.itertuples(index=False)):
        for column, value in enumerate(values):
            axes.barh(row, 0.96, 0.88, column - 0.48, color=colours.get(value, GREY))
            axes.text(column, row, _short(value), ha="center", va="center")
    axes.set_xticks(range(len(table.columns)), map(_short, table.columns))
    axes.set_yticks(range(len(table)), map(_short, table.index))
    axes.set(xlim=(-0.5, len(table.columns) - 0.5), ylim=(len(table) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    _finish(axes)


def requests(messages: list[Json]) -> None:
    """A row for each request of a conversation, with a box for each message that it held."""
    ends = [end for end, message in enumerate(messages) if message["role"] == "assistant"]
    axes = _axes(0.9 + 0.3 * len(ends))
    for row, end in enumerate(ends, 1):
        colours = [ROLES.get(message["role"], GREY) for message in messages[:end]]
        axes.barh(f"request {row}", 1, 0.7, range(end), color=colours, edgecolor="white")
    roles = dict.fromkeys(message["role"] for message in messages)
    legend = [Patch(color=ROLES.get(role, GREY), label=role) for role in roles]
    axes.legend(handles=legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set(xlabel="messages sent")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.invert_yaxis()
    _finish(axes)


def sequence(messages: list[Json]) -> None:
    """A sequence diagram of a conversation: what passed between the model, your code and the tools."""
    arrows = [arrow for message in messages for arrow in _arrows(message)][:MAX_ARROWS]
    axes = _axes(0.6 + 0.36 * len(arrows))
    for row, (start, end, text, role) in enumerate(arrows):
        axes.annotate("", (end, row), (start, row), arrowprops={"arrowstyle": "-|>", "color": ROLES[role], "lw": 1.6})
        axes.text((start + end) / 2, row - 0.12, _short(text), ha="center", va="bottom", fontsize=9)
    axes.set_xticks([0, 1, 2], ["the model", "your code", "the tools"])
    axes.set(xlim=(-0.05, 2.05), ylim=(len(arrows) - 0.5, -0.8), yticks=[], frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.grid(axis="x", color=GREY)
    _finish(axes)


def _arrows(message: Json) -> list[tuple[int, int, str, str]]:
    role, text = message["role"], message.get("content") or ""
    if role == "tool":
        return [(2, 1, text, role), (1, 0, "the result", role)]
    if role != "assistant":
        return [(1, 0, text, "user")]
    if calls := [call["function"] for call in message.get("tool_calls") or ()]:
        runs = [(1, 2, f"{call['name']} {call['arguments']}", role) for call in calls]
        return [(0, 1, "call " + ", ".join(call["name"] for call in calls), role), *runs]
    return [(0, 1, text, role)]


def _axes(height: float) -> Axes:
    return plt.subplots(figsize=(8, min(height, 12)), layout="constrained")[1]


def _finish(axes: Axes, legend: bool = False) -> None:
    if legend:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    plt.show()


def _short(value: object) -> str:
    text = visible(" ".join(str(value).split()))
    return text if len(text) <= 48 else f"{text[:47]}…"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
