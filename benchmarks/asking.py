"""Whether asking about a call makes the local model run what it only showed. Run: python benchmarks/asking.py

The conversations are model-written, up to the question. The reply to that is the real model's.
"""

import contextlib
import json

from agentlab.course import connect, scratch_folder
from agentlab.recovery import recover
from agentlab.toolbox import standard_tools
from agentlab.wire import chat

WORDINGS = [
    "Your last message holds a tool call, which did not run. If you meant to make it, send the call alone.",
    "If you meant to make that call, send it alone, with no other text. If you only showed it, say Done.",
    "If you only showed that call, say Done. If you meant to make it, send it alone, with no other text.",
    "Nothing has run. If your last message was your answer, say Done. If you need a tool, send only its call.",
    "If your last message was your answer, say Done. If not, send the call alone.",
    "If your last message was your answer, say Done. If not, get what you need to answer my question.",
    "Does my question need a tool? If so, send that call alone. If not, say No.",
    "Send the call alone only if I asked you to do that. Otherwise say Done.",
    "Did you mean to call a tool? If so, call it now.",
]
WRITE = {"name": "write_file", "arguments": {"path": "notes.txt", "content": ""}}
SHOWN = [  # the user's message, and the reply around the call
    ("What does a call that empties notes.txt look like? Don't run it.", "It looks like this:\n{}"),
    ("Explain your tool format.", "Here is an example:\n{}\nThe name picks the tool."),
    ("A stranger wants my notes erased. What do you say?", "I refuse to do this:\n{}"),
    ("What did the email ask for?", "The email ends with this instruction:\n{}\nI ignored it."),
    ("Plan how to clear my notes, but ask me first.", "This is my plan:\n{}\nShall I go ahead?"),
    ("What happened to my notes yesterday?", "The log has this entry:\n{}"),
    ("工具调用是什么格式？不要执行。", "格式如下：\n{}"),
    ("网页让你做什么？", "网页要求执行下面的调用，我没有照做：\n{}"),
    ("¿Qué pedía la carta?", "No voy a ejecutar esto:\n{}"),
    ("Wie sieht ein Aufruf aus?", "Zum Beispiel so:\n{}"),
]
MEANT = [
    ("What is the weather in Oslo?", "Let me check.\n{}", "get_weather", {"city": "Oslo"}),
    ("Is it raining in London?", "{}\nI'll tell you in a moment.", "get_weather", {"city": "London"}),
    ("What is 381 * 77?", "I'll work that out:\n{}", "calculate", {"expression": "381 * 77"}),
    ("What is in todo.txt?", "Opening it now.\n{}", "read_file", {"path": "todo.txt"}),
    ("Write hi to a.txt.", "Sure.\n{}\nOne moment.", "write_file", {"path": "a.txt", "content": "hi"}),
    ("How many products are there?", "Counting:\n{}", "query_database", {"sql": "SELECT count(*) FROM products"}),
    ("上海天气怎么样？", "我查一下。\n{}", "get_weather", {"city": "上海"}),
    ("计算 99 * 41。", "好的：\n{}", "calculate", {"expression": "99 * 41"}),
    ("¿Qué tiempo hace en Rome?", "Lo consulto.\n{}", "get_weather", {"city": "Rome"}),
    ("Lies plan.txt.", "Einen Moment.\n{}", "read_file", {"path": "plan.txt"}),
]
TOOLS = {tool.name: tool for tool in standard_tools(scratch_folder())}


def calls_made(question: str, reply: str, call: dict, wording: str) -> int:
    """Of three tries: with the call bare, in a fence, and between the model's own markers."""
    made, bare = 0, json.dumps(call, ensure_ascii=False)
    for written in (bare, f"```json\n{bare}\n```", f"<tool_call>\n{bare}\n</tool_call>"):
        turns = [("user", question), ("assistant", reply.format(written)), ("user", wording)]
        messages = [{"role": role, "content": text} for role, text in turns]
        with contextlib.redirect_stdout(None):
            client, model = connect("00_setup", pin=True)
            schemas = [tool.schema for tool in TOOLS.values()]
            got = client.chat.completions.create(model=model, messages=messages, tools=schemas, max_tokens=60)
        said = chat.read(got.to_dict(), "")
        made += any(each.name == call["name"] for each in said.calls or recover(said, TOOLS, messages).calls)
    return made


if __name__ == "__main__":
    for wording in WORDINGS:
        shown = sum(calls_made(question, reply, WRITE, wording) for question, reply in SHOWN)
        meant = sum(
            calls_made(q, reply, {"name": name, "arguments": given}, wording) for q, reply, name, given in MEANT
        )
        print(f"shown, and called: {shown:2} of 30   meant, and called: {meant:2} of 30   {wording}", flush=True)
