"""What a saved result must have been measured with, to stand in for a new one.

Nobody can tell from outside whether a function still does what it did. So where the user's own code takes part, a
result is reused only under a `name` that they give.
"""

import hashlib
import json
import uuid
from collections import Counter
from typing import Any
from weakref import WeakKeyDictionary

import openai

from agentlab import Tool, __version__
from agentlab.evaluation.tasks import Task
from agentlab.wire import errors

# What else decides a client's replies, where its maker knows: options that it adds, or the hash of a model's file.
DETAILS: WeakKeyDictionary[openai.OpenAI, dict[str, Any]] = WeakKeyDictionary()


def keys(
    tasks: list[Task], client: openai.OpenAI, model: str, tools: list[Tool], options: dict[str, Any], name: str | None
) -> list[str]:
    """A key for each task. One that cannot be reused is new every time."""

    def code(value: object) -> str:
        return name or uuid.uuid4().hex

    source = {"address": errors.address(client)} | DETAILS.get(client, {})
    setting = [__version__, name, model, source, [tool.schema for tool in tools], options]
    found, tries = [], Counter[str]()
    for task in tasks:
        # The expected texts are no part of it, since a saved run is judged again.
        asked = [task.id, task.question, sorted(task.files), task.protected, task.setup, task.check]
        key = hashlib.sha256(json.dumps([asked, setting], sort_keys=True, default=code).encode()).hexdigest()[:16]
        tries[key] += 1
        found.append(f"{key}-{tries[key]}")
    return found
