"""Wait for a click on a prompt, for only as long as somebody can see it."""

import contextlib
import functools
import math
import time
from collections.abc import Iterable
from typing import Any

from agentlab import trace
from agentlab.cancel import TICK, cancelled, current_token
from agentlab.language import tr
from agentlab.notebook import clicks
from agentlab.notebook.outputs import Output
from agentlab.permissions import NOBODY_ANSWERED
from agentlab.text import visible

SECONDS_TO_APPEAR = 10  # on a page that has been reloaded
UNSEEN = "the page was reloaded, and could not show the prompt"


def wait_for_click(buttons: Iterable[Any], timeout: float | None = 300, question: str | None = None) -> Any:
    """The first of these ipywidgets buttons to be clicked, or None if none is. Afterwards they are all disabled.

    With a `question`, it shows the question and the buttons, and leaves the question and the answer as text.
    """
    buttons = list(buttons)
    if not clicks.can_hear_clicks():
        for button in buttons:
            button.disabled = True
        return _typed(buttons, question) if clicks.someone_is_there() else None
    prompt = Prompt(buttons, None if question is None else trace.verbatim(question), question or "")
    try:
        return prompt.wait(timeout)
    finally:
        prompt.finish(f"-> {prompt.clicked[0].description if prompt.clicked else prompt.why_unanswered}")


class Prompt:
    """Buttons under a question. With no `html` for a question, the caller has displayed the buttons."""

    def __init__(self, buttons: list[Any], html: str | None, text: str) -> None:
        import ipywidgets

        self._buttons, self._html, self._text, self._output = buttons, html, text, Output()
        self._box = ipywidgets.VBox([ipywidgets.HTML(html), ipywidgets.HBox(buttons)]) if html is not None else None
        self.clicked: list[Any] = []
        self.why_unanswered = "the run was interrupted"

    def wait(self, timeout: float | None) -> Any:
        with contextlib.ExitStack() as stack:
            for button in self._buttons:
                stack.enter_context(clicks.listening(button, functools.partial(self.clicked.append, button)))
            try:
                self.why_unanswered = self._watch(math.inf if timeout is None else timeout)
            except KeyboardInterrupt as interrupt:
                line = "KeyboardInterrupt: " + tr("The cell was interrupted while a prompt was waiting.")
                interrupt._render_traceback_ = lambda: [line]  # type: ignore[attr-defined]  # IPython shows only this
                raise
        return self.clicked[0] if self.clicked else None

    def finish(self, outcome: str) -> None:
        if self._html is not None:
            self._output.finish(self._html + trace.verbatim(outcome, "font-weight:600"), f"{self._text}\n{outcome}")

    def _watch(self, timeout: float) -> str:
        """Show the prompt, and again for each page that opens, until it is answered. Otherwise say why it was not."""
        began, pages, shown_at = time.monotonic(), -1, 0.0
        while not self.clicked:
            if pages != clicks.pages_opened():
                pages, shown_at = clicks.pages_opened(), time.monotonic()
                self._show()
            if cancelled() or not clicks.someone_is_there():
                return "the run was stopped"
            if time.monotonic() - began >= timeout:
                return f"{NOBODY_ANSWERED} in {timeout:g} s"
            if time.monotonic() - shown_at > SECONDS_TO_APPEAR and clicks.is_lost_in_a_reload(self._buttons):
                if token := current_token.get():
                    token.cancel()
                return UNSEEN
            time.sleep(TICK)
        return ""

    def _show(self) -> None:
        if self._box is None:
            self._output.scroll_to_cell()
        else:
            self._output.show(self._box, waiting=True)


def _typed(buttons: list[Any], question: str | None) -> Any:
    """Where no click can be heard, the choice is typed. That has no time limit."""
    if question is not None:
        print(visible(question))
    by_answer: dict[str, Any] = {}
    for number, button in enumerate(buttons, 1):
        by_answer |= {str(number): button, button.description.lower(): button}
    menu = ", ".join(f"{number} = {visible(button.description)}" for number, button in enumerate(buttons, 1))
    answer = input(tr("Clicks cannot be heard here. Type a number ({menu}): ", menu=menu))
    return by_answer.get(answer.strip().lower())
