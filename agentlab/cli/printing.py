"""A run in a terminal, as it happens."""

from agentlab import Hook, trace
from agentlab.events import Event
from agentlab.text import visible

SAID_ELSEWHERE = ("question", "reply", "stop")  # by the command line, by the deltas and by the exit status


class Printer(Hook):
    def __init__(self) -> None:
        self.in_text = False

    def on_event(self, event: Event) -> None:
        if event.kind == "delta":
            if event.status == "text":
                print(visible(event.text) if self.in_text else f"\n{visible(event.text)}", end="", flush=True)
                self.in_text = True
            return
        if self.in_text:
            print("\n")
            self.in_text = False
        if event.kind == "slow":
            print(trace.row_as_text(trace.Row("slow", f"{event.tool} is {event.text}")), flush=True)
        elif event.kind not in SAID_ELSEWHERE:
            for row in trace.rows([event]):
                print(trace.row_as_text(row), flush=True)
