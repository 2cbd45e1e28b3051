"""A function's schema, and whether a call fits it. pydantic makes both from one signature, so they cannot drift."""

import datetime
import inspect
import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Annotated, Any, get_args, get_origin

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from agentlab.text import Json
from agentlab.tools.checker import inlined, invalid
from agentlab.tools.run_context import context_parameters, open_parameters, without_partials
from agentlab.tools.signature import description_in, hint_of, read_docstring
from agentlab.wire.arguments import Rounded

Validator = Callable[[Json], Json]  # JSON arguments -> the function's arguments, or a ValueError
Path = tuple[str | int, ...]
UNKNOWN = "Extra inputs are not permitted"
DIGITS = re.compile(r"\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*")


def from_function(function: Callable[..., Any]) -> tuple[str, Json, Validator]:
    """The description, parameter schema and validator that a function's signature and docstring imply."""
    contexts = context_parameters(function)
    parameters = {name: each for name, each in open_parameters(function).items() if name not in contexts}
    function = without_partials(function)[0]
    description, notes = read_docstring(function, list(inspect.signature(function).parameters))
    # Fields get neutral names, since pydantic reserves some that a parameter may have: `schema`, `_id`.
    names = {f"field_{i}": name for i, name in enumerate(parameters)}
    fields: Json = {field: _field(parameters[name], function, notes.get(name)) for field, name in names.items()}
    model = pydantic.create_model("Arguments", __config__=pydantic.ConfigDict(extra="forbid"), **fields)
    adapter = pydantic.TypeAdapter(model)

    def validate(arguments: Json) -> Json:
        if unknown := arguments.keys() & names.keys() - parameters.keys():
            raise invalid([([min(unknown)], UNKNOWN)])
        valid = validate_strictly(adapter, arguments)
        return {name: getattr(valid, field) for field, name in names.items()}

    schema = model.model_json_schema(schema_generator=WithoutTitles)
    del schema["title"]
    return description, inlined(schema), validate


def _field(parameter: inspect.Parameter, function: Callable[..., Any], note: str | None) -> tuple[Any, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"a model passes arguments by name, so it cannot fill {parameter.kind.description} {parameter}")
    if parameter.name == "self":
        raise TypeError("a method needs its object: pass tool(instance.method) and leave the class undecorated")
    hint = hint_of(parameter, function)
    field = pydantic.Field(alias=parameter.name, description=description_in(hint) or note)
    hint, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    return Annotated[hint, field, *extras], ... if parameter.default is parameter.empty else parameter.default


def validate_strictly(adapter: pydantic.TypeAdapter[Any], given: Any) -> Any:
    """For arguments and typed answers alike. No key of `given` is dropped, and no value is changed."""
    text, unknown = json.dumps(given), []
    try:
        try:  # Strict, or `true` would pass for the number 1. As JSON, so that a date can arrive as a string.
            valid = adapter.validate_json(text, strict=True, extra="forbid")
        except pydantic.ValidationError as error:  # perhaps only for keys that an inner model allows, and keeps
            unknown = [problem["loc"][-1] for problem in error.errors() if problem["loc"]]
            valid = adapter.validate_json(text, strict=True)
    except pydantic.ValidationError as error:
        raise problems_in(error) from None
    changes = _changes(given, adapter.dump_python(valid, by_alias=True, warnings=False), ())
    if problems := [(path, what) for path, what in changes if what != UNKNOWN or path[-1] in unknown]:
        raise invalid(problems)
    return valid


def _changes(given: Any, got: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(given, dict) and isinstance(got, dict) and not all(isinstance(key, str) for key in got):
        if len(got) < len(given):
            yield path, "Two of its keys mean the same"
        for key, kept in zip(given, got, strict=False):
            yield from [*_changes(key, kept, (*path, key)), *_changes(given[key], got[kept], (*path, key))]
    elif isinstance(given, dict) and isinstance(got, dict):
        for key, item in given.items():
            yield from _changes(item, got[key], (*path, key)) if key in got else [((*path, key), UNKNOWN)]
    elif isinstance(given, list) and isinstance(got, list | tuple | deque):
        for place, (item, kept) in enumerate(zip(given, got, strict=False)):
            yield from _changes(item, kept, (*path, place))
    elif isinstance(given, bool) and not isinstance(got, bool) and isinstance(got, int):
        yield path, "It is a number, not true or false"
    elif isinstance(got, datetime.date) and DIGITS.fullmatch(str(given)):  # pydantic takes them for seconds since 1970
        yield path, "Write a date as 2027-01-31, and a time with it as 2027-01-31T09:00"
    elif isinstance(got, float) and isinstance(given, int) and got != given:
        yield path, "This number has more digits than a float can hold"
    elif isinstance(got, Decimal) and isinstance(given, Rounded):
        yield path, "Send this number as a string, or its last digits are lost"


class WithoutTitles(GenerateJsonSchema):
    """A title only repeats the parameter's name, and every request would pay for it."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def problems_in(error: pydantic.ValidationError) -> ValueError:
    return invalid((problem["loc"], problem["msg"]) for problem in error.errors())
