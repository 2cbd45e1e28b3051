"""Which of a notebook's variables a piece of code reads, and which it sets."""

import ast
import symtable
from collections.abc import Iterator


def statements(source: str) -> list[ast.stmt]:
    """A cell's statements, with magics written as Python. It raises SyntaxError."""
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        return ast.parse(TransformerManager().transform_cell(source)).body
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def reads(statement: ast.AST) -> set[str]:
    """Also those that its functions and classes will read when they are called."""
    found = {each.get_name() for table in _tables(statement) for each in table.get_symbols() if _is_read(each)}
    return found | {node.target.id for node in [statement] if _adds_to_a_name(node)}  # type: ignore[attr-defined]


def binds(statement: ast.AST) -> set[str]:
    symbols = (each for table in _tables(statement) for each in table.get_symbols())
    return {each.get_name() for each in symbols if each.is_global() and (each.is_assigned() or each.is_imported())}


def inputs(source: str) -> set[str]:
    """What a cell takes from the cells that ran before it."""
    taken: set[str] = set()
    own: set[str] = set()
    for statement in statements(source):
        is_plain = isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr)  # a loop's variable is its own
        taken |= reads(statement) - own - (set() if is_plain else binds(statement))
        own |= binds(statement)
    return taken


def _is_read(symbol: symtable.Symbol) -> bool:
    return symbol.is_global() and symbol.is_referenced()


def _adds_to_a_name(node: ast.AST) -> bool:
    return isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name)


def _tables(statement: ast.AST) -> Iterator[symtable.SymbolTable]:
    # symtable takes no `await` at the top of a cell, and no name depends on it.
    code = ast.unparse(statement).replace("await ", "").replace("async for ", "for ").replace("async with ", "with ")
    tables = [symtable.symtable(code, "cell", "exec")]
    for table in tables:
        yield table
        tables += table.get_children()
