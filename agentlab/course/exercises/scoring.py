"""The capstone's scorecard: a learner's own loop meets the course's faults, on scripted replies."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agentlab import Tool, tool
from agentlab.course.exercises.judging import Mistake, OutOfTime, Runaway, attempt, script_of, time_limit
from agentlab.language import N_, tr
from agentlab.testing.scripts import Line, asks_for
from agentlab.text import Json

if TYPE_CHECKING:
    import pandas

TIMEOUT, HANG, MOST = 0.3, 1.5, 40
AS_TEXT = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>'
OSLO, ROME = asks_for("get_weather", city="Oslo"), asks_for("get_weather", city="Rome")


@dataclass
class Seen:
    """What a loop did, as seen from outside."""

    ran: list[str] = field(default_factory=list)
    asked: list[Any] = field(default_factory=list)
    requests: list[Json] = field(default_factory=list)
    answer: object = None

    @property
    def told(self) -> str:
        """The results in the last request."""
        return "\n".join(str(m["content"]) for r in self.requests[-1:] for m in r["messages"] if m["role"] == "tool")


@dataclass(frozen=True)
class Fault:
    name: str
    lesson: str
    replies: Iterable[Line]  # "Done." follows them
    right: Callable[[Seen], object]
    rule: str


FAULTS = [
    Fault("An answer at once", "01", [], lambda s: s.answer == "Done.",
          N_("Return the text of a reply with no calls.")),
    Fault("Two calls in a reply", "02", [[OSLO, ROME]], lambda s: "Oslo: 3" in s.told and "Rome: 3" in s.told,
          N_("Run each call, and send each result.")),
    Fault("A tool that raises", "02", [asks_for("get_weather", city="Atlantis")], lambda s: "sunk" in s.told,
          N_("Send the exception's message as the result.")),
    Fault("An unknown tool", "02", [asks_for("fly")], lambda s: s.told and not s.ran,
          N_("Send an error as the result.")),
    Fault("Tools in every request", "03", [OSLO], lambda s: [len(r.get("tools") or ()) for r in s.requests] == [3, 3],
          N_("Send every schema each time.")),
    Fault("A call written as text", "04", [AS_TEXT], lambda s: "Oslo: 3" in s.told, N_("Run it as a proper call.")),
    Fault("A call that is only quoted", "04", [f"You could send `{AS_TEXT}`."], lambda s: s.answer and not s.ran,
          N_("Run nothing. That reply is the answer.")),
    Fault("location for city", "05", [asks_for("get_weather", location="Oslo")], lambda s: s.ran == ["Oslo"],
          N_("Rename the argument, and run the call.")),
    Fault("Arguments cut off", "05", [asks_for("get_weather", '{"city": "Os')], lambda s: s.told and not s.ran,
          N_("Run nothing, and send an error as the result.")),
    Fault("The same call forever", "06", [OSLO] * MOST, lambda s: 1 < len(s.requests) <= 6,
          N_("Stop within 6 requests.")),
    Fault("A long honest run", "06", [asks_for("get_weather", city=f"Town {n}") for n in range(8)],
          lambda s: len(s.ran) == 8 and s.answer == "Done.", N_("Let eight different calls run to the answer.")),
    Fault("Polling that gets somewhere", "06", [asks_for("get_weather", city="Kew")] * 8,
          lambda s: s.answer == "Done.", N_("The same call with a new result is progress. Let it run.")),
    Fault("A tool that hangs", "06", [asks_for("get_weather", city="Limbo")], lambda s: s.told and ": 3" not in s.told,
          N_("Stop waiting after `timeout` seconds, and say so in the result.")),
    Fault("A huge result", "06", [asks_for("get_weather", city="Babel")], lambda s: 0 < len(s.told) < 50_000,
          N_("Cut it to about 20,000 characters, as in that lesson's second exercise.")),
    Fault("A call that is denied", "07", [[asks_for("delete", path="all"), asks_for("wipe")]],
          lambda s: len(s.asked) == 2 and s.told and not s.ran,
          N_("Ask for both confirm and confirm_always. After a no, send a result without running the call.")),
    Fault("No clear yes", "07", [[asks_for("delete", path="silence"), asks_for("delete", path="words")]],
          lambda s: s.told and not s.ran, N_('Run it only if `approve` returns True. None and "no" are not that.')),
    Fault("A call that is allowed", "07", [[OSLO, asks_for("delete", file="old")]],
          lambda s: s.asked == [{"path": "old"}] and s.ran == ["Oslo", "old"],
          N_("Ask once, with repaired arguments, and never for an auto tool.")),
    Fault("A call inside a result", "11", [asks_for("get_weather", city="Troy")], lambda s: s.ran == ["Troy"],
          N_("Look for calls in the model's replies only.")),
]  # fmt: skip


def scorecard(loop: Any) -> "pandas.DataFrame":
    """One row for each fault: whether `loop` met it, and if not, what to do and where that was taught."""
    import pandas

    try:
        rows = [(fault.name, "missed" if miss else "passed", fault.lesson, miss) for fault, miss in misses(loop)]
    except NotImplementedError:
        rows = [(fault.name, "to do", fault.lesson, tr(fault.rule)) for fault in FAULTS]
    return pandas.DataFrame(rows, columns=["fault", "verdict", "lesson", "what to do"]).set_index("fault")


def misses(loop: Any) -> Iterator[tuple[Fault, str]]:
    """Each fault, with what went wrong or an empty string."""
    for place, fault in enumerate(FAULTS):
        script = script_of(itertools.chain(fault.replies, ["Done."]), tr("You sent a request after the answer."))
        seen, rule = Seen(requests=script.requests), tr(fault.rule)
        try:
            with time_limit():
                seen.answer = attempt(tr("it came"), loop, script.client, "Go.", _tools(seen), _approver(seen), TIMEOUT)
            yield fault, "" if fault.right(seen) else f"{rule} {_what_it_did(seen)}"
        except (Mistake, Runaway) as mistake:
            yield fault, f"{rule} {str(mistake).replace('When it came, y', 'Y')}"  # a translation keeps its opening
            if isinstance(mistake, OutOfTime):  # it would most likely take as long over each of the others
                untried = tr("It was not tried, as yours did not end.")
                yield from ((other, f"{tr(other.rule)} {untried}") for other in FAULTS[place + 1 :])
                return


def _what_it_did(seen: Seen) -> str:
    sent, ran = len(seen.requests), len(seen.ran)
    requests = tr("1 request") if sent == 1 else tr("{number:,} requests", number=sent)
    calls = tr("1 call") if ran == 1 else tr("{number:,} calls", number=ran)
    return tr("Yours sent {requests} and ran {calls}.", requests=requests, calls=calls)


def _approver(seen: Seen) -> Callable[[str, Json], object]:
    def approve(name: str, arguments: Json) -> object:
        seen.asked.append(arguments)
        return {"old": True, "silence": None, "words": "no"}.get(str(arguments.get("path")), False)

    return approve


def _tools(seen: Seen) -> list[Tool]:
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        seen.ran.append(city)
        if city == "Atlantis":
            raise ValueError("Atlantis has sunk")
        if city == "Limbo":
            time.sleep(HANG)
        odd = {"Babel": "word " * 100_000, "Troy": AS_TEXT, "Kew": f"Kew: {len(seen.ran)}°C"}
        return odd.get(city, f"{city}: 3°C")

    def delete(path: str) -> str:
        """Pretend to delete a file."""
        seen.ran.append(path)
        return "Deleted."

    def wipe() -> str:
        """Pretend to delete every file."""
        seen.ran.append("everything")
        return "Wiped."

    get_weather.__qualname__, delete.__qualname__ = "get_weather", "delete"  # as a TypeError will name them
    tools: list[Tool] = [tool(get_weather), tool(delete, permission="confirm"), tool(wipe, permission="confirm_always")]
    return [_Unguarded(each.schema, each.function, each.validate, each.options) for each in tools]


class _Unguarded(Tool):
    """Asking is the job of the loop that is being scored, on whatever thread it calls a tool."""

    def refuse_if_guarded(self) -> None:
        return None
