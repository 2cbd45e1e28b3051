"""Whether a written call repeats one that stands in a tool's result. The model may only be quoting it.

The result may have it in another format, or inside JSON. So a call stands in a text if the tool's name is there with
a call's punctuation after it, and each of the call's values is there too.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from agentlab.recovery.readers import Written
from agentlab.text import Json
from agentlab.wire.messages import text_of

ESCAPE = re.compile(r"\\{1,8}(u[0-9a-fA-F]{4}|[nrt\"])")  # JSON inside JSON has several layers of these


def repeats_a_result(calls: list[Written], history: list[Json]) -> bool:
    results = [_unescaped(text_of(message["content"])) for message in history if message["role"] == "tool"]
    for name in {call.name for call in calls}:
        spellings = "[_-]?".join(map(re.escape, re.split("[_-]", name)))
        as_a_call = re.compile(rf"""(?<![a-z0-9_]){spellings}(?::\d+)?[ \t]?[({{\[<>"'”\r\n]""", re.I)
        values = {tuple(map(_words, _values(call.arguments))) for call in calls if call.name == name}
        for words in (_words(result) for result in results if as_a_call.search(result)):
            if any(all(value in words for value in each) for each in values):
                return True
    return False


def _values(arguments: Any) -> Iterator[str]:
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if isinstance(arguments, dict | list):
        for item in arguments.values() if isinstance(arguments, dict) else arguments:
            yield from _values(item)
    elif arguments is not None:
        yield _unescaped(str(arguments))


def _unescaped(text: str) -> str:
    return ESCAPE.sub(lambda escape: json.loads(f'"\\{escape[1]}"'), text)


def _words(text: str) -> str:
    """With one space before and after each word, so that `in` finds whole words."""
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
