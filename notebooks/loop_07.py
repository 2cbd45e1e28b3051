"""The agent as lesson 07 leaves it. This file is generated from the cells that built it."""

import contextlib
import contextvars
import difflib
import functools
import inspect
import json
import os
import re
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from openai import OpenAI

from agentlab.course import scratch_folder
from agentlab.toolbox import standard_tools

MODEL = os.environ.get("AGENTLAB_MODEL", "recorded")

workspace = scratch_folder("workspace")
get_weather, query_database, calculate, read_file, write_file = (each.function for each in standard_tools(workspace))
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def properties_of(function: Callable, parameters: dict) -> dict:
    signature = inspect.signature(function, eval_str=True)
    signature.bind(**parameters)  # raises if a parameter is missing or misspelled
    types = {name: JSON_TYPES.get(signature.parameters[name].annotation) for name in parameters}
    if None in types.values():
        raise TypeError(f"Give each parameter of {function.__name__} a type hint: str, int, float or bool.")
    return {name: {"type": types[name], "description": text} for name, text in parameters.items()}


def register(function: Callable, description: str, /, **parameters: str) -> None:
    schema = {"type": "object", "properties": properties_of(function, parameters), "required": list(parameters)}
    about = {"name": function.__name__, "description": description, "parameters": schema}
    TOOL_FUNCTIONS[function.__name__] = function
    by_name = {each["function"]["name"]: each for each in TOOL_SCHEMAS}
    by_name[function.__name__] = {"type": "function", "function": about}
    TOOL_SCHEMAS[:] = by_name.values()


TABLES = "products(id, name, category, price, stock), orders(id, product_id, quantity, city, ordered_on)"
TOOL_FUNCTIONS: dict[str, Callable] = {}
TOOL_SCHEMAS: list[dict] = []
register(get_weather, "Get the current weather in a city.", city="The name of the city.")
register(query_database, f"Run a SQL query on the shop's database. Tables: {TABLES}.", sql="One SELECT statement.")
register(calculate, "Work out an arithmetic expression.", expression="For example (2 + 3) * 4.")
register(read_file, "Read a text file.", path="The file's path.")
register(write_file, "Write a text file.", path="The file's path.", content="The text to write.")
DECODER = json.JSONDecoder()


def is_call(value: object, names: Iterable[str]) -> bool:
    if not isinstance(value, dict) or set(value) != {"name", "arguments"}:
        return False
    return value["name"] in list(names) and isinstance(value["arguments"], dict)


QUOTED = [
    r"<think>.*?(?:</think>|\Z)",  # reasoning, where a model drafts calls that it then rejects
    r"```.*?(?:```|\Z)",  # a code fence
    r"`[^`\n]*`",  # inline code
    r"^>[^\n]*",  # a blockquote
]
STARTS = r"<tool_call>\s*|\A\s*(?=\{)"
MARK = re.compile(f"(?P<quoted>{'|'.join(QUOTED)})|(?P<call>{STARTS})", re.DOTALL | re.MULTILINE)


def find_calls(text: str, names: Iterable[str]) -> list[dict]:
    calls, at = [], 0
    while mark := MARK.search(text, at):
        at = mark.end()
        if mark.lastgroup == "call":
            try:
                value, at = DECODER.raw_decode(text, at)
            except json.JSONDecodeError:
                break  # nobody can tell where a broken call ends, so trust nothing after it
            if is_call(value, names):
                calls.append(value)
    return calls


BETWEEN = re.compile(r"(?:\s|</?tool_call>|<think>.*?</think>)*", re.DOTALL)


def calls_to_run(text: str, names: Iterable[str]) -> list[dict]:
    calls, at = find_calls(text, names), BETWEEN.match(text).end()
    try:
        for _ in calls:
            at = BETWEEN.match(text, DECODER.raw_decode(text, at)[1]).end()
    except json.JSONDecodeError:
        return []
    return calls if at == len(text) else []


def decide(text: str, names: Iterable[str]) -> str:
    if calls_to_run(text, names):
        return "run"
    unquoted = MARK.sub("", text)
    return "ask" if any(f'"{name}"' in unquoted for name in names) else "answer"


def recover(message: dict, place: int) -> dict:
    found = [] if message.get("tool_calls") else calls_to_run(message.get("content") or "", TOOL_FUNCTIONS)
    calls = []
    for number, call in enumerate(found):
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        calls.append({"id": f"text_{place}_{number}", "type": "function", "function": function})
    return message | {"content": None, "tool_calls": calls} if calls else message


QUESTION = "If your last message was your answer, say Done. If not, send the call alone."


def next_message(client: OpenAI, messages: list[dict]) -> dict:
    def complete(sent: list[dict]) -> dict:
        reply = client.chat.completions.create(model=MODEL, messages=sent, tools=TOOL_SCHEMAS)
        return recover(reply.choices[0].message.to_dict(), len(messages))

    first = complete(messages)
    if first.get("tool_calls") or decide(first.get("content") or "", TOOL_FUNCTIONS) != "ask":
        return first
    second = complete([*messages, first, {"role": "user", "content": QUESTION}])
    if not second.get("tool_calls"):
        print("The reply may hold a call, which did not run.")
    return second if second.get("tool_calls") else first


ALIASES = {"location": "city", "query": "sql", "file": "path", "text": "content", "formula": "expression"}


def words(name: str) -> list[str]:
    # Put a space wherever a capital follows a small letter, and then take each run of letters and digits.
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


FILLERS = {"name", "string", "value"}


def meant(key: str, parameters: list[str]) -> str:
    core = [word for word in words(key) if word not in FILLERS]
    found = [name for name in parameters if words(name) in (words(key), core) or ALIASES.get(key.lower()) == name]
    return found[0] if key not in parameters and len(found) == 1 else key


def rename(arguments: dict, parameters: list[str]) -> dict:
    renamed = {}
    for key, value in arguments.items():
        name = meant(key, parameters)
        if renamed.setdefault(name, value) != value:
            raise ValueError(f"{name} is given twice, with different values")
    return renamed


def repair(call: dict) -> dict:
    name = call["function"]["name"]
    schema = next(each["function"]["parameters"] for each in TOOL_SCHEMAS if each["function"]["name"] == name)
    parameters, sent = list(schema["properties"]), json.loads(call["function"]["arguments"])
    arguments = rename(sent, parameters)
    if not set(schema["required"]) <= set(arguments) <= set(parameters):
        raise ValueError(f"{name} takes {parameters}, but you sent {list(sent)}. Call it again")
    if arguments != sent:
        print(f"Repaired {list(sent)} to {list(arguments)}.")
        call["function"]["arguments"] = json.dumps(arguments)
    return arguments


def stale(pairs: list[tuple]) -> int:
    seen, since_progress = set(), 0
    for pair in pairs:
        since_progress = since_progress + 1 if pair in seen else 0
        seen.add(pair)
    return since_progress


WARNING = "\n\nWarning: you have made this call before, with the same result. Try something else, or answer."
PATH = contextvars.ContextVar("PATH", default=())


def monitored(function: Callable, max_depth: int = 5) -> Callable:
    @functools.wraps(function)
    def wrapper(*args: object, **kwargs: object) -> object:
        path = (*PATH.get(), (function.__name__, [*args, *kwargs.values()]))
        if path[-1] in path[:-1] or len(path) > max_depth:
            raise RuntimeError("tools keep calling tools: " + " → ".join(name for name, _ in path))
        before = PATH.set(path)
        try:
            return function(*args, **kwargs)
        finally:
            PATH.reset(before)  # also after an exception, or the next call would start half way down

    return wrapper


def with_timeout(work: Callable, seconds: float) -> object:
    future = Future()

    def main() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    thread = threading.Thread(target=main, daemon=True)
    thread.start()
    thread.join(seconds)
    if not future.done():
        raise TimeoutError(f"no result after {seconds} s. The work may still be going on")
    return future.result()


STOP = threading.Event()
TIERS = {"get_weather": "auto", "calculate": "auto", "read_file": "confirm", "query_database": "confirm"}


def tier_of(name: str) -> str:
    return TIERS.get(name, "confirm_always")  # a tool that somebody forgot to list gets the strictest


def describe(name: str, arguments: dict) -> str:
    lines = [f"Run {name}?", *(f"  {key} = {value!r}" for key, value in arguments.items())]
    if name == "write_file":
        with contextlib.suppress(FileNotFoundError):  # a new file has nothing to lose
            old, new = read_file(arguments["path"]).splitlines(), arguments["content"].splitlines()
            changes = list(difflib.unified_diff(old, new, n=0))[2:]  # the first two lines are a heading
            lines += [f"  {line[0]} {line[1:]!r}" for line in changes if line[0] in "+-"]
    return "\n".join(lines)


def approver(ask: Callable) -> Callable:
    always = set()

    def approve(name: str, arguments: dict) -> bool:
        if name in always:
            return True
        choices = ["Allow", "Always allow", "Deny"] if tier_of(name) == "confirm" else ["Allow", "Deny"]
        choice = ask(describe(name, arguments), choices)
        if choice == "Always allow" and choice in choices:
            always.add(name)
        return choice == "Allow" or name in always

    return approve


def run_call(call: dict, approve: Callable | None = None, timeout: float = 30) -> str:
    name = call["function"]["name"]
    if name not in TOOL_FUNCTIONS:
        return f"Error: there is no tool named {name}. The tools are: {', '.join(TOOL_FUNCTIONS)}."
    try:
        arguments = repair(call)
        if tier_of(name) != "auto" and not (approve and approve(name, arguments) is True):  # new
            return f"Denied: the user did not allow {name}, so it did not run. Do not try it again."
        return str(with_timeout(functools.partial(TOOL_FUNCTIONS[name], **arguments), timeout))
    except Exception as error:
        return f"Error: {type(error).__name__}: {error}"


def run_agent(
    client: OpenAI, question: str, history: Iterable[dict] = (), max_steps: int = 8, approve: Callable | None = None
) -> list[dict]:
    messages, pairs = [*history, {"role": "user", "content": question}], []
    STOP.clear()
    for _ in range(max_steps):
        message = next_message(client, messages)
        messages.append(message)
        if not message.get("tool_calls"):
            return messages
        for call in message["tool_calls"]:
            result = "Cancelled by the user." if STOP.is_set() else run_call(call, approve)  # changed
            pairs.append((call["function"]["name"], call["function"]["arguments"], result))
            result += WARNING if stale(pairs) >= 2 else ""
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if STOP.is_set() or stale(pairs) >= 4:
            print("Stopped by hand." if STOP.is_set() else "Stopped: no progress.")
            return messages
    print(f"Stopped after {max_steps} steps without an answer.")
    return messages


def ask_by_typing(question: str, choices: list[str]) -> str:
    typed = input(f"{question}\nType one of {choices}: ").strip().lower()
    return next((choice for choice in choices if choice.lower() == typed), "Deny")
