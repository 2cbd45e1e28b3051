"""Whether an answer mentions what was expected: as whole words and whole numbers, with their sign and unit."""

import re
import unicodedata
from decimal import Decimal

# A minus sign counts unless it follows a word or a number, as in a date or a range.
NUMBER = r"(?:(?<![0-9a-z])-)?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.)])\.[0-9]+)"
# Latin, Greek and Cyrillic have spaces between words. In other scripts, each character counts alone.
TOKEN = re.compile(rf"(?P<number>{NUMBER})|[a-zß-öø-ԯ]+|[^\s*]")


def mentions(text: str, expected: str | float) -> bool:
    """Whether the text holds this number or these words. "12|twelve" accepts either."""
    tokens = _tokens(text)
    return any(option in tokens for option in alternatives(expected))


def alternatives(expected: str | float) -> list[str]:
    options = [_tokens(option) for option in str(expected).split("|")]
    if not all(map(str.strip, options)):
        raise ValueError(f"The expected text {expected!r} is blank, or has a blank alternative, so any reply has it.")
    return options


def _tokens(text: str) -> str:
    """Each number in one spelling, and a space around every token, so that `in` finds only whole ones."""
    text = text.replace("，", ", ").replace("{,}", ",").replace("\\,", ",")  # a Chinese comma; LaTeX's separators
    text = unicodedata.normalize("NFKC", re.sub("[−–]", "-", text)).casefold()
    text = re.sub(r"(?<![0-9a-z])-([$€£¥])", r"\1-", text)  # -$5 is $-5
    found = TOKEN.finditer(text)
    return " ".join(["", *(_number(each[0]) if each["number"] else each[0] for each in found), ""])


def _number(text: str) -> str:
    digits = format(Decimal(text.replace(",", "")), "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
