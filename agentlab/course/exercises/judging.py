"""What every exercise is made of. A judge looks at behaviour only, and raises a Mistake that names what is wrong."""

import _thread
import contextlib
import itertools
import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import openai

from agentlab.language import N_, tr
from agentlab.testing.scripts import Line, Script
from agentlab.text import shorten

SECONDS = 30  # for one check
PLAIN_CAUSES = {
    r"'(ChatCompletion\w*|Choice|Function)' object (is not subscriptable|has no attribute 'get')": N_(
        "That is an object, not a dict: use dots, or call to_dict() on it first."
    ),
    r"'dict' object has no attribute": N_(
        'That is a dict, not an object: use brackets, as in call["function"]["name"].'
    ),
    r"Missing required arguments; Expected": N_("`create` needs both model= and messages=."),
    r"name '\w+' is not defined": N_("Check its spelling. If a cell above defines it, run that cell."),
}


@dataclass(frozen=True)
class Exercise:
    name: str
    judge: Callable[[Any], None]
    moral: str  # shown on a pass
    hints: list[str]
    solution: str


class Mistake(Exception):
    """What is wrong with an answer, in words for the learner."""


class Runaway(BaseException):
    """An answer keeps sending requests. Not an Exception, so that a loop which catches everything still ends."""


class OutOfTime(Runaway):
    """An answer has run for too long."""


def expect(condition: object, mistake: str) -> None:
    if not condition:
        raise Mistake(mistake)


def expect_result(case: str, got: object, wanted: object, why: str) -> None:
    expect(
        got == wanted,
        tr("When {case}, the result is {wanted}, not {got}. {why}", case=case, wanted=wanted, got=brief(got), why=why),
    )


def brief(value: object) -> str:
    return shorten(repr(value), 120)


def attempt(case: str, function: Any, *args: Any, causes: dict[Any, str] | None = None) -> Any:
    """Call the learner's function. `case` completes "When ...", and `causes` explains the likely exceptions."""
    expect(callable(function), tr("Pass the function itself to check, without calling it."))
    try:
        return function(*args)
    except NotImplementedError:
        raise
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(tr("When {case}, your code was still running.", case=case))
        raise
    except openai.BadRequestError as error:
        reason = error.body.get("message") if isinstance(error.body, dict) else error
        refused = tr("When {case}, your request was refused with a 400: {reason}", case=case, reason=reason)
        raise Mistake(refused) from None
    except Exception as error:
        cause = plain_cause(f"{type(error).__name__}: {error}") or next(
            (text for kind, text in (causes or {}).items() if isinstance(error, kind)), ""
        )
        raised = f"{type(error).__name__}: {shorten(str(error), 200)}"
        what = tr("When {case}, your code raised {error}", case=case, error=raised)
        raise Mistake(f"{what}\n{cause}".strip()) from None


def plain_cause(error: str) -> str:
    """For a slip that any exercise can have, and that its own guess at the cause would blame on something else."""
    return next((tr(cause) for sign, cause in PLAIN_CAUSES.items() if re.search(sign, error)), "")


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Interrupt an answer that loops forever, as the learner would have to. Only the main thread can be."""
    expired = threading.Event()

    def interrupt() -> None:
        expired.set()
        _thread.interrupt_main()

    timer = threading.Timer(SECONDS, interrupt)
    is_main = threading.current_thread() is threading.main_thread()
    is_deaf = is_main and signal.getsignal(signal.SIGINT) == signal.SIG_IGN  # as in a shell's background job
    if is_deaf:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if is_main:
        timer.start()
    try:
        yield
    except KeyboardInterrupt as error:
        if not expired.is_set():
            raise
        where = getattr(error, "__notes__", [tr("Your code was still running.")])[0]
        advice = tr("It was stopped after {seconds} s. Look for a loop that does not move on.", seconds=SECONDS)
        raise OutOfTime(f"{where} {advice}") from None
    finally:
        timer.cancel()
        if is_deaf:
            signal.signal(signal.SIGINT, signal.SIG_IGN)


def script_of(lines: Iterable[Line], too_many: str, after_calls: str = "tool_calls") -> Script:
    """A script that ends the check with `too_many` if a request comes after its last line."""

    def stop() -> Iterator[Line]:
        raise Runaway(too_many)
        yield

    return Script(itertools.chain(lines, stop()), after_calls)


def reply_of(line: Line) -> Any:
    """A scripted reply as the SDK returns it."""
    return Script([line]).client.chat.completions.create(model="scripted", messages=[{"role": "user", "content": "?"}])
