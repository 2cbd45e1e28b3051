"""`output=`: ask for an answer of a given type, and check the one that comes.

Words alone seldom get JSON from a small model. A server can enforce the schema, but many then let the model call no
tool. So that is asked for only once the model has tried to answer, or if it has no tools.
"""

import contextlib
import json
import re
from typing import Any

import pydantic
from pydantic_core import from_json

from agentlab.recovery.quoting import after_reasoning
from agentlab.text import Json, as_json
from agentlab.tools.checker import inlined
from agentlab.tools.schema import WithoutTitles, validate_strictly
from agentlab.wire.arguments import decode_value
from agentlab.wire.messages import text_of

MAX_RETRIES = 2
FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Output:
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        try:
            self.adapter = pydantic.TypeAdapter(kind)
            self.schema = inlined(self.adapter.json_schema(schema_generator=WithoutTitles))
        except (TypeError, NameError, RuntimeError) as error:  # pydantic's schema errors are among these
            raise TypeError(f"output must be a pydantic model or a dataclass, not {kind!r}: {error}") from None
        self.instruction = f"Give your final answer as JSON alone, to fit this schema: {as_json(self.schema)}"
        self.enforced = {
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": self.schema}}
        }

    def instructed(self, messages: list[Json]) -> list[Json]:
        """For sending only, so that the history suits the next agent too. Many templates allow one system message."""
        first, *rest = messages
        if first["role"] in ("system", "developer"):
            return [first | {"content": f"{text_of(first['content'])}\n\n{self.instruction}"}, *rest]
        return [{"role": "system", "content": self.instruction}, *messages]

    def read(self, text: str) -> Any:
        """The answer as that type, or a ValueError that tells the model what is wrong with it."""
        text = after_reasoning(text).strip()
        fenced = FENCE.fullmatch(text)
        text = fenced[1] if fenced else text
        try:
            from_json(text)  # its error is short, and does not quote the answer back to the model
        except ValueError as error:
            raise ValueError(f"Invalid JSON: {error}") from None
        return validate_strictly(self.adapter, decode_value(text))

    def fits(self, text: str) -> bool:
        """Then it is no call written as text, even if it looks like one."""
        try:
            self.read(text)
        except ValueError:
            return False
        return True

    def correction(self, problem: ValueError) -> str:
        return f"Your answer cannot be used: {problem}. {self.instruction}"


def as_data(value: Any, kind: Any) -> Any:
    """A typed answer as it is saved."""
    if value is None:
        return None
    return pydantic.TypeAdapter(kind).dump_python(value, mode="json", by_alias=False, round_trip=True, warnings=False)


def restored(data: Any, answer: str, kind: Any) -> Any:
    """The value that was saved as `data`.

    The answer's text has what a dump hides, such as a secret. The dump has what the text lacks, such as a default that
    is new each time. So read both, and prefer the first that would be saved in the same way.
    """
    output, values = Output(kind), []
    with contextlib.suppress(ValueError):
        values.append(output.read(answer))
    with contextlib.suppress(ValueError):
        values.append(output.adapter.validate_json(json.dumps(data), by_name=True))
    if not values:
        raise ValueError(f"The run's output does not fit {kind!r}.")
    return next((value for value in values if as_data(value, kind) == data), values[0])
