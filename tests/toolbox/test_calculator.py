import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlab import ToolError
from agentlab.toolbox.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1234 * 5678", "7006652"),
        (" (2 + 3)\n* 4 ", "20"),
        ("10 / 4", "2.5"),
        ("10 / 2", "5"),
        ("0.1 + 0.2", "0.3"),
        ("-2 ** 2", "-4"),
        ("2^3*2", "16"),
        ("2 ** 100", "1267650600228229401496703205376"),
        ("7 // 2 + 7 % 2", "4"),
        ("sqrt(16) + math.floor(2.7) + abs(-1) + max(1, 2)", "9"),
        ("10%3 + 7 % -2 + max(100,200)", "200"),
        ("factorial(10 / 2) + gcd(12 / 2, 3)", "123"),
        ("round(pi, 2)", "3.14"),
        ("factorial(20)", "2432902008176640000"),
        ("（１＋２）×３÷２−１", "3.5"),
        ("1 ** 10 ** 900", "1"),
        ("ceil(0.07 * 100) + floor(0.57 * 100)", "64"),
        ("1000000.1 - 1000000", "0.1"),
        ("0.3 % 0.1 + 0.3 // 0.1", "3"),
        ("round(1.005, 2)", "1.01"),
        ("round(-2.5)", "-3"),
        ("floor(log(1000, 10)) + floor(1000 ** (1 / 3)) + ceil(sqrt(2) ** 2)", "15"),
        ("sin(pi) + (sqrt(2) ** 2 - 2)", "0"),
        ("(10 ** 20 + 1) / 1", "100000000000000000001"),
        ("round(1.0001 ** 10000, 4)", "2.7181"),
        ("gcd(120,180)", "60"),
        ("round((1 + 1e-18) ** (10 ** 18), 9)", "2.718281828"),
        ("round(log(1 + 1e-15) * 1e15, 9)", "1"),
        ("floor(sqrt(10 ** 16))", "100000000"),
        ("+".join(["1"] * 900), "900"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_values(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("9**9**9", "too large"),
        ("pow(10, 10**900)", "too large"),
        ("(10**999) * (10**999)", "too large"),
        ("factorial(10**9)", "too large"),
        ("round(5, -10**9)", "too large"),
        ("pi * 1e308 * 10", "too large"),
        ("exp(1000)", "too large"),
        ("-" * 1900 + "1", "nested"),
        ("(" * 900 + "1" + ")" * 900, "nested"),
        ("abs(" * 60 + "1" + ")" * 60, "nested"),
        ("1+" * 100_000, "longer than"),
        ("(-8) ** 0.5", "not a real number"),
        ("sqrt(-1)", "not defined"),
        ("1,234 * 2", "comma"),
        *[(each, "comma") for each in ("log(1,000)", "round(12,345.6)", "min(1,250,900)", "round(1,250,000/3)")],
        *[(each, "15 digits") for each in ("floor(sqrt(10**16 - 1))", "floor(exp(40))", "sqrt(10**16 + 1) - 10**8")],
        ("max(1,000)", "comma"),
        ("0.1 ** 5000", "too near to 0"),
        ("1e999999999", "too large"),
        ("max(1,200, 950)", "comma"),
        ("1000 * 5% + 20", "percentage"),
        ("200 * 15%-10", "percentage"),
        ("5 % + 20", "percentage"),
        ("2²", "Cannot read"),
        ("2 # + 3", "Cannot read"),
        ("", "Cannot read"),
        ("__import__('os')", "Only numbers"),
        ("(1).__class__", "Only numbers"),
        ("'a' * 3", "Only numbers"),
        ("True + 1", "Only numbers"),
        ("1 << 10**9", "Only numbers"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refusals(expression, reason):
    with pytest.raises(ToolError, match=reason):
        calculate(expression)


@given(st.lists(st.sampled_from([*"0129.e()+-*/%,^ \0", "**", "sqrt(", "round(", "pi", "factorial(", "log("])))
def test_any_text_gives_a_number_or_a_clear_error(pieces):
    with contextlib.suppress(ToolError):
        assert set(calculate("".join(pieces))) <= set("0123456789.e+-")
