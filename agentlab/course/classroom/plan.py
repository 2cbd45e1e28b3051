"""Which statements of a learner's notebook must run for their answers to be judged. The rest would only take time."""

import ast
from dataclasses import dataclass

from agentlab.course.cell_names import binds, reads, statements


@dataclass(frozen=True)
class Step:
    """Code to run or, with `exercise`, an expression whose value is an answer to that."""

    code: str
    exercise: str = ""
    cell: int = -1


def plan(sources: list[str], exercises: dict[str, str]) -> tuple[list[Step], dict[str, str]]:
    """The steps, and for each exercise whose cell is not Python, why. The learner's own `check` is never called."""
    found: list[tuple[int, ast.stmt]] = []
    unreadable: dict[str, str] = {}
    for place, source in enumerate(sources):
        try:
            found += [(place, each) for each in statements(source) if reads(each) is not None]
        except SyntaxError as error:
            unreadable |= {name: f"SyntaxError: {error.msg}" for name in exercises if name in source}
    # At the end each is tried under its usual name, in case its check was deleted or its helper comes later.
    steps = [Step(variable, name) for name, variable in exercises.items()]
    needed = {variable.partition(".")[0] for variable in exercises.values()}
    with_answers = {place for place, statement in found if _answers(statement, exercises)}
    chosen: set[int] = set()
    for _ in range(len(found)):
        before = len(chosen)
        for index, (place, statement) in reversed(list(enumerate(found))):
            if index not in chosen and (place in with_answers or _always(statement) or _changes(statement) & needed):
                chosen.add(index)
                needed |= reads(statement) - {"check"}
        if len(chosen) == before:
            break
    ordered = [step for index in sorted(chosen) for step in _steps(*found[index], exercises)]
    return ordered + steps, unreadable


def _steps(place: int, statement: ast.stmt, exercises: dict[str, str]) -> list[Step]:
    answers = [Step(ast.unparse(answer), name, place) for name, answer in _answers(statement, exercises)]
    return (
        answers
        if answers and isinstance(statement, ast.Expr | ast.Assign)
        else [Step(ast.unparse(statement), "", place)]
    )


def _answers(statement: ast.stmt, exercises: dict[str, str]) -> list[tuple[str, ast.expr]]:
    found = []
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Name("check"), [ast.Constant(str(name)), answer]) if name in exercises:
                found.append((name, answer))
    return found


def _always(statement: ast.stmt) -> bool:
    """Nobody can tell from these what they define."""
    is_star = isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"
    return is_star or ast.unparse(statement).startswith(("get_ipython().run_line_magic('run'", "exec("))


def _changes(statement: ast.stmt) -> set[str]:
    """The names that it sets, and those whose values it may change, as in `TABLE["a"] = 1` or `rows.append(2)`."""
    changed = binds(statement)
    for node in () if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) else ast.walk(statement):
        part: ast.AST | None = None
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            part = node
        elif (
            isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and isinstance(node.value.func, ast.Attribute)
        ):
            part = node.value.func
        while isinstance(part, ast.Subscript | ast.Attribute):
            part = part.value
        changed |= {part.id} if isinstance(part, ast.Name) else set()
    return changed
