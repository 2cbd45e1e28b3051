"""Take a person's answers, and make a run that has paused or failed ready to go on."""

import threading
from collections.abc import Container, Mapping

from agentlab import saving
from agentlab.permissions import Decision, Deny
from agentlab.run import Run

Answers = Mapping[str, bool | Deny]  # by the id of a pending request
_one_at_a_time = threading.Lock()


def reopen(run: Run, answers: Answers, tools: Container[str]) -> None:
    """If this raises, nothing has changed."""
    with _one_at_a_time:
        if run.stop_reason not in ("paused", "error"):
            raise ValueError(
                f"Only a paused or failed run can be resumed. This one's stop_reason is {run.stop_reason!r}."
            )
        calls = run.state.step.unanswered() if run.state.step else []
        asked = {each.request.id: each for each in calls if each.pending and each.request}
        for request_id, answer in answers.items():
            if request_id not in asked:
                raise ValueError(f"No pending request has the id {request_id!r}. Their ids are {list(asked)}.")
            if not isinstance(answer, bool | Deny):  # the string "no" is truthy
                raise TypeError(f"An answer must be True or False, or a Deny, not {answer!r}.")
        if lacking := [each.call.name for each in calls if each.call.name not in tools]:
            raise ValueError(f"The run has a call of {lacking[0]}, and this agent has no such tool.")
        if run.file:
            saving.claim(run.file, answers)
        for request_id, answer in answers.items():
            asked[request_id].decision = answer if isinstance(answer, Deny) else Decision(answer)
        run.steps = max((event.step for event in run.events if event.kind == "reply"), default=0)  # less a failed one
        run.stop_reason = "running"
