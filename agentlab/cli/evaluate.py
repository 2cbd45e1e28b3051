"""`agentlab eval`: lesson 10's suite in a terminal."""

import argparse
import warnings
from collections import Counter
from typing import Any

from agentlab.course import endpoint, sources
from agentlab.course.errors import CourseError
from agentlab.course.evaluation import TASKS, evaluate, load_tasks, plan
from agentlab.evaluation.intervals import wilson
from agentlab.text import count, visible
from agentlab.wire import errors


def run(args: argparse.Namespace) -> int:
    tasks, source = load_tasks(args.tasks) if args.tasks else TASKS, sources.choose("10_measure")
    if args.tasks and not source.live:
        raise CourseError("Your own tasks need a live model. Add --local, or set AGENTLAB_MODEL.")
    if endpoint.api() != "chat" and not source.live:
        raise CourseError("The recordings hold Chat Completions only. Add --local, or set AGENTLAB_MODEL.")
    print(f"Source: {source.description}")
    arguments: dict[str, Any] = {"recover": not args.no_recover, "repair": not args.no_repair}
    arguments["save"] = args.save if source.live else None
    if source.live:
        print(plan(tasks, source.client, source.model, **arguments), f"Results go to {args.save}.")
        if not args.yes and not _agrees():
            raise CourseError("Nothing was sent. To start without being asked, add --yes.")
    try:
        with warnings.catch_warnings(action="ignore"):  # errors are reported under the table
            results = evaluate(tasks, source.client, source.model, progress=source.live, **arguments)
    except CourseError as error:
        if errors.CURES[400] in str(error):
            raise CourseError(f"{error}\n{endpoint.OPTIONS_CURE}") from None
        raise
    failed = results.attrs["errors"]
    print(f"\n{'tasks':<12}{'passed':>9}{'95% interval':>15}{'errors':>8}{'wrong calls':>13}{'steps':>7}{'tokens':>9}")
    totals = Counter(task.kind for task in tasks)
    for kind, total in [*totals.items(), (None, len(tasks))]:
        rows = results if kind is None else results[results.kind == kind]
        passed, (low, high) = f"{rows.passed.sum()} of {len(rows)}", wilson(rows.passed.sum(), len(rows))
        wrong = rows.wrong_calls.sum() if rows.wrong_calls.notna().any() else ""
        rest = f"{total - len(rows):>8}{wrong:>13}{rows.steps.sum():>7}{rows.tokens.sum():>9,}"
        print(f"{visible(kind or 'all'):<12}{passed:>9}{f'{low:.0%} to {high:.0%}':>15}{rest}")
    if failed:
        raise CourseError(
            f"{count(len(failed), 'task')} ended in an error, which the rates leave out. Run this again to retry.\n"
            + visible(": ".join(next(iter(failed.items()))))
        )
    return 0


def _agrees() -> bool:
    try:
        return input("Start? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
