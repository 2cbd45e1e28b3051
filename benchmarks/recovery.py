"""Time to search a reply for calls, on texts chosen to be slow. In the checkout: python benchmarks/recovery.py"""

import contextlib
import time

from agentlab import tool
from agentlab.events import ToolCall
from agentlab.recovery.scan import TooLarge, find_calls
from agentlab.repair import check


@tool
def save(text: str, numbers: list[int] | None = None) -> str:
    return text


SHAPES = {  # a beginning, a part to repeat, and an end
    "prose": ("", "The weather is fine today. ", ""),
    "all {": ("", "{", ""),
    "all [": ("", "[", ""),
    'all {"': ("", '{"', ""),
    'all {"a":': ("", '{"a":', ""),
    "all <": ("", "<", ""),
    "all <ab": ("", "<ab", ""),
    "all x lines": ("", "x\n", ""),
    "all spaces": ("<tool_call>", " ", "x"),
    "all newlines": ("", "\n", ""),
    "all backticks": ("", "`", ""),
    "all <tool_call>": ("", "<tool_call>", ""),
    "all <function=save>": ("", "<function=save>", ""),
    "all <think>": ("", "<think>", ""),
    "all [TOOL_CALLS]": ("", "[TOOL_CALLS] x ", ""),
    "all fences": ("", "```json\n", ""),
    "all save(": ("", "[save(", ""),
    "all closing tags": ("<function=save><parameter=text>", "</parameter> x", ""),
    "all open tags": ("<function=save>", "<parameter=text>\nx\n", ""),
    "all save(a=": ("x ", "save(a=", ""),
    "all save: ": ("", "save: a: ", ""),
    "all save =": ("", "save = - = ", ""),
    "all closing tokens": ('{"name": "save", "arguments": {"text": ""}}', "</tool_call> ", "x"),
    "small objects": ("", '{"a": 1} ', ""),
    "many calls": ("", '<tool_call>{"name": "save", "arguments": {"text": "x"}}</tool_call>\n', ""),
    "calls in prose": ("", 'Let me save that.\n{"name": "save", "arguments": {"text": "x"}}\n', ""),
    "one long string": ('{"name": "save", "arguments": {"text": "', 'a \\"b\\"\\n', '"}}'),
    "one long list": ('{"name": "save", "arguments": {"text": "", "numbers": [', "1, ", "]}}"),
}


def seconds(text: str) -> tuple[float, float]:
    """As a reply, and as a call's arguments."""
    start = time.perf_counter()
    with contextlib.suppress(TooLarge):
        find_calls(text, {"save": save})
    middle = time.perf_counter()
    with contextlib.suppress(ValueError):
        check(ToolCall("a", "save", text), save, cut_off=False)
    return middle - start, time.perf_counter() - middle


if __name__ == "__main__":
    print(f"{'seconds, best of 3':22}{'250 kB':>8}{'500 kB':>8}{'1 MB':>8}{'1 MB as arguments':>20}")
    for name, (head, part, tail) in SHAPES.items():
        texts = [head + part * (size // len(part)) + tail for size in (250_000, 500_000, 1_000_000)]
        runs = [[seconds(text) for _ in range(3)] for text in texts]
        as_reply = "".join(f"{min(reply for reply, _ in run):8.2f}" for run in runs)
        print(f"{name:22}{as_reply}{min(arguments for _, arguments in runs[-1]):20.2f}", flush=True)
