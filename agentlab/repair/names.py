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
# `city_name` and `the_city` are a city. Any word that could tell two things apart, as in `city_code`, `old_path` or
# `target_path`, makes it another thing.
PLAIN_ENDINGS = {"name", "value", "text", "string", "str", "query", "statement", "list", "number"}
PLAIN_BEGINNINGS = {"the", "my", "arg", "param", "requested", "full", "absolute", "relative", "raw", "name", "of"}
PLAIN_BEGINNINGS |= {"file", "text", "string", "str", "sql", "query", "math", "arithmetic", "temperature"}
COUNTING = {"number", "count", "num", "n"}
NAMESPACE = re.compile(r"^(?:(?:functions?|tools?|default_api|call)[.:])+")  # what templates put before every name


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
    spellings = (plain, NAMESPACE.sub("", plain), re.sub(r"^functions_(.+?)(?:_\d+)?$", r"\1", plain))
    for spelling in spellings:
        if found := [tool for tool in tools if tool == spelling] or [tool for tool in tools if same(spelling, tool)]:
            return found[0] if len(found) == 1 else None
    return None


def parameter_named(key: str, parameters: Collection[str], numeric: Collection[str] = ()) -> str | None:
    """The one parameter that `key` stands for. None if there is none, or more than one."""
    if len(key) > 100:
        return None
    rules: list[Callable[[str], bool]] = [
        lambda name: same(key, name),
        lambda name: (
            _same_kind(key, name, name in numeric)
            and (_misspelt(key, name) or _synonym(key, name) or _contains(key, name))
        ),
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


def _same_kind(key: str, name: str, numeric: bool) -> bool:
    """How many rows is not which row. So `rows` and `num_rows` are not `row`, nor is `row_number` `rows`."""
    have, want = words(key), words(name)
    counts = bool(COUNTING & set(have[:-1])) or have[-1:] == ["count"]
    takes_a_count = bool(want) and (want[-1].endswith("s") or bool({*COUNTING - {"number"}, "limit"} & set(want)))
    if not numeric:
        return not counts
    return have[-1:] not in (["number"], ["num"]) if takes_a_count else not (counts or key.endswith("s"))


def _contains(key: str, name: str) -> bool:
    have, want = words(key), words(name)
    for start in range(len(have) - len(want) + 1) if want else ():
        before, here, after = have[:start], have[start : start + len(want)], have[start + len(want) :]
        same_words = [word.removesuffix("s") for word in here] == [word.removesuffix("s") for word in want]
        if same_words and set(after) <= PLAIN_ENDINGS | COUNTING and set(before) <= PLAIN_BEGINNINGS | COUNTING:
            return True
    return False


def _misspelt(key: str, name: str) -> bool:
    have, want = words(key), words(name)
    return len(have) == len(want) > 0 and all(a == b or _slip(a, b) for a, b in zip(have, want, strict=True))


def _slip(typed: str, word: str) -> bool:
    """One slip of the kinds that seldom make another word. `context` and `patch` are not `content` and `path`."""
    if len(word) < 4 or not (typed + word).isalpha():
        return False
    slips = {word + "s", word.removesuffix("s")}
    for i in range(1, len(word)):
        if len(word) > 8 or word[i] == word[i - 1] or (len(word) > 5 and word[i] in "aeiou"):
            slips.add(word[:i] + word[i + 1 :])  # dropped, though `county` is no `country`
        slips.add(word[:i] + word[i] + word[i:])  # doubled
        slips.add(word[:i] + word[i + 1 : i + 2] + word[i] + word[i + 2 :])  # swapped
        if len(word) >= 8 and word[i] in "aeiou":
            slips.update(word[:i] + vowel + word[i + 1 :] for vowel in "aeiou")
    return typed in slips
