"""Ask a person about a call, with buttons."""

import itertools
import threading
from typing import Any

from agentlab import trace
from agentlab.cancel import cancelled
from agentlab.guards.limits import require_positive
from agentlab.language import N_, tr
from agentlab.notebook import clicks
from agentlab.permissions import (
    ALLOW,
    ALWAYS,
    DENY,
    NOBODY_ANSWERED,
    ApprovalRequest,
    InputApprover,
    argument_lines,
    preview_lines,
)

BUTTON_STYLES = {ALLOW: "success", ALWAYS: "", DENY: "danger"}
OUTCOMES = {ALLOW: N_("Allowed."), ALWAYS: N_("Allowed, now and from now on."), DENY: N_("Denied.")}
DIFF_TONES = {"+": "good", "-": "bad"}
DRAWN = 0.5  # seconds after which the page has drawn a prompt
SCROLLING = "max-height:18em;overflow-y:auto"
_boxes: list[Any] = []  # the prompt that is on the page as a widget, if one is. After a reload, later ones go in it.


class WidgetApprover(InputApprover):
    """An `approve` function that shows buttons while the cell runs. No click in `timeout` seconds is a no."""

    def __init__(self, timeout: float = 300) -> None:
        require_positive("timeout", timeout)
        super().__init__()
        self._timeout = timeout

    def _choose(self, request: ApprovalRequest, choices: list[str]) -> str:
        if clicks.kernel() and not clicks.someone_is_there():
            return "nobody was there to answer"
        if not clicks.can_hear_clicks():
            return super()._choose(request, choices)
        import ipywidgets
        from IPython.display import display

        # New buttons for every question, so that a late click can never answer the next one.
        buttons = [ipywidgets.Button(description=tr(each), button_style=BUTTON_STYLES[each]) for each in choices]
        row, shown = ipywidgets.HBox(buttons, tabbable=True), None
        if _boxes and clicks.page_is_newer_than_cell():
            _boxes[0].children += (ipywidgets.HTML(as_html(request)), row)
        else:  # the question and the answer are plain HTML, which a saved notebook can show with no kernel
            display({"text/html": as_html(request), "text/plain": _heading(request)}, raw=True)
            _boxes[:] = [ipywidgets.VBox([row])]
            shown = display(_boxes[0], display_id=True)
        choice = "the run was interrupted"
        try:
            threading.Timer(DRAWN, row.focus).start()  # which brings it into view
            clicked = clicks.wait_for_click(buttons, self._timeout)
            no_answer = "the run was stopped" if cancelled() else f"{NOBODY_ANSWERED} in {self._timeout:g} s"
            choice = choices[buttons.index(clicked)] if clicked else no_answer
            return choice
        finally:
            outcome = tr(OUTCOMES[choice]) if choice in OUTCOMES else tr("Denied: {reason}.", reason=choice)
            html = trace.verbatim(outcome, "font-weight:600")
            row.children = [ipywidgets.HTML(html)]
            if shown and not clicks.page_is_newer_than_cell():
                shown.update({"text/html": html, "text/plain": outcome}, raw=True)
                _boxes.clear()


def _heading(request: ApprovalRequest) -> str:
    return tr("The model wants to run {name}", name=request.name)


def as_html(request: ApprovalRequest) -> str:
    """Nothing is shortened, since the part that was left out could be the part that matters."""
    parts = [trace.verbatim(_heading(request), "font-weight:600;padding-bottom:4px")]
    # Each argument scrolls by itself, so that a long one cannot push the next out of sight.
    parts += [trace.verbatim(line, SCROLLING) for line in argument_lines(request)]
    runs = itertools.groupby(preview_lines(request), lambda line: trace.TONES[DIFF_TONES.get(line[:1], "plain")])
    diff = "".join(trace.verbatim("\n".join(lines), f"background-color:rgba({rgb},.15)") for rgb, lines in runs)
    parts.append(f'<div style="margin-top:6px;{SCROLLING}">{diff}</div>')
    frame = f"border-left:3px solid rgb({trace.TONES['warn']});padding:4px 10px;max-width:62em;line-height:1.4"
    return f'<div style="{frame}">{"".join(parts)}</div>'
