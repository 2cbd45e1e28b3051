"""What a tool's parameters are, and whether a call fits them.

For a function, pydantic makes both the schema and the check from one signature, so they cannot drift apart.
For a hand-written schema, jsonschema does the check.
"""

import functools
import inspect
import itertools
import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any, get_args, get_origin

import docstring_parser
import pydantic
from pydantic.json_schema import GenerateJsonSchema

from agentlab.text import Json, shorten

Validator = Callable[[Json], Json]  # JSON arguments -> the function's arguments, or a ValueError


class BrokenSchema(Exception):
    """A hand-written schema is itself at fault."""


def from_function(function: Callable[..., Any]) -> tuple[str, Json, Validator]:
    """The description, parameter schema and validator that a function's signature and docstring imply."""
    doc = docstring_parser.parse(inspect.getdoc(function) or "")
    notes = {param.arg_name: param.description for param in doc.params}
    parameters = inspect.signature(function, eval_str=True).parameters
    # Fields get neutral names, since pydantic reserves some that a parameter may have: `schema`, `_id`.
    names = {f"field_{i}": name for i, name in enumerate(parameters)}
    fields: Json = {field: _field(parameters[name], notes.get(name)) for field, name in names.items()}
    model = pydantic.create_model("Arguments", __config__=pydantic.ConfigDict(extra="forbid"), **fields)

    def validate(arguments: Json) -> Json:
        if unknown := arguments.keys() & names.keys() - parameters.keys():
            raise _invalid([([min(unknown)], "Extra inputs are not permitted")])
        try:
            # Strict, or `true` would pass for the number 1. As JSON, so that a date can arrive as a string.
            valid = model.model_validate_json(json.dumps(arguments), strict=True)
        except pydantic.ValidationError as error:
            raise problems_in(error) from None
        return {name: getattr(valid, field) for field, name in names.items()}

    schema = model.model_json_schema(schema_generator=WithoutTitles)
    del schema["title"]
    return (doc.description or "").strip(), schema, validate


def _field(parameter: inspect.Parameter, note: str | None) -> tuple[Any, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"a model passes arguments by name, so it cannot fill {parameter.kind.description} {parameter}")
    if parameter.name == "self":
        raise TypeError("a method needs its object: pass tool(instance.method) and leave the class undecorated")
    hint: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    hint, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    note = next((extra for extra in extras if isinstance(extra, str)), note)
    # Later items win, so a Field(description=...) of the author's overrides the docstring.
    annotated = Annotated[hint, pydantic.Field(alias=parameter.name, description=note), *extras]
    return annotated, ... if parameter.default is parameter.empty else parameter.default


class WithoutTitles(GenerateJsonSchema):
    """A title only repeats the parameter's name, and every request would pay for it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class SchemaChecker:
    """Checks values against a JSON Schema, or against a part of it."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema

    @functools.cached_property
    def _validator(self) -> Any:
        import jsonschema  # on first use: most programs never need it, and beside JupyterLab it takes seconds
        import referencing

        kind = jsonschema.validators.validator_for(self.schema, default=jsonschema.Draft202012Validator)
        try:
            kind.check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise BrokenSchema(f"at {error.json_path}, {error.message}.") from None
        return kind(self.schema, registry=referencing.Registry())  # an empty registry: no $ref is fetched from the web

    def validate(self, arguments: Json) -> Json:
        """A Validator that hands valid arguments on unchanged."""
        if errors := self._errors(arguments, self.schema, most=5):
            raise _invalid((error.absolute_path, error.message) for error in errors)
        return arguments

    def check_itself(self) -> None:
        """Raise BrokenSchema now, where a call would raise it later."""
        self.accepts({}, self.schema)
        parts: list[Any] = [self.schema]
        for part in parts:
            if isinstance(part, dict) and isinstance(part.get("$ref"), str):
                self.accepts(None, {"$ref": part["$ref"]})
            parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()

    def accepts(self, value: Any, part: Any) -> bool:
        return not self._errors(value, part, most=1)

    def referred_to(self, part: Json) -> list[Any]:
        """What this part's $ref points at within the schema: one thing, or nothing."""
        from referencing import Registry, Specification

        if not f"{part.get('$ref')}/".startswith("#/"):
            return []
        root: Any = Registry().resolver_with_root(Specification.OPAQUE.create_resource(self.schema))
        return [root.lookup(part["$ref"]).contents]

    def _errors(self, value: Any, part: Any, most: int) -> list[Any]:
        from referencing.exceptions import Unresolvable

        try:
            return list(itertools.islice(self._validator.descend(value, part), most))
        except Unresolvable as error:
            raise BrokenSchema(f"its $ref {error.ref!r} is not inside the schema.") from None


def problems_in(error: pydantic.ValidationError) -> ValueError:
    return _invalid((problem["loc"], problem["msg"]) for problem in error.errors())


def _invalid(problems: Iterable[tuple[Iterable[Any], str]]) -> ValueError:
    lines = []
    for path, message in itertools.islice(problems, 5):
        where = ".".join(map(str, path))
        lines.append(shorten(f"{where}: {message}" if where else message, 300))
    return ValueError("; ".join(lines))
