"""Arithmetic without `eval`: parse the expression, then work out only the kinds of node that are listed here."""

import ast
import contextlib
import re
from fractions import Fraction
from typing import Any

from agentlab.errors import ToolError
from agentlab.toolbox.arithmetic import CONSTANTS, FUNCTIONS, MAX_DIGITS, OPERATORS, TOO_SMALL, Number, Unsure

MAX_CHARACTERS = 2_000
MAX_DEPTH = 50
CEILING = 10**MAX_DIGITS
TOO_BIG = f"The result is too large: the limit is {MAX_DIGITS:,} digits, or 1e308 with a decimal point."
COMMA = "A comma is ambiguous here. Write 1234.5 with no thousands separator, and put a space between arguments."
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")

# As people and models type them. The first line maps full-width forms, as from a Chinese keyboard, to ASCII.
SPELLINGS: dict[int, int | str] = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
SPELLINGS |= {ord(old): new for old, new in {"×": "*", "÷": "/", "−": "-", "π": "pi"}.items()}


def calculate(expression: str) -> str:
    """Work out an arithmetic expression. Supports + - * / ** and functions such as sqrt and round.

    Args:
        expression: The expression, such as (2 + 3) * 4.
    """
    if len(expression) > MAX_CHARACTERS:
        raise ToolError(f"The expression is longer than {MAX_CHARACTERS:,} characters.")
    source = " ".join(expression.translate(SPELLINGS).replace("^", "**").split())
    # Python could read both of these, but not as they were meant.
    if re.search(r"\S%[ +-]|% ?\+", source):
        raise ToolError("% means a remainder, as in 7 % 2. Write a percentage as a fraction, such as 15 / 100.")
    if THOUSANDS.search(source) and (", " in source or re.search(r"\d,0\d\d", source) or _reads_with_thousands(source)):
        raise ToolError(COMMA)
    try:
        return _written(_evaluate(_parse(source), depth=0))
    except OverflowError:
        raise ToolError(TOO_BIG) from None
    except Unsure:
        raise ToolError("The result needs more than the 15 digits that this calculator is sure of.") from None
    except ZeroDivisionError:
        raise ToolError("The expression divides by zero.") from None
    except ValueError as error:  # the functions below word these for the model
        raise ToolError(str(error)) from None


def _reads_with_thousands(source: str) -> bool:
    """round(1,250) does. max(100,200) does not, since max needs two numbers."""
    for comma in list(THOUSANDS.finditer(source))[:20]:
        with contextlib.suppress(ValueError, ArithmeticError, Unsure):
            _evaluate(_parse(source[: comma.start()] + source[comma.end() :]), depth=0)
            return True
    return False


def _written(value: Number) -> str:
    if value == int(value) and (isinstance(value, Fraction) or abs(value) < 1e15):
        return str(int(value))
    if not float(value):
        raise ValueError(TOO_SMALL)
    return f"{float(value):.15g}"


def _parse(source: str) -> ast.expr:
    try:
        if "#" in source:  # Python would drop the rest as a comment
            raise SyntaxError("invalid character '#'")
        tree = ast.parse(source, mode="eval").body
    except (RecursionError, MemoryError):
        raise ValueError(f"The expression is nested more than {MAX_DEPTH} levels deep.") from None
    except SyntaxError as error:
        raise ValueError(f"Cannot read the expression ({error.msg}). Write it like (2 + 3) * sqrt(16).") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, float):  # take its digits as they were written
            digits = source.encode("utf-8")[node.col_offset : node.end_col_offset].decode("utf-8")
            if abs(int(digits.lower().partition("e")[2] or 0)) > MAX_DIGITS:
                raise OverflowError
            vars(node)["value"] = Fraction(digits)
    return tree


def _evaluate(node: ast.expr, depth: int) -> Number:
    if depth > MAX_DEPTH:
        raise ValueError(f"The expression is nested more than {MAX_DEPTH} levels deep.")
    # 1 + 2 + 3 parses as (1 + 2) + 3. Walking down the left side keeps a long sum from counting as deep.
    chain = []
    while isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
        chain.append(node)
        node = node.left
    value = _checked(_operand(node, depth))
    for link in reversed(chain):
        value = _checked(OPERATORS[type(link.op)](value, _evaluate(link.right, depth + 1)))
    return value


def _operand(node: ast.expr, depth: int) -> Any:
    match node:
        case ast.Constant(value) if type(value) in (int, Fraction):
            return value
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_evaluate(operand, depth + 1))
        case ast.Name(name) | ast.Attribute(ast.Name("math"), name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name), args, []) if name in FUNCTIONS:
            values = [_evaluate(arg, depth + 1) for arg in args]
            try:
                return FUNCTIONS[name](*values)
            except (TypeError, ValueError):
                raise ValueError(f"{name} is not defined for these arguments.") from None
        case ast.Tuple():
            raise ValueError(COMMA)
    names = ", ".join(sorted(FUNCTIONS | CONSTANTS))
    raise ValueError(f"Only numbers, + - * / // % ** and these names are allowed: {names}.")


def _checked(value: Number | int | complex) -> Number:
    if isinstance(value, complex):
        raise ValueError("The result is not a real number.")
    if not abs(value) < CEILING:  # infinity and NaN fail this too
        raise OverflowError
    if isinstance(value, Fraction) and value.denominator >= CEILING:
        return float(value)
    return Fraction(value) if isinstance(value, int) else value
