"""`agentlab doctor`: which source is in use, whether it answers, and whether its tool calls are native."""

import argparse
import contextlib
import os
import re
import time
from pathlib import Path

import openai

from agentlab.course import endpoint, sources
from agentlab.course.errors import CourseError
from agentlab.drivers.requests import Endpoint, Exchange
from agentlab.events import ToolCall
from agentlab.local import llama, model, shared
from agentlab.text import shorten, visible
from agentlab.wire import arguments, errors
from agentlab.wire.messages import Reply, user_message

PROBE = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}
TEXT_CURE = """The model wrote its call as text, and the server did not parse it. Turn on the server's parser:
  agentlab serve   leave out --as-published
  llama.cpp        --jinja
  vLLM             --enable-auto-tool-choice --tool-call-parser NAME
  Ollama           use a model whose template supports tools"""
NO_CALL_CURE = """The model was offered a weather tool and did not use it. Choose a model that is trained for tool
calls, and check that the server's chat template passes `tools` on to it."""


def probe(source: sources.Source, timeout: float = 60) -> Reply:
    client = source.client.with_options(timeout=openai.Timeout(timeout, connect=min(timeout, 5)), max_retries=0)
    to = Endpoint(client, endpoint.api() if source.live else "chat", {"model": source.model, "tools": [PROBE]})
    return Exchange(to, [user_message("What is the weather in Paris?")]).send_and_wait()


def doctor(args: argparse.Namespace) -> int:
    if not 0 < args.timeout <= 3600:
        raise CourseError("--timeout must be more than 0 and at most 3600 seconds.")
    if unused := _only_in_dot_env():
        print(f"note  .env: agentlab does not read this file, so these are not in force: {', '.join(unused)}.")
        print("      Set them in the terminal that starts agentlab.")
    try:
        source, api = sources.choose("doctor"), endpoint.api()
    except CourseError as error:
        return _fail("Source", str(error))
    _ok("Source", source.description)
    if api != "chat":
        _ok("API", api)
    if options := endpoint.request_options() if source.live else {}:
        _ok("Options", visible(", ".join(options)))
    try:
        reply = probe(source, args.timeout)
    except openai.OpenAIError as error:
        return _fail("Endpoint", _explain(error, source, args.timeout))
    _ok("Endpoint", "answers" if source.live else "none is used, and the recording replays")
    if reply.cut_off:
        return _fail("Tool calls", f"the reply was cut off ({reply.cut_off}). Check the server's limits on output.")
    if reply.calls and not _usable(reply.calls[0]):
        return _fail("Tool calls", "native, but garbled. Check that the server's tool-call parser matches the model.")
    if not reply.calls:
        said = visible(shorten(errors.without_key(reply.text, source.client), 200))
        as_text = "get_weather" in reply.text and any(mark in reply.text for mark in "{(<")
        return _fail("Tool calls", f"not native. The reply was: {said!r}\n{TEXT_CURE if as_text else NO_CALL_CURE}")
    _ok("Tool calls", "native")
    if source.live:
        return 0
    status = _local_model(source, args.timeout)
    if any(map(os.environ.get, ("OPENAI_API_KEY", "OPENAI_BASE_URL", endpoint.OPTIONS))):
        print("\nYour settings for an endpoint are not used until AGENTLAB_MODEL is set.")
    return status


def _only_in_dot_env() -> list[str]:
    text = Path(".env").read_text(encoding="utf-8-sig", errors="replace") if Path(".env").is_file() else ""
    names = re.findall(r"(?m)^[ \t]*(?:export +)?((?:AGENTLAB|OPENAI)_\w+) *=", text)
    return [name for name in names if name not in os.environ]


def _local_model(recorded: sources.Source, timeout: float) -> int:
    """The course works without it, so only one that is there and does not answer is a failure."""
    if obstacle := llama.obstacle():
        print(f"none  Local model: {obstacle}\n      {llama.INSTEAD}")
    elif not model.is_downloaded() and not shared.for_a_class():
        print(f"none  Local model: not downloaded. To get it ({model.DOWNLOAD_SIZE}), run: agentlab download")
        print(model.notice(), end="")
    else:
        local, start = sources.local_behind(recorded), time.monotonic()
        try:
            with contextlib.redirect_stdout(None):  # the finding says where the reply came from
                probe(local, timeout)
        except openai.OpenAIError as error:
            return _fail("Local model", _explain(error, local, timeout))
        place = "the class's server" if shared.for_a_class() else model.file()
        _ok("Local model", f"answered in {time.monotonic() - start:.1f} s, from {place}")
    return 0


def _explain(error: openai.OpenAIError, source: sources.Source, timeout: float) -> str:
    if isinstance(error, openai.APITimeoutError):
        return f"no answer in time. If the server is only slow, allow more than {timeout:g} s with --timeout."
    return endpoint.explain(error, source.client)


def _usable(call: ToolCall) -> bool:
    try:
        arguments.decode(call.arguments)
    except ValueError:
        return False
    return call.name == "get_weather"


def _ok(what: str, finding: str) -> None:
    print(f"ok    {what}: {finding}")


def _fail(what: str, finding: str) -> int:
    print(f"FAIL  {what}: {finding}".replace("\n", "\n      "))
    return 1
