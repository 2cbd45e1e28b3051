"""Check values against a hand-written JSON Schema, and write its definitions out in place."""

import contextlib
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agentlab.text import Json, shorten

MAX_INLINED = 200_000  # characters. Definitions that use each other twice would double at each level.
HOLD_DATA = {"const", "default", "enum", "example", "examples"}
HOLD_NAMES = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}


class BrokenSchema(Exception):
    """A hand-written schema is itself at fault."""


class SchemaChecker:
    """Checks values against a JSON Schema, or against a part of it."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema

    @functools.cached_property
    def _validator(self) -> Any:
        import jsonschema  # on first use: most programs never need it, and beside JupyterLab it takes seconds
        import referencing

        formats = jsonschema.FormatChecker(())
        formats.checks("regex", ValueError)(lambda pattern: not isinstance(pattern, str) or bool(_finder(pattern)))
        # Few schemas say which draft they follow, and the drafts spell tuples and bounds differently.
        drafts: list[Any] = [jsonschema.Draft202012Validator, jsonschema.Draft7Validator, jsonschema.Draft4Validator]
        errors = []
        drafts.insert(0, jsonschema.validators.validator_for(self.schema, default=drafts[0]))
        for draft in dict.fromkeys(drafts):
            try:
                draft.check_schema(self.schema, format_checker=formats)
            except jsonschema.SchemaError as error:
                errors.append(error)
                continue
            kind = jsonschema.validators.extend(draft, _pattern_keywords(draft.VALIDATORS, jsonschema.ValidationError))
            # Without `$schema`, or a $ref to the root would bring the draft's own keywords back.
            schema = {key: value for key, value in self.schema.items() if key != "$schema"}
            return kind(schema, registry=referencing.Registry())  # an empty registry: no $ref is fetched from the web
        raise BrokenSchema(f"at {errors[0].json_path}, {errors[0].message}.")

    def validate(self, arguments: Json) -> Json:
        """A Validator that hands valid arguments on unchanged."""
        if errors := self._errors(arguments, self.schema, most=5):
            raise invalid((error.absolute_path, error.message) for error in errors)
        return arguments

    def check_itself(self) -> None:
        """Raise BrokenSchema now, where a call would raise it later."""

        def follow(part: Json) -> Json:
            self.accepts(None, {"$ref": part["$ref"]} if "$ref" in part else {})
            return part

        _each_part(self.schema, follow)

    def accepts(self, value: Any, part: Any) -> bool:
        return not self._errors(value, part, most=1)

    def _errors(self, value: Any, part: Any, most: int) -> list[Any]:
        from referencing.exceptions import Unresolvable

        try:
            part = self._validator.schema if part is self.schema else part
            return list(itertools.islice(self._validator.descend(value, part), most))
        except Unresolvable as error:
            raise BrokenSchema(f"its $ref {error.ref!r} is not inside the schema.") from None


def invalid(problems: Iterable[tuple[Iterable[Any], str]]) -> ValueError:
    lines = []
    for path, message in itertools.islice(problems, 5):
        where = ".".join(map(str, path))
        lines.append(shorten(f"{where}: {message}" if where else message, 300))
    return ValueError("; ".join(lines))


@functools.lru_cache(maxsize=256)
def _finder(pattern: str) -> Callable[[str], object]:
    """JSON Schema's patterns are JavaScript's. One that only Python can read was meant for Python."""
    import regress

    with contextlib.suppress(regress.RegressError):
        return regress.Regex(pattern, "u").find
    with contextlib.suppress(re.error):
        return re.compile(pattern).search
    try:
        return regress.Regex(pattern).find
    except regress.RegressError as error:
        raise ValueError(str(error)) from None


def _pattern_keywords(plain: Json, error: type[Exception]) -> Json:
    """jsonschema's own would use Python's dialect."""

    def pattern(validator: Any, wanted: str, value: Any, schema: Json) -> Iterator[Exception]:
        if isinstance(value, str) and not _finder(wanted)(value):
            yield error(f"{value!r} does not match {wanted!r}")

    def by_pattern(validator: Any, parts: Json, value: Any, schema: Json) -> Iterator[Exception]:
        for wanted, part in parts.items() if isinstance(value, dict) else ():
            yield from plain["properties"](validator, dict.fromkeys(filter(_finder(wanted), value), part), value, {})

    def others(validator: Any, part: Any, value: Any, schema: Json) -> Iterator[Exception]:
        patterns = schema.get("patternProperties", ()) if isinstance(value, dict) else ()
        known = {*schema.get("properties", ()), *(key for each in patterns for key in filter(_finder(each), value))}
        yield from plain["additionalProperties"](validator, part, value, {"properties": known})

    return {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": others}


def referred_to(schema: Json, part: Json) -> list[Any]:
    """What this part's $ref points at within the schema: one thing, or nothing."""
    if not f"{part.get('$ref')}/".startswith("#/"):
        return []
    from referencing import Registry, Specification, exceptions

    root: Any = Registry().resolver_with_root(Specification.OPAQUE.create_resource(schema))
    with contextlib.suppress(exceptions.Unresolvable, TypeError, ValueError):
        return [root.lookup(part["$ref"]).contents]
    return []


def inlined(schema: Json) -> Json:
    """With each definition where it is used, since Ollama drops `$ref`. One that holds itself keeps its inner $ref."""
    size, left = 0, []

    def expand(part: Json, inside: tuple[str, ...] = ("#",)) -> Json:
        nonlocal size
        if "mapping" in part.get("discriminator", ()):  # it names definitions, and each branch has its own const
            part = part | {"discriminator": {"propertyName": part["discriminator"].get("propertyName")}}
        if "$ref" not in part:
            return part
        target = next(iter(referred_to(schema, part)), None)
        size += len(json.dumps(target)) if size < MAX_INLINED else 0
        if not isinstance(target, dict) or part["$ref"] in inside or size >= MAX_INLINED or len(inside) > 20:
            left.append(part["$ref"])
            return part
        target = _each_part(target, functools.partial(expand, inside=(*inside, part["$ref"])))
        beside = {key: value for key, value in part.items() if key != "$ref"}
        shared = beside.keys() & target.keys() - {"description", "title", *HOLD_DATA - {"const", "enum"}}
        clash = any(beside[key] != target[key] for key in shared)
        return {"allOf": [target, beside]} if clash else target | beside

    definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    whole: Json = _each_part({key: value for key, value in schema.items() if key not in definitions}, expand)
    return whole | definitions if left else whole


def _each_part(schema: Any, change: Callable[[Json], Json]) -> Any:
    """A copy in which each schema inside this one has been changed, the innermost first."""
    if isinstance(schema, list):
        return [_each_part(item, change) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for key, value in schema.items():
        if key in HOLD_NAMES and isinstance(value, dict):
            copy[key] = {name: _each_part(part, change) for name, part in value.items()}
        elif key not in HOLD_DATA and not key.startswith("x-"):
            copy[key] = _each_part(value, change)
    return change(copy)
