"""`check`, `hint` and `solution`. The exercises themselves are in one module for each lesson."""

import importlib
import pkgutil
import re
import runpy
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentlab import trace
from agentlab.course.classroom import progress
from agentlab.course.errors import CourseError
from agentlab.course.exercises.judging import Exercise, Mistake, Runaway, time_limit
from agentlab.language import N_, tr
from agentlab.notebook import someone_is_there as someone_is_there

_NAMES = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name.startswith("lesson_"))
LESSONS = [importlib.import_module(f"{__name__}.{name}") for name in _NAMES]
EXERCISES: dict[str, Exercise] = {exercise.name: exercise for lesson in LESSONS for exercise in lesson.EXERCISES}
BUILT_IN, OWN_FILE = frozenset(EXERCISES), "exercises.py"
_hints_given: Counter[str] = Counter()


@dataclass(frozen=True, repr=False)
class Note:
    """What the exercise helpers show."""

    name: str
    row: trace.Row

    @property
    def passed(self) -> bool:
        return self.row.label == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return tr("Exercise {name}, {verdict}:", name=self.name, verdict=tr(self.row.label)) + f"\n{self.row.text}"

    def _repr_html_(self) -> str:
        html = trace.as_html(tr("Exercise {name}", name=self.name), [replace(self.row, label=tr(self.row.label))])
        return html if self.row.label == "solution" else re.sub(r"`([^`<\n]+)`", r"<code>\1</code>", html)


def check(name: str, answer: Any) -> Note:
    """Try your answer on a few cases, offline. It reports a mistake and never raises one."""
    exercise = _find(name)
    try:
        if answer is ...:
            raise NotImplementedError
        with time_limit():
            exercise.judge(answer)
    except NotImplementedError as error:
        text = tr('{state} If you get stuck, run hint("{name}").', state=_unsolved(error, answer), name=name)
        return Note(name, trace.Row(N_("to do"), text, "plain"))
    except (Mistake, Runaway) as mistake:
        progress.note_exercise(name, passed=False)
        return Note(name, trace.Row(N_("not yet"), str(mistake), "bad"))
    progress.note_exercise(name, passed=True)
    return Note(name, trace.Row(N_("passed"), tr(exercise.moral), "good"))


def _unsolved(error: NotImplementedError, answer: Any) -> str:
    """The stub that raised may be that of an earlier exercise, which this answer uses."""
    *callers, (stub, _) = traceback.walk_tb(error.__traceback__)
    if any(frame.f_code is getattr(answer, "__code__", None) for frame, _ in callers):
        return tr("Your answer calls {name}, which is not solved yet.", name=stub.f_code.co_name)
    return tr("Not solved yet.")


def hint(name: str) -> Note:
    """The next hint. After the last, they start again."""
    hints = _find(name).hints
    place = _hints_given[name] % len(hints)
    _hints_given[name] += 1
    more = tr("Run this again for another hint.")
    if place + 1 == len(hints):
        more = tr('To see an answer, run solution("{name}").', name=name)
    label = tr("hint {number}/{total}", number=place + 1, total=len(hints))
    return Note(name, trace.Row(label, f"{tr(hints[place])}\n\n{more}", "user"))


def solution(name: str) -> Note:
    """One right answer, ready to paste."""
    return Note(name, trace.Row(N_("solution"), _find(name).solution.strip(), "plain", fold=False))


def add_exercise(name: str, judge: Callable[[Any], object], hints: list[str], solution: str, moral: str = "") -> None:
    """For an instructor's exercises.py. `judge` tries an answer, and says what is wrong with `assert`."""

    def judge_plainly(answer: Any) -> None:
        try:
            judge(answer)
        except AssertionError as mistake:
            raise Mistake(str(mistake) or tr("That is not right yet.")) from None
        except NotImplementedError:
            raise
        except Exception as error:
            raised = f"{type(error).__name__}: {error}"
            raise Mistake(tr("Trying your answer raised {error}", error=raised)) from None

    if name in BUILT_IN or not re.fullmatch(r"[\w-]+", name) or isinstance(hints, str) or not hints:
        raise CourseError(f"{name!r} needs a name of its own, of letters, digits and -, and a list of hints.")
    EXERCISES[name] = Exercise(name, judge_plainly, moral or N_("That is right."), list(hints), solution)


def load_from(folder: Path) -> None:
    if not (file := folder / OWN_FILE).is_file():
        return
    try:
        runpy.run_path(str(file))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise CourseError(f"{file}, line {line}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None


def _find(name: str) -> Exercise:
    if isinstance(name, str) and name not in EXERCISES:
        load_from(Path.cwd())
    if not isinstance(name, str) or name not in EXERCISES:
        raise CourseError(f"There is no exercise {name!r}. The first argument is one of: {', '.join(EXERCISES)}.")
    return EXERCISES[name]
