"""What a person sees in a notebook. ipywidgets and matplotlib are imported only when something is drawn."""

from agentlab.notebook.approver import WidgetApprover
from agentlab.notebook.clicks import someone_is_there
from agentlab.notebook.history import show
from agentlab.notebook.live import LiveView
from agentlab.notebook.prompts import wait_for_click
from agentlab.notebook.timing import timeline

__all__ = ["LiveView", "WidgetApprover", "show", "someone_is_there", "timeline", "wait_for_click"]
