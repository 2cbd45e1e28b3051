"""The markers with which models write calls as text. To support a new format, add a line here.

Every pattern must take time in proportion to what it matches, so nothing unbounded may come first in one.
"""

import re
from dataclasses import dataclass

NAME = r"(?P<name>[\w.:-]{1,100}+)"
_NAMESPACE = r"(?:[|｜]{1,2}DSML[|｜]{1,2}|\w{1,20}:)?"

# How every marker below begins. Only here are the others tried, which makes the search several times faster.
BEGINNINGS = r"<[\w|｜/!][^<]|[\[{]\s*+[\w\"']|\[\s*+[{/]|[`◁]|^[^\n]|func|action|assistant|commentary|analysis"

# Markers that announce a call. JSON, a Python call or a tool's name comes next.
OPENERS = [
    rf"<{_NAMESPACE}(?:tool|function)[_-]?(?:s|calls?|use|code|request)?>",  # Hermes, GLM, SmolLM2, MiniMax, DSML
    r"<(?:tool_call|function_call|tool_use) (?:id|type)=\"[\w-]{0,64}\">|<(?:call|action|invoke)>",
    r"<[|｜](?:tool|function)[_▁]?calls?(?:[_▁]section)?(?:[_▁](?:begin|start))?[|｜]?>",  # Granite, Kimi, DeepSeek
    r"<\|(?:python_tag|python_start|action_start|plugin|start_action)\|>|<start_function_call>",  # Llama, InternLM
    r"\[(?:TOOL_CALLS?|TOOL_REQUEST)\]|\bfunctools(?=\[)",  # Mistral, Phi
]

# Markers that hold the tool's name. The arguments come next.
HEADS = [
    rf"<function=[\"']?{NAME}[\"']?>",  # Qwen3-Coder, Llama
    rf"<{_NAMESPACE}(?:invoke|function|tool|tool_call|function_call|tool_use) name=[\"']{NAME}[\"'] ?>",  # invoke XML
    rf"<(?:tool_)?name>{NAME}</(?:tool_)?name>\s*<(?:arguments|parameters)>",
    rf"function<[|｜]tool[_▁]sep[|｜]>{NAME}",  # DeepSeek V3
    rf"(?:<\|start\|>)?(?:assistant)?(?:<\|channel\|>)?(?:assistant|commentary|analysis) to={NAME}",  # Harmony
    rf"\bAction\**:\**[ \t]*`?{NAME}`?\s+\**Action Input\**:\**(?P<bare>)",  # ReAct, where a bare value may follow
]

# What may stand between a name and its JSON.
GLUE = [
    r"\s|:|```(?:json)?|json\b|commentary\b|code\b",
    r"\[ARGS\]|\[CALL_ID\]\w*",
    r"<[|｜](?:tool[_▁]sep|tool_call_argument_begin|channel|constrain|message)[|｜]>",
]


@dataclass(frozen=True)
class Tags:
    """A way to write each argument as raw text between tags."""

    opener: str  # holds the group `key`
    closer: str
    own_lines: bool = False  # the newline after the opener and the one before the closer belong to the layout


ARGUMENT_TAGS = [
    Tags(r"<parameter=(?P<key>[^<>\n]{1,100})>", "</parameter>", own_lines=True),  # Qwen3-Coder
    Tags(r"<arg_key>(?P<key>[^<>]{1,100})</arg_key>\s*<arg_value>", "</arg_value>"),  # GLM
    Tags(  # invoke XML and DSML
        rf"<{_NAMESPACE}param(?:eter)? name=[\"'](?P<key>[^<>\"']{{1,100}})[\"'](?: \w+=\"\w*\"){{0,3}} ?>",
        rf"</{_NAMESPACE}param(?:eter)?>",
    ),
]
CALL_CLOSER = rf"</{_NAMESPACE}(?:function|invoke|tool|tool_?calls?|function_calls?|tool_use)>"
# What a template leaves around its calls, which is no prose. The last is where a server cut off "Observation".
TOKENS = (
    r"<[|｜][^<>\s]{1,60}>|</[|｜][^<>\s]{1,60}>|</?[\w:▁]{0,30}(?:call|function|invoke|tool|_turn)[\w|▁]{0,30}>"
    r"|</(?:s|arguments|parameters|action)>|\[(?:/|END_)TOOL_\w{1,20}\]|```|~~~|\"(?=</)|\bObserv\w{0,5}\s*+\Z"
)

# Stretches in which nothing is a call, as (opener, closer). One that is never closed runs to the end.
_THOUGHT = "think|thinking|thought|reasoning|reflection|scratchpad|analysis"
REASONING = [
    (rf"<(?:\w{{1,20}}:)?(?:{_THOUGHT})>", rf"</(?:\w{{1,20}}:)?(?:{_THOUGHT})>"),
    (r"\[THINK\]", r"\[/THINK\]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|(?:begin_of_thought|start_thinking)\|>", r"<\|(?:end_of_thought|end_thinking)\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
]
THINKING = [
    *REASONING,
    (r"<\|channel\|>analysis<\|message\|>", r"<\|end\|>|(?=<\|start\|>)"),
    (r"\Aanalysis(?=[^\s:,.])", r"(?=assistant(?:commentary|final|analysis| to=))"),  # Harmony without its tokens
    (r"^Thought:", r"$|(?=Action:)"),
]
QUOTATIONS = [
    *((rf"<{tag}(?: [^<>]{{0,100}})?>", f"</{tag}>") for tag in ("code", "pre", "blockquote", "example")),
    ("<!--", "-->"),
    (r"^[ \t]{0,8}>(?!>>\w)", r"\n(?=[ \t]*[\r\n<`])"),  # a blockquote, which goes on to the end of its paragraph
]

# After a call these begin a result, which the model has made up, along with whatever it goes on to do.
RESULTS = [
    r"^\**Observation\b|^Final Answer:",
    r"<(?:tool|function)_(?:response|results?|outputs?)>|\[TOOL_RESULTS\]|<[|｜]tool[_▁]outputs?[_▁]begin",
    r"<\|start\|>functions\.|```tool_outputs?",
]

# The languages of a fence that can hold a call. Any other fence holds source code or a quotation.
DATA_FENCES = {"", "json", "jsonc", "json5", "jsonl", "xml", "yaml", "yml"}
CALL_FENCES = {"tool_code", "tool_call", "tool_calls", "tool_use", "tool", "function_call", "function", "action"}

# The keys of a call that is written as JSON.
NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "action", "recipient_name")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "action_input")
ENVELOPE_KEYS = ("tool_calls", "tool_call", "function_call", "functionCall", "function", "tool_uses")
LABEL_KEYS = ("id", "type", "index", "call_id", "tool_call_id", "thought")
RECORD_KEYS = {"description", "properties", "result", "output", "response", "status", "error"}  # it is data


def any_of(*patterns: str) -> re.Pattern[str]:
    """One pattern that matches where any of these does. Their own groups lose their names."""
    return re.compile("|".join(re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in patterns), re.I | re.M)
