"""Bring decoded arguments into the shape of their schema, by renaming keys and converting values without loss.

A part that is valid already is left as it is, except that 3.0 becomes 3 where only an integer is allowed.
"""

import json
import re
from collections import defaultdict
from decimal import Decimal
from typing import Any

from agentlab.events import Repair
from agentlab.repair import literals, names
from agentlab.text import Json, as_json
from agentlab.tools import Tool
from agentlab.tools.checker import referred_to

MAX_VISITS = 10_000  # unions inside unions multiply the work
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?")  # no leading zeros: "007" is not just 7


def equal(one: Any, other: Any) -> bool:
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)  # with ==, true would equal 1


def has_whole_float(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_whole_float, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and value.is_integer()


def _holds_an_object(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_an_object, value)))


class Reshaper:
    def __init__(self, tool: Tool, repairs: list[Repair]) -> None:
        self.checker, self.repairs, self.visits = tool.checker, repairs, 0
        self.closed = not tool.takes_any_key

    def fit(self, value: Any, schema: Any, path: str = "", hops: int = 0) -> Any:
        """The value as near to the schema as it can safely be brought. The caller checks whether that is enough."""
        self.visits += 1
        if not isinstance(schema, dict) or self.visits > MAX_VISITS or hops > 20:
            return value
        # A pydantic model's schema allows the keys that it would drop, so what is valid there may still need repairing.
        valid = not (self.closed and _holds_an_object(value)) and self.checker.accepts(value, schema)
        if valid and not has_whole_float(value):
            return value
        for part in [*referred_to(self.checker.schema, schema), *schema.get("allOf", ())]:
            value = self.fit(value, part, path, hops + 1)
        if isinstance(schema.get("type"), list):
            return self._choose(value, [schema | {"type": kind} for kind in schema["type"]], path, hops)
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            value = self._choose(value, branches, path, hops)
        converted = _converted(value, schema)
        if converted is not value:
            self.repairs.append(Repair(f"converted {path}", as_json(value), as_json(converted)))
        if isinstance(converted, dict):
            return self._object(converted, schema, path, valid)
        if isinstance(converted, list):
            first = schema.get("prefixItems", [])
            parts = (first[i] if i < len(first) else schema.get("items") for i in range(len(converted)))
            return [self.fit(converted[i], part, f"{path}[{i}]") for i, part in enumerate(parts)]
        return converted

    def _choose(self, value: Any, branches: list[Any], path: str, hops: int) -> Any:
        """Fit the value to a union, but only if every branch that can take it agrees on the outcome."""
        kept, outcomes = self.repairs, []
        for branch in [branch for branch in branches if self.checker.accepts(value, branch)] or branches:
            self.repairs = []
            fitted = self.fit(value, branch, path, hops + 1)
            if self.checker.accepts(fitted, branch):
                outcomes.append((fitted, self.repairs))
        self.repairs = kept
        if not outcomes or not all(equal(fitted, outcomes[0][0]) for fitted, _ in outcomes):
            return value
        self.repairs += outcomes[0][1]
        return outcomes[0][0]

    def _object(self, value: Json, schema: Json, path: str, valid: bool) -> Json:
        properties, prefix = schema.get("properties", {}), f"{path}." if path else ""
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        if not valid and "patternProperties" not in schema:
            value = self.rename(value, self._meanings(value, schema), prefix)
        fitted = {}
        for key, item in value.items():
            optional = key in properties and key not in schema.get("required", ())
            if item is None and optional and not self.checker.accepts(None, properties[key]):
                self.repairs.append(Repair(f"dropped {prefix}{key}", "null", "(not given)"))
            else:
                fitted[key] = self.fit(item, properties.get(key, others), prefix + key)
        return fitted

    def _meanings(self, value: Json, schema: Json) -> dict[str, str]:
        properties, meanings = schema.get("properties", {}), {}
        strays = [key for key in value if key not in properties]
        for key in strays[:100]:
            if not (name := names.parameter_named(key, properties)):
                continue
            # Where other keys are allowed, a stray one may be just what it says, unless its parameter is needed.
            closed = schema.get("additionalProperties", not self.closed) is False
            if closed or names.same(key, name) or name in set(schema.get("required", ())) - set(value):
                meanings[key] = name
        return meanings

    def rename(self, value: Json, meanings: dict[str, str], prefix: str = "") -> Json:
        """Rename keys, except where two different values would compete for one name."""
        rivals = defaultdict(list)
        for key, item in value.items():
            rivals[meanings.get(key, key)].append(item)
        renamed = {}
        for key, item in value.items():
            name = meanings.get(key, key)
            if name != key and all(equal(item, rival) for rival in rivals[name]):
                self.repairs.append(Repair("renamed", prefix + key, prefix + name))
                key = name
            renamed[key] = item
        return renamed


def _converted(value: Any, schema: Json) -> Any:
    """The same information in the type that the schema asks for, or else the very same object."""
    kind, allowed = schema.get("type"), schema.get("enum", [schema["const"]] if "const" in schema else [])
    if isinstance(value, dict) and kind not in (None, "object") and value.get("type") == kind and "value" in value:
        # The model filled in the schema: {"type": "string", "value": "Paris"}.
        return _converted(value["value"], schema) if set(value) <= {*schema, "value", "description"} else value
    if type(value) is float and kind == "integer" and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if type(value) is int and kind == "string":  # not a float: 3.10 has already lost its last digit
        return str(value)
    if not isinstance(value, str) or value in allowed:
        return value
    text = value.strip()
    spelled = [choice for choice in allowed if str(choice).casefold() == text.casefold()]
    if len(spelled) == 1:
        return spelled[0]
    if kind in ("integer", "number") and NUMBER.fullmatch(text):
        exact = Decimal(text)
        if exact == int(exact) and (kind == "integer" or "." not in text):
            return int(exact)
        return float(text) if kind == "number" and Decimal(repr(float(text))) == exact else value
    if kind == "boolean" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind == "null" and text in ("null", "None"):
        return None
    if (kind, text[:1]) in (("array", "["), ("object", "{")):
        try:
            decoded, end = literals.read(text)
        except literals.Unreadable:
            return value
        return decoded if end == len(text) else value
    return value
