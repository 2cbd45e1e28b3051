"""Where a stretch of text in which nothing may run comes to its end: reasoning, a quotation, or code."""

import re

from agentlab.recovery import formats

STRETCHES = [
    (formats.any_of(opener), formats.any_of(closer)) for opener, closer in formats.THINKING + formats.QUOTATIONS
]
FENCE = re.compile(r"(?P<marks>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)\s*+")
FENCE_LINE = re.compile(r"^[ \t]*+(?P<marks>`{3,}+|~{3,}+)(?P<language>\w?)|(?<!`)(?P<last>`{3,}+)[ \t\r]*+$", re.M)
CODE = re.compile(r"(``?)(?:(?!\1|\n[ \t\r]*\n).)*+\1", re.S)
END_OF_REASONING = formats.any_of(*(closer for _, closer in formats.REASONING))


def after_reasoning(text: str) -> str:
    closer = None if text.lstrip().startswith(("{", '["', "`")) else END_OF_REASONING.search(text)
    return text[closer.end() :] if closer else text


def end_of_stretch(text: str, start: int) -> int:
    opened, closer = next((match, closer) for opener, closer in STRETCHES if (match := opener.match(text, start)))
    closed = closer.search(text, opened.end())
    return closed.end() if closed else len(text)


def end_of_code(text: str, start: int) -> int:
    """Inline code ends within its paragraph. A backtick with no partner is only a backtick."""
    code = CODE.match(text, start)
    return code.end() if code and code.end() > start + 2 else start + 1 + text.startswith("``", start)


def opening_of_fence(text: str, start: int) -> tuple[str, int]:
    """The fence's language, and where its content begins. ```this``` inside a sentence counts as code."""
    fence = FENCE.match(text, start)
    assert fence
    in_a_sentence = "\n" not in fence[0] and text[max(0, start - 8) : start].rsplit("\n")[-1].strip()
    return "code" if in_a_sentence else fence["language"].lower(), fence.end()


def end_of_fence(text: str, start: int, at: int) -> int:
    """The end of the fence that opens at `start`, looking from `at`. Models nest fences, so this does too."""
    fence = FENCE.match(text, start)
    assert fence
    marks, depth = fence["marks"], 1
    if "\n" not in fence[0] and (same_line := re.compile(rf"[^\n]*?{marks[:3]}").match(text, at)):
        return same_line.end()
    if text.startswith(marks, at) and not text[at + len(marks) : at + len(marks) + 1].isalnum():
        return at + len(marks)
    for line in FENCE_LINE.finditer(text, at):
        if (line["marks"] or line["last"]).startswith(marks):
            depth += 1 if line["language"] else -1
            if depth == 0:
                return line.end()
    return len(text)


def end_of_result(text: str, mark: re.Match[str]) -> int:
    """A tool's result that a reply repeats, with no call before it, is data as well."""
    if mark[0].startswith("```"):
        return end_of_fence(text, mark.start(), mark.end())
    if mark[0].lower().strip("*") == "observation":
        return text.find("\n", mark.end()) + 1 or len(text)
    closer = text.find(mark[0].replace("<", "</").replace("[", "[/"), mark.end())
    return len(text) if closer == -1 else closer + 1
