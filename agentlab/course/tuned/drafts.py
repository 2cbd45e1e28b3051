"""The model drafts, and code checks. A draft with a fault is asked for again in other words, and the best one wins."""

import re
from collections.abc import Callable, Generator, Iterable

from agentlab.course.scripts import ScriptedCall, asks_for
from agentlab.course.tuned.evidence import NUMBER, numbers
from agentlab.course.tuned.shop import rows_of
from agentlab.course.tuned.words import HOW_MANY

Faults = Callable[[str, str], int]  # counts them, in a draft and its result


def query(sql: str) -> ScriptedCall:
    return asks_for("query_database", sql=sql)


def calculation(expression: str) -> ScriptedCall:
    return asks_for("calculate", expression=expression)


def best_of(
    drafts: Iterable[str], call_for: Callable[[str], ScriptedCall], faults: Faults
) -> Generator[ScriptedCall, str, tuple[str, str]]:
    """Run drafts until one has no fault. Return the first with the fewest, and its result."""
    results: dict[str, str] = {}
    for draft in drafts:
        if draft not in results:
            result = results[draft] = yield call_for(draft)
            if result.startswith("Denied: ") or not (result.startswith("Error: ") or faults(draft, result)):
                return draft, result
    worked = [(draft, result) for draft, result in results.items() if not result.startswith("Error: ")]
    return min(worked, key=lambda each: faults(*each)) if worked else results.popitem()


def query_faults(request: str, values: list[str], columns: list[str], sql: str, result: str) -> int:
    """The request names these values and columns, so the query should too."""
    rows = rows_of(result)
    cells = {cell for row in rows for cell in row.values()} - {"NULL"}
    is_a_figure = len(rows) <= max(len(values), 1) and bool(numbers(" ".join(cells)))
    return sum(
        [
            cells <= set(values),  # it found nothing, or only what we knew
            *(name.casefold() not in sql.casefold() for name in values + columns),
            bool(HOW_MANY.search(request)) and not is_a_figure,
            "SUM(price)" in sql,  # prices of one unit each do not add up to anything
            bool(re.search(r"[*/] *\(?\d|\d *\*", sql)),  # it gets sums right more often as a step of their own
        ]
    )


def expression_faults(given: set[float], expression: str, result: str) -> int:
    """It should use the numbers that were given, a percentage in any of its forms, and do something with them."""
    used = numbers(expression)
    forms = [{round(form, 9) for form in (n, n / 100, 1 + n / 100, 1 - n / 100)} for n in given]
    return sum(not each & used for each in forms) + is_idle(expression) * (len(given) + 1)


def is_idle(expression: str) -> bool:
    """A bare number was copied, or worked out in the model's head."""
    return bool(NUMBER.fullmatch(expression))
