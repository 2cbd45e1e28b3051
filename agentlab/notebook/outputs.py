"""An output that is a widget while something goes on, and plain HTML afterwards.

A saved notebook can show HTML with no kernel, but not a widget. Each message carries a mark, by which the plugin in
`labextensions/` finds the output again after the page has been reloaded.
"""

import uuid
from typing import Any

from agentlab.notebook import clicks

WIDGET = "application/vnd.jupyter.widget-view+json"


class Output:
    def __init__(self) -> None:
        request = clicks.kernel().get_parent("shell")
        self._mark = {"id": uuid.uuid4().hex, "cell": request.get("metadata", {}).get("cellId")}
        self._is_shown = False

    def show(self, widget: Any, waiting: bool = False) -> None:
        """With `waiting`, the page scrolls to it."""
        self._send({WIDGET: {"model_id": widget.model_id, "version_major": 2, "version_minor": 0}}, waiting)

    def scroll_to_cell(self) -> None:
        """For buttons that somebody else has displayed."""
        self._is_shown = True  # an update of an output that does not exist draws nothing
        self._send({}, waiting=True)

    def finish(self, html: str, text: str) -> None:
        self._send({"text/html": html, "text/plain": text}, waiting=False)

    def _send(self, data: dict[str, Any], waiting: bool) -> None:
        from IPython.display import display

        metadata = {"agentlab": self._mark | {"waiting": waiting}}
        display(data, raw=True, metadata=metadata, display_id=self._mark["id"], update=self._is_shown)
        self._is_shown = True
