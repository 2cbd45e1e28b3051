"""Notice a run that is going in circles.

Progress is a call and a result that the run has not seen together before. Between one piece of progress and the next,
count how often each pair comes back. That catches a repeat and a cycle of any length, in any order, and lets a model
read ten files again after an edit.
"""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentlab.events import ToolCall
from agentlab.text import Json

WARNING = (
    "Warning: you are repeating calls that you have already made, and the results are the same. "
    "Answer with what you have, or try something different. If you go on repeating, the run will be stopped."
)
COPY = "Error: this reply holds the same call many times, and its result does not change. This copy did not run."


@dataclass
class Repeats:
    """Calls and pairs are kept as short digests, since this is saved with the run."""

    seen: set[str] = field(default_factory=set)
    counts: dict[str, int] = field(default_factory=dict)
    last_step: dict[str, str] = field(default_factory=dict)
    stale: int = 0  # how often one of the last step's pairs has come back with no progress between

    def add(self, step: Iterable[tuple[ToolCall, str]]) -> None:
        digests = [(digest(call, result), digest(call)) for call, result in step]
        pairs, copies = dict(digests), Counter(pair for pair, _ in digests)
        # A status that goes from "busy" to "idle" and back is not new, but it is being polled and it is changing.
        polled = any(self.last_step.get(call, pair) != pair for pair, call in pairs.items())
        self.last_step = {call: pair for pair, call in pairs.items()}
        if polled or not self.seen.issuperset(pairs):
            self.seen.update(pairs)
            self.counts.clear()
        else:
            self.counts |= {pair: self.counts.get(pair, 0) + copies[pair] for pair in pairs}
        self.stale = max((self.counts.get(pair, 0) for pair in pairs), default=0)

    def forget_unsent(self, history: list[Json], sent: list[Json]) -> None:
        """The model no longer sees a result that was trimmed away, so reading it again is no repeat.

        The last step's pairs stay, since they were only just read. Reading them again would be cut in the same way.
        """
        if sent is not history:
            self.seen -= _pairs_in(history) - _pairs_in(sent) - set(self.last_step.values())


def _pairs_in(messages: list[Json]) -> set[str]:
    calls = {call["id"]: ToolCall("", **call["function"]) for each in messages for call in each.get("tool_calls", ())}
    results = [each for each in messages if each.get("tool_call_id") in calls]
    return {
        digest(calls[each["tool_call_id"]], str(each["content"]).removesuffix(f"\n\n{WARNING}")) for each in results
    }


def digest(call: ToolCall, result: str = "") -> str:
    arguments = call.arguments
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.dumps(json.loads(arguments or "{}"), sort_keys=True)  # in one spelling
    return hashlib.sha256(json.dumps([call.name, arguments, result]).encode("ascii")).hexdigest()[:16]
