"""The calculator's operations. Decimals are kept as exact fractions, so a float appears only where one has to."""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

MAX_DIGITS = 1_000
TOO_SMALL = "The result is too near to 0: the limit is 1e-308."
NOISE = 1e-15  # a float's error, relative to its size

Number = Fraction | float


class Unsure(Exception):
    """A float does not hold enough digits to say."""


def exact(value: Number) -> Fraction:
    """A float is sure of 15 digits. Without the rest, log(1000, 10) is 3 and not a hair under."""
    if isinstance(value, float) and abs(value) >= 1e7:  # too few of them are left to tell a hair under from noise
        if not value.is_integer() and abs(value - round(value)) > abs(value) * NOISE * 10:
            return Fraction(value)
        raise Unsure
    return Fraction(f"{value:.15g}") if isinstance(value, float) else value


def whole(value: Number) -> int:
    if exact(value).denominator != 1:
        raise ValueError
    return int(exact(value))


def _sum(one: Number, other: Number) -> Number:
    total = one + other
    if not isinstance(total, float) or not abs(total) < math.fabs(one) * NOISE:
        return total
    if math.fabs(one) >= 1e3:  # what is lost in the noise may be large enough to matter
        raise Unsure
    return 0.0


def _power(base: Number, exponent: Number) -> Any:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        # Before the work is done, since Python cannot be interrupted in the middle of a power.
        size = max(abs(base.numerator), base.denominator)
        if size == 1 or abs(exponent) * Fraction(math.log10(size)) <= MAX_DIGITS:
            return base**exponent
    if isinstance(base, Fraction) and abs(base - 1) < 0.5:  # as a float, 1 + 1e-18 is 1
        value: Any = math.exp(math.log1p(base - 1) * exponent)
    else:
        value = float(base) ** float(exponent)
    if base and not value:
        raise ValueError(TOO_SMALL)
    return value


def _factorial(number: Number) -> int:
    if number > MAX_DIGITS:
        raise OverflowError
    return math.factorial(whole(number))


def _round(number: Number, digits: Number = Fraction(0)) -> Number:
    """A half goes away from zero, as at school."""
    if math.fabs(digits) > MAX_DIGITS:
        raise OverflowError
    scale = Fraction(10) ** whole(digits)
    return math.floor(abs(exact(number)) * scale + Fraction(1, 2)) / scale * (1 if number > 0 else -1)


def _wave(function: Callable[[float], float]) -> Callable[[Number], float]:
    """sin(pi) is 0, though pi as a float is a little off."""

    def at(angle: Number) -> float:
        if math.fabs(angle) > 1e6:  # most of the angle's digits would be lost
            raise ValueError
        return 0.0 if abs(value := function(float(angle))) < math.fabs(angle) * NOISE else value

    return at


def _log(value: Number, base: Number = math.e) -> float:
    def natural(each: Number) -> float:
        if isinstance(each, Fraction) and abs(each - 1) < 0.5:
            return math.log1p(each - 1)
        return math.log(int(each) if each == int(each) else each)  # a whole number may be of any size

    return natural(value) / natural(base)


def _sqrt(value: Number) -> Number:
    """Exact where it can be."""
    if isinstance(value, float):
        return math.sqrt(value)
    scale = value.denominator * 10**40
    root = Fraction(math.isqrt(value.numerator * value.denominator * 10**80), scale)
    return root if root * root == value else float(root)


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _sum,
    ast.Sub: lambda one, other: _sum(one, -other),
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda one, other: exact(one) // exact(other),
    ast.Mod: lambda one, other: exact(one) % exact(other),
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_sin, _cos = _wave(math.sin), _wave(math.cos)
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("cbrt", "exp", "asin", "acos", "atan", "atan2", "degrees", "radians")},
    "abs": abs,
    "ceil": lambda value: math.ceil(exact(value)),
    "cos": _cos,
    "factorial": _factorial,
    "floor": lambda value: math.floor(exact(value)),
    "gcd": lambda one, other, *more: math.gcd(*map(whole, (one, other, *more))),
    "hypot": lambda one, other, *more: math.hypot(one, other, *more),
    "ln": lambda value: _log(value),
    "log": _log,
    "log10": lambda value: _log(value, Fraction(10)),
    "log2": lambda value: _log(value, Fraction(2)),
    "max": max,
    "min": min,
    "pow": _power,
    "round": _round,
    "sin": _sin,
    "sqrt": _sqrt,
    "tan": lambda angle: _sin(angle) / _cos(angle),
}
CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
