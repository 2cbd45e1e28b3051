"""Text that has the look of a call to an offered tool, in a form that no reader knows. It is asked about, never run."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from agentlab.recovery import formats
from agentlab.tools import Tool

LONGEST = 200  # characters
# Punctuation, or a word that labels what follows. Words of prose are not, so "get_weather needs a city:" is no call.
BETWEEN = r"""(?:[^\w.。(]{1,40}+|\w{1,20}+(?=[:=>|｜"'”✿\]]| name=)){1,12}?"""


def pattern(tools: Mapping[str, Tool]) -> re.Pattern[str]:
    return _pattern(tuple((name, tuple(_parameters(tool))) for name, tool in tools.items()))


@functools.lru_cache(maxsize=32)
def _pattern(tools: tuple[tuple[str, tuple[str, ...]], ...]) -> re.Pattern[str]:
    shapes = []
    for name, parameters in tools:
        name = "[_-]?".join(map(re.escape, re.split("[_-]", name)))  # GetWeather is get_weather
        any_parameter = "|".join(map(re.escape, parameters)) or "(?!)"
        shapes += [
            rf"""(?<=[<>|｜\[=@:])["']?{name}["']?(?= ?/?>|[<|｜]|\](?!\())""",  # <get_time/>, [[get_time]]
            rf"(?<![\w-]){name}(?:\[(?!\d\])|\W{{0,4}}?\{{)|\[\[{name}:",  # get_weather[Paris], get_weather: {...
            rf"""(?<![\w/-]){name}(?!\w){BETWEEN}(?:{any_parameter})["'”]?[ \t]?[:：=>]""",  # get_weather city=Paris
            # The name ends a line, and the next holds arguments.
            rf"(?<![\w-]){name}\W{{0,4}}$\s{{1,8}}(?:```\w{{0,10}}\s)?[^\n]{{0,30}}?(?:\{{|\((?:{any_parameter})=)",
            rf"^/{name} |^\W{{0,4}}(?:action|tool|call|tool_call)\W{{1,5}}{name}\W{{0,4}}$",
        ]
    return re.compile("|".join(shapes) or "(?!)", re.M | re.I)


def in_json(value: Any, tools: Mapping[str, Tool]) -> bool:
    """Whether an object names a tool and gives its parameters, as a definition or a record of a call does not."""
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in tools and isinstance(value[1], dict):
            return True
        return any(in_json(item, tools) for item in value)
    if not isinstance(value, dict) or value.keys() & formats.RECORD_KEYS:
        return False
    objects = [value, *(item for item in value.values() if isinstance(item, dict))]
    named = {each for each in (*value, *value.values()) if isinstance(each, str)} & tools.keys()
    given = any(each.keys() & _parameters(tools[name]).keys() - {"type", "name"} for name in named for each in objects)
    lone = len(value) == 1 and any(isinstance(value.get(name), str) for name in named)
    return given or lone or bool(named and {} in objects) or in_json(list(value.values()), tools)


def _parameters(tool: Tool) -> dict[str, Any]:
    return dict(tool.parameters.get("properties", {}))
