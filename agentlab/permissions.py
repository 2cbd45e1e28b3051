"""Lesson 07: whether a call may run. Anything short of a plain yes is a no."""

import json
import threading
import unicodedata
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from agentlab.cancel import cancelled
from agentlab.errors import ToolError, safe_message
from agentlab.language import N_, tr
from agentlab.text import Json, visible

Permission = Literal["auto", "confirm", "confirm_always"]
ALLOW, ALWAYS, DENY = N_("Allow"), N_("Always allow"), N_("Deny")
NOBODY_ANSWERED = "nobody answered"
MAX_PROMPTS = 3  # for one call


@dataclass(frozen=True)
class ApprovalRequest:
    """What `approve` is asked about. A yes to one request covers another only if the two are equal."""

    name: str
    arguments: Json  # all that the function will get, defaults included
    permission: Permission = field(compare=False)
    preview: str = ""  # what the call would change, if the tool can say
    # Not the call's id, which a server may use again: a late answer must never approve some other call.
    id: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)
    tool_id: str = field(default="", compare=False, repr=False)  # two tools may have one name
    deps: Any = field(default=None, compare=False, repr=False)  # the run's. Only an approver's own copy has them.


@dataclass(frozen=True)
class Decision:
    """A yes or a no, with a note for the run's record."""

    allowed: bool
    note: str = ""
    fault: bool = False  # nobody decided, so the model is told the note

    @property
    def status(self) -> str:
        return "paused" if self is PAUSE else "allowed" if self.allowed else "denied"

    def why(self, name: str) -> str:
        return self.note if self.fault else f"the user did not allow {name}"

    def __bool__(self) -> bool:
        return self.allowed


class Deny(Decision):
    """A no, with a reason for the model to read."""

    def __init__(self, reason: str) -> None:
        if not isinstance(reason, str):
            raise TypeError(f"Deny takes a reason as a string, not {reason!r}")
        super().__init__(False, reason)

    @property
    def reason(self) -> str:
        return self.note

    def why(self, name: str) -> str:
        return super().why(name) + (f" ({self.reason})" if self.reason else "")


PAUSE = Decision(False)  # not yet: the run stops, and `Agent.resume` brings the answer
UNANSWERED = Decision(False, "the call was stopped before there was an answer")
Approver = Callable[[ApprovalRequest], bool | Decision | Awaitable[bool | Decision]]


class Denied(ToolError):
    """A call was not allowed."""


async def get_approval(
    describe: Callable[[], Awaitable[ApprovalRequest]],
    ask: Callable[[ApprovalRequest], Awaitable[Decision]],
    approved: ApprovalRequest | None = None,
) -> tuple[ApprovalRequest, Decision]:
    """Ask until the call is what was `approved`, since a file may change during a prompt. A no raises Denied."""
    decision, prompts = Decision(True), 0
    while (request := await describe()) != approved:
        if prompts == MAX_PROMPTS:
            raise Denied("what this call would change kept changing while the user was asked")
        decision = await ask(request)
        if decision is PAUSE:
            break
        if not decision.allowed:
            raise Denied(decision.why(request.name))
        approved, prompts = request, prompts + 1
    return request, decision


def decide(name: str, get_answer: Callable[[], object], may_pause: bool) -> Decision:
    """What an approver's answer means."""
    try:
        answer = get_answer()
    except Exception as error:
        why = safe_message(error, "`approve`")
        return Decision(False, f"asking for approval of {name} failed ({why})", fault=True)
    if answer is PAUSE and not may_pause:  # the calling tool's stack cannot be saved
        return Decision(False, f"{name} was called from inside another tool, where a run cannot pause", fault=True)
    if isinstance(answer, bool | Decision):  # and nothing else, since the string "no" is truthy
        return answer if isinstance(answer, Decision) else Decision(answer)
    return Decision(False, f"`approve` must return True or False, but returned {type(answer)}", fault=True)


class InputApprover:
    """An `approve` function that asks in the terminal. It remembers "Always allow" for one Tool."""

    _screen = threading.RLock()  # there is one, however many approvers and agents there are

    def __init__(self) -> None:
        self._always: set[tuple[str, str]] = set()

    def __call__(self, request: ApprovalRequest) -> Decision:
        may_remember, tool = request.permission == "confirm", (request.name, request.tool_id)
        if may_remember and tool in self._always:
            return Decision(True, "remembered")
        with self._screen:
            if cancelled():  # while it waited for the screen
                return UNANSWERED
            choice = self._choose(request, [ALLOW, ALWAYS, DENY] if may_remember else [ALLOW, DENY])
        if choice == ALWAYS:
            self._always.add(tool)
            return Decision(True, "always")
        return Decision(choice == ALLOW, "" if choice in (ALLOW, DENY) else choice, choice.startswith(NOBODY_ANSWERED))

    def _choose(self, request: ApprovalRequest, choices: list[str]) -> str:
        """One of the choices, or else why there is no answer."""
        print(tr("The model wants to run {name} with:", name=request.name))
        for line in [*argument_lines(request), *preview_lines(request)]:
            print(f"  {line}")
        try:
            answer = input(tr("Allow? [{answers}] ", answers="y/N/always" if ALWAYS in choices else "y/N"))
        except EOFError:
            return "nobody was there to answer"
        finally:
            print()
        answer = unicodedata.normalize("NFKC", answer).strip().lower()  # a Chinese keyboard may type a wide ｙ
        if answer in ("a", "always") and ALWAYS in choices:
            return ALWAYS
        return ALLOW if answer in ("y", "yes") else DENY


def argument_lines(request: ApprovalRequest) -> list[str]:
    """Every argument in full. As JSON a value is one line, so it cannot pose as a part of the prompt."""
    return [
        visible(f"{name if name.isidentifier() else _as_json(name)} = {_as_json(value)}")
        for name, value in request.arguments.items()
    ]


def preview_lines(request: ApprovalRequest) -> list[str]:
    return visible(request.preview).split("\n") if request.preview else []


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)
