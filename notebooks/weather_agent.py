"""The script under investigation in lesson 03. It has a bug, on purpose."""

import json
from collections.abc import Callable

from agentlab.course import connect, scratch_folder
from agentlab.toolbox import standard_tools

client, MODEL = connect("03_empty_tools", pin=True)
get_weather, _, calculate, _, _ = standard_tools(scratch_folder())

SYSTEM = (
    "You have two tools, get_weather and calculate. "
    'To use one, reply with JSON: {"name": <tool>, "arguments": <object>}'
)
TOOL_FUNCTIONS: dict[str, Callable] = {}
TOOL_SCHEMAS: list[dict] = []


def register(function: Callable, description: str, **parameters: str) -> None:
    properties = {name: {"type": "string", "description": text} for name, text in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    TOOL_FUNCTIONS[function.__name__] = function
    TOOL_SCHEMAS.append(
        {"type": "function", "function": {"name": function.__name__, "description": description, "parameters": schema}}
    )


def ask(question: str) -> dict:
    reply = client.chat.completions.create(
        model=MODEL,
        messages=[{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}],
        tools=TOOL_SCHEMAS if TOOL_SCHEMAS else None,
    )
    return reply.choices[0].message.to_dict()


def report(message: dict) -> None:
    print("content:   ", repr(message.get("content")))
    print("tool_calls:", message.get("tool_calls") and [call["function"] for call in message["tool_calls"]])
    for call in message.get("tool_calls") or []:
        print("result:    ", TOOL_FUNCTIONS[call["function"]["name"]](**json.loads(call["function"]["arguments"])))


if __name__ == "__main__":
    message = ask("What is the weather in Paris?")
    report(message)


# The tools

register(get_weather, "Get the current weather in a city.", city="The name of the city.")
register(calculate, "Work out an arithmetic expression.", expression="For example (2 + 3) * 4.")
