"""What a function says about itself, in its docstring and its type hints."""

import inspect
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import docstring_parser
from docstring_parser import google
from pydantic.fields import FieldInfo

from agentlab.text import Json

# Every heading under which people list parameters, with or without Markdown around it.
HEADING = re.compile(
    r"^[ #*]*(?:(?:keyword |other |optional )?(?:args?|arguments|params|parameters)|kwargs|inputs?|参数(?:说明)?)"
    r"[:：*]*[ \t]*\n(?![ \t]*---)",
    re.I | re.M,
)
REMARK = re.compile(r"(?:Notes?|Warnings?|Important|Caution):|\w[^:：\n]*[.。!]$", re.M)
ENTRY = r"^[ \t]*(?:[-*] +)?[`*]*({names})[`*]*(?: ?[(（][^\n]*?[)）])?[ \t]*(?:[:：]|--?)[ \t]*"


def read_docstring(function: Callable[..., Any], names: list[str]) -> tuple[str, dict[str, str]]:
    """The description, and what is said of each parameter."""
    text = inspect.getdoc(function) or ""
    text = re.sub(r"(?m)^(:param )[^:\n]+ (\w+:)", r"\1\2", text)  # the parser takes no type that holds a space
    styles = [google.parse, *(lambda text, s=s: docstring_parser.parse(text, s) for s in docstring_parser.Style)]
    readings = []
    for variant in (text, _as_google(text, names)):
        for parse in styles:
            try:
                doc = parse(f"\n{variant}")
            except (docstring_parser.ParseError, IndexError):
                continue
            notes = {name.strip(): each.description or "" for each in doc.params for name in each.arg_name.split(",")}
            notes = {name: note for name, note in notes.items() if name in names and note}
            readings.append((len(notes), len(doc.meta), (doc.description or "").strip(), notes))
    *_, description, notes = max(readings, key=lambda reading: reading[:2])
    # The parsers drop a paragraph that follows the parameters, which is often a warning that the model needs.
    remarks = [
        each for each in re.split(r"\n\s*\n", text) if REMARK.match(each) and each.split("\n")[0] not in description
    ]
    return "\n\n".join([description, *remarks]).strip(), notes


def _as_google(text: str, names: list[str]) -> str:
    """One list of parameters in the strict form, from the looser ones that the parsers do not take."""
    heading = HEADING.search(text)
    before, rest = (text[: heading.start()], HEADING.sub("", text[heading.start() :])) if heading else ("", text)
    lead, *entries = re.split(ENTRY.format(names="|".join(map(re.escape, names)) or "(?!)"), rest, flags=re.M)
    notes = [re.split(r"\n\s*\n|\n(?=[ \t]*\w+:\s*\n)", note)[0] for note in entries[1::2]]
    listed = "".join(f"    {name}: {' '.join(note.split())}\n" for name, note in zip(entries[::2], notes, strict=True))
    return f"{before}{lead}\nArgs:\n{listed}" if listed else text


def hint_of(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """Evaluated by itself, so that a return type which is imported only for a type checker does no harm."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
    outer = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        return typing.get_type_hints(holder, outer, include_extras=True)["hint"]
    except NameError:  # a postponed hint may name a class of the method's own class, or of the function around it
        owner = dict(inspect.getmembers(type(getattr(function, "__self__", None)), inspect.isclass))
        return typing.get_type_hints(holder, outer, _names_where_defined(outer) | owner, include_extras=True)["hint"]


def _names_where_defined(outer: Json) -> Json:
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_globals is not outer:
        frame = frame.f_back
    return dict(frame.f_locals) if frame else {}


def description_in(hint: Any) -> str | None:
    """From `Annotated[int, "How many."]`, also inside Optional or a union."""
    if get_origin(hint) is Annotated:
        hint, *extras = get_args(hint)
        for extra in extras:  # a string, a Field, or typing_extensions.Doc
            text = extra.description if isinstance(extra, FieldInfo) else getattr(extra, "documentation", extra)
            if isinstance(text, str):
                return text
    members = get_args(hint) if get_origin(hint) in (typing.Union, types.UnionType) else ()
    return next(filter(None, map(description_in, members)), None)
