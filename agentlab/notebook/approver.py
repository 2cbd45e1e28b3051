"""Ask a person about a call, with buttons."""

import itertools

from agentlab import trace
from agentlab.guards.limits import require_positive
from agentlab.language import N_, tr
from agentlab.notebook import clicks
from agentlab.notebook.prompts import Prompt
from agentlab.permissions import (
    ALLOW,
    ALWAYS,
    DENY,
    ApprovalRequest,
    InputApprover,
    argument_lines,
    preview_lines,
)

BUTTON_STYLES = {ALLOW: "success", ALWAYS: "", DENY: "danger"}
OUTCOMES = {ALLOW: N_("Allowed."), ALWAYS: N_("Allowed, now and from now on."), DENY: N_("Denied.")}
DIFF_TONES = {"+": "good", "-": "bad"}
SCROLLING = "max-height:18em;overflow-y:auto"


class WidgetApprover(InputApprover):
    """An `approve` function that shows buttons while the cell runs. No click in `timeout` seconds is a no."""

    def __init__(self, timeout: float = 300) -> None:
        require_positive("timeout", timeout)
        super().__init__()
        self._timeout = timeout
        clicks.can_hear_clicks()  # which starts listening, so that a reload before the first prompt is noticed

    def _choose(self, request: ApprovalRequest, choices: list[str]) -> str:
        if clicks.kernel() and not clicks.someone_is_there():
            return "nobody was there to answer"
        if not clicks.can_hear_clicks():
            return super()._choose(request, choices)
        import ipywidgets

        # New buttons for every question, so that a late click can never answer the next one.
        buttons = [ipywidgets.Button(description=tr(each), button_style=BUTTON_STYLES[each]) for each in choices]
        prompt = Prompt(buttons, as_html(request), _heading(request))
        try:
            clicked = prompt.wait(self._timeout)
        except BaseException:
            prompt.finish(_outcome(prompt.why_unanswered))
            raise
        choice = choices[buttons.index(clicked)] if clicked else prompt.why_unanswered
        prompt.finish(_outcome(choice))
        return choice


def _outcome(choice: str) -> str:
    return tr(OUTCOMES[choice]) if choice in OUTCOMES else tr("Denied: {reason}.", reason=choice)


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
