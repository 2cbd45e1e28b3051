"""Which tool or parameter a model meant by a name that is not quite right.

Each rule needs evidence in the name itself. Being the only parameter left is no evidence: `mode` is not `content`.
"""

import re
from collections.abc import Callable, Collection

SYNONYMS = {  # a parameter, and what models write in its place
    "city": "location place town",
    "location": "city place",
    "sql": "query statement",
    "query": "q search sql",
    "path": "file filename filepath",
    "filename": "file path filepath",
    "filepath": "file path filename",
    "content": "text body data",
    "text": "content body",
    "expression": "expr formula equation",
    "limit": "maxrows maxresults",
    "command": "cmd",
    "url": "uri link",
    "phone": "tel telephone",
}
# `city_name` is a city, but `city_code` and `content_type` are other things. Only these may follow the right word.
PLAIN_ENDINGS = {"name", "value", "text", "string", "str", "query", "statement", "list", "number", "count"}
COUNTING = {"number", "count", "num", "n"}
# `file_path` is a path, but `old_path` and `keep_path` are other paths. Only these, and the words of the tool's own
# name, may come before the right word.
PLAIN_BEGINNINGS = {"the", "my", "arg", "param", "input", "target", "requested", "full", "absolute", "relative", "raw"}
PLAIN_BEGINNINGS |= {"file", "text", "string", "str", "sql", "query", "math", "arithmetic", "temperature", "name", "of"}


def words(name: str) -> list[str]:
    """filePath, file_path and "File Path" all give ["file", "path"]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())


def squashed(name: str) -> str:
    return "".join(words(name))


def tool_named(name: str, tools: Collection[str]) -> str | None:
    if name in tools:
        return name
    plain = re.split(r"[<\[\n]", name[:200].strip())[0].strip(" \t\r\"'`")  # a leaked token, and all after it
    plain = re.sub(r":\d+$|\(\)$", "", plain)
    spellings = (plain, re.split(r"[.:]", plain)[-1], re.sub(r"^functions_(.+?)(?:_\d+)?$", r"\1", plain))
    for spelling in spellings:
        if found := [tool for tool in tools if tool == spelling] or [tool for tool in tools if same(spelling, tool)]:
            return found[0] if len(found) == 1 else None
    return None


def parameter_named(key: str, parameters: Collection[str], numeric: Collection[str] = (), tool: str = "") -> str | None:
    """The one parameter that `key` stands for. None if there is none, or more than one."""
    if len(key) > 100:
        return None
    rules: list[Callable[[str], bool]] = [
        lambda name: same(key, name),
        lambda name: _misspelt(key, name) or _synonym(key, name) or _contains(key, name, name in numeric, tool),
    ]
    for rule in rules:
        if found := [name for name in parameters if rule(name)]:
            return found[0] if len(found) == 1 else None
    return None


def lists_several(key: str, name: str, value: object) -> bool:
    """`paths: "a, b"` is not one path."""
    plural = squashed(key).endswith("s") and not squashed(name).endswith("s") and "contents" not in words(key)
    return plural and isinstance(value, str) and bool(re.search(r"[,;，、\n]| and ", value))


def same(key: str, name: str) -> bool:
    return squashed(key) == squashed(name) != ""


def _synonym(key: str, name: str) -> bool:
    synonyms = SYNONYMS.get(squashed(name), "").split()
    return squashed(key) in synonyms or squashed(key).removesuffix("name") in synonyms


def _contains(key: str, name: str, numeric: bool, tool: str) -> bool:
    have, want = words(key), words(name)
    for start in range(len(have) - len(want) + 1) if want else ():
        before, after = set(have[:start]), set(have[start + len(want) :])
        here = have[start : start + len(want)]
        if [word.removesuffix("s") for word in here] != [word.removesuffix("s") for word in want]:
            continue
        counts = bool(after & {"count"} or before & COUNTING)  # `guest_count` is a number of guests
        if (
            after <= PLAIN_ENDINGS
            and before <= {*PLAIN_BEGINNINGS, *COUNTING, *words(tool)}
            and (numeric or not counts)
        ):
            return True
    return False


def _misspelt(key: str, name: str) -> bool:
    have, want = words(key), words(name)
    return len(have) == len(want) > 0 and all(a == b or _slip(a, b) for a, b in zip(have, want, strict=True))


def _slip(typed: str, word: str) -> bool:
    """One slip of the kinds that seldom make another word. `context` and `patch` are not `content` and `path`."""
    if len(word) < 4 or not (typed + word).isalpha():
        return False
    slips = {word + "s"}
    for i in range(1, len(word)):
        slips.add(word[:i] + word[i + 1 :])  # dropped
        slips.add(word[:i] + word[i] + word[i:])  # doubled
        slips.add(word[:i] + word[i + 1 : i + 2] + word[i] + word[i + 2 :])  # swapped
        if len(word) >= 8 and word[i] in "aeiou":
            slips.update(word[:i] + vowel + word[i + 1 :] for vowel in "aeiou")
    return typed in slips
