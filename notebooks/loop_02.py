"""The agent as lesson 02 leaves it. This file is generated from the cells that built it."""

import inspect
import json
import os
from collections.abc import Callable, Iterable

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


def run_call(call: dict) -> str:
    name = call["function"]["name"]
    if name not in TOOL_FUNCTIONS:
        return f"Error: there is no tool named {name}. The tools are: {', '.join(TOOL_FUNCTIONS)}."
    try:
        return str(TOOL_FUNCTIONS[name](**json.loads(call["function"]["arguments"])))
    except Exception as error:
        return f"Error: {type(error).__name__}: {error}"


def run_agent(client: OpenAI, question: str, history: Iterable[dict] = (), max_steps: int = 8) -> list[dict]:
    messages = [*history, {"role": "user", "content": question}]
    for _ in range(max_steps):
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOL_SCHEMAS)
        message = reply.choices[0].message.to_dict()
        messages.append(message)
        if not message.get("tool_calls"):
            return messages
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": run_call(call)})
    print(f"Stopped after {max_steps} steps without an answer.")
    return messages
