"""Read a file in OpenAI's fine-tuning format. Every fault is found before training begins, and named with its line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pydantic

from agentlab.errors import UserError
from agentlab.text import Json, shorten, visible
from agentlab.tools.schema import problems_in
from agentlab.wire.arguments import without_repeats

MAX_BYTES = 200_000_000
FAULTS_SHOWN = 10


class Function(pydantic.BaseModel):
    name: str
    description: str = ""
    parameters: Json = {}


class Schema(pydantic.BaseModel):
    function: Function


class CalledFunction(pydantic.BaseModel):
    name: str
    arguments: str | Json


class Call(pydantic.BaseModel):
    id: str
    function: CalledFunction


class TextPart(pydantic.BaseModel):
    type: Literal["text"]
    text: str


class Message(pydantic.BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart] | None = None
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None
    weight: Literal[0, 1] = 1  # with 0, the model sees this message but does not learn to write it


class Line(pydantic.BaseModel):
    messages: list[Message]
    tools: list[Schema] | None = None


@dataclass(frozen=True)
class Conversation:
    """In the form in which llama.cpp hands a request to the chat template."""

    line: int
    messages: list[Json]
    tools: list[Json]
    trained: list[int]  # the places of the messages that the model learns to write


def read(file: Path) -> list[Conversation]:
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is not a file of conversations of at most {MAX_BYTES:,} bytes.")
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    conversations, faults = [], []
    for number, text in enumerate(lines, 1):
        try:
            conversations += [_conversation(number, text)] if text.strip() else []
        except json.JSONDecodeError as error:
            faults.append(f"line {number}: this is not JSON ({error.msg}). Each conversation must be on one line.")
        except pydantic.ValidationError as error:
            faults.append(f"line {number}: {problems_in(error)}")
        except (ValueError, RecursionError) as error:
            faults.append(f"line {number}: {error}")
    refuse(file, faults)
    if len(conversations) < 2:
        raise UserError(f"{file} needs at least two conversations, because one is held out. Aim for a hundred or more.")
    return conversations


def refuse(file: Path, faults: list[str]) -> None:
    if faults:
        shown = [shorten(fault, 300) for fault in faults[:FAULTS_SHOWN]]
        more = [f"and {len(faults) - FAULTS_SHOWN} more."] if faults[FAULTS_SHOWN:] else []
        raise UserError(visible("\n  ".join([f"Nothing was trained, because of faults in {file}:", *shown, *more])))


def _conversation(number: int, text: str) -> Conversation:
    if not isinstance(value := json.loads(text, object_pairs_hook=without_repeats), dict):
        raise ValueError('a conversation looks like {"messages": [...], "tools": [...]}')
    line = Line.model_validate(value)
    tools = [{"type": "function", "function": schema.function.model_dump()} for schema in line.tools or ()]
    if fault := next(_faults(line), None):
        raise ValueError(fault)
    trained = [place for place, each in enumerate(line.messages) if each.role == "assistant" and each.weight]
    if not trained:
        raise ValueError("it has no assistant message to learn from")
    messages = list(map(_plain, line.messages))
    json.dumps([messages, tools], ensure_ascii=False).encode("utf-8")  # half an emoji is valid JSON, but is not text
    return Conversation(number, messages, tools, trained)


def _faults(line: Line) -> Iterator[str]:
    names = {schema.function.name for schema in line.tools or ()}
    waiting: list[Call] = []
    for place, message in enumerate(line.messages, 1):
        if message.role == "tool":
            if not waiting or message.tool_call_id not in [call.id for call in waiting]:
                yield f"message {place} is a result, but no call with the id {message.tool_call_id!r} waits for one"
            waiting.remove(next(call for call in waiting if call.id == message.tool_call_id))
            continue
        if waiting:
            break
        if message.role == "assistant" and place == 1:
            yield "it begins with the assistant, who has nothing to reply to"
        if not message.content and not (message.role == "assistant" and message.tool_calls):
            yield f"message {place} is empty"
        waiting = list(message.tool_calls or ())
        for call in waiting:
            if call.function.name not in names and message.weight:
                yield f"message {place} calls the unknown tool {call.function.name!r}, which is not among its tools"
    if waiting:
        yield f"the call {waiting[0].id!r} of {waiting[0].function.name} has no result"


def _plain(message: Message) -> Json:
    content = "\n".join(part.text for part in message.content) if isinstance(message.content, list) else message.content
    plain: Json = {"role": message.role.replace("developer", "system"), "content": content or ""}
    for call in message.tool_calls or ():
        function = {"name": call.function.name, "arguments": _arguments(call.function)}
        plain.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
    return plain


def _arguments(function: CalledFunction) -> Any:
    try:
        arguments = json.loads(function.arguments) if isinstance(function.arguments, str) else function.arguments
    except json.JSONDecodeError:
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError(f"the arguments of {function.name} are not a JSON object")
    return arguments
