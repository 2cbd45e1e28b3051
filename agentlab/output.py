"""`output=`: ask for an answer of a given type, and check the one that comes.

Words alone seldom get JSON from a small model. A server can enforce the schema, but many then let the model call no
tool. So that is asked for only once the model has tried to answer, or if it has no tools.
"""

import json
import re
from typing import Any

import pydantic

from agentlab.recovery.quoting import after_reasoning
from agentlab.text import Json, as_json
from agentlab.tools.checker import inlined
from agentlab.tools.schema import WithoutTitles, problems_in, refuse_changes
from agentlab.wire.arguments import number
from agentlab.wire.messages import text_of

RETRIES = 2
FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Output:
    def __init__(self, kind: Any) -> None:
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

    def read(self, text: str, extra: Any = None) -> Any:
        """The answer as that type, or a ValueError that tells the model what is wrong with it."""
        text = after_reasoning(text).strip()
        fenced = FENCE.fullmatch(text)
        text = fenced[1] if fenced else text
        try:
            value = self.adapter.validate_json(text, extra=extra)
        except pydantic.ValidationError as error:
            raise problems_in(error) from None
        refuse_changes(
            json.loads(text, parse_float=number), self.adapter.dump_python(value, by_alias=True, warnings=False)
        )
        return value

    def fits_exactly(self, text: str) -> bool:
        """Then it is no call written as text, even if it looks like one."""
        try:
            self.read(text, extra="forbid")
        except ValueError:
            return False
        return True

    def correction(self, problem: ValueError) -> str:
        return f"Your answer cannot be used: {problem}. {self.instruction}"
