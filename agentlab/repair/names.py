"""Which tool or parameter a model meant by a name that is not quite right.

Two names are the same if they differ only in case and separators. Beyond that there is one short table, and a tool's
own `aliases`. Any other name goes back to the model: being the only parameter left does not make `mode` mean `content`.
"""

import re
from collections.abc import Collection

ALIASES = {  # a parameter, and what models write in its place
    "city": ["location", "city_name"],
    "location": ["city"],
    "sql": ["query", "sql_query"],
    "path": ["file", "file_name", "file_path"],
    "content": ["text", "file_content"],
    "expression": ["formula"],
}
NAMESPACE = re.compile(r"^(?:(?:functions?|tools?|default_api|call)[.:])+")  # what templates put before every name


def same(key: str, name: str) -> bool:
    """filePath, file_path and "File Path" are the same."""
    one, other = (re.sub(r"[\s_.-]", "", each).casefold() for each in (key, name))
    return one == other != ""


def parameter_named(key: str, parameters: Collection[str]) -> str | None:
    """The one parameter that `key` stands for. None if there is none, or more than one."""
    if len(key) > 100:
        return None
    by_spelling = [name for name in parameters if same(key, name)]
    by_alias = [name for name in parameters if any(same(key, alias) for alias in ALIASES.get(name, ()))]
    found = by_spelling or by_alias
    return found[0] if len(found) == 1 else None


def tool_named(name: str, tools: Collection[str]) -> str | None:
    if name in tools:
        return name
    plain = re.split(r"[<\[\n]", name[:200].strip())[0].strip(" \t\r\"'`")  # a leaked token, and all after it
    plain = re.sub(r":\d+$|\(\)$", "", plain)
    spellings = (plain, NAMESPACE.sub("", plain), re.sub(r"^functions_(.+?)(?:_\d+)?$", r"\1", plain))
    for spelling in spellings:
        if found := [tool for tool in tools if tool == spelling] or [tool for tool in tools if same(spelling, tool)]:
            return found[0] if len(found) == 1 else None
    return None
