"""The exercises of lesson 09."""

from collections.abc import Callable
from typing import Any, Literal

from agentlab import Tool
from agentlab.course.exercises.judging import Exercise, Mistake, attempt, brief, expect
from agentlab.language import tr
from agentlab.tools.checker import SchemaChecker


def judge_types(type_schema: Any) -> None:
    cases: list[tuple[str, Any, list[Any], list[Any]]] = [  # values that must fit the schema, and values that must not
        ("int", int, [1], [1.5, "1", True]),
        ("float", float, [1.5], ["1"]),
        ("bool", bool, [True], [1]),
        ("list[str]", list[str], [[], ["a"]], ["a", [1]]),
        ('Literal["C", "F"]', Literal["C", "F"], ["C", "F"], ["K"]),
        ("list[list[int]]", list[list[int]], [[[1]]], [[1], [["a"]]]),
        ("list[Literal[1, 2]]", list[Literal[1, 2]], [[1, 2]], [[3]]),
    ]
    for name, annotation, good, bad in cases:
        causes: dict[type[Exception], str] = {
            KeyError: tr("What is inside a list needs the same treatment as the list.")
        }
        schema = attempt(tr("the hint is {name}", name=name), type_schema, annotation, causes=causes)
        expect(isinstance(schema, dict), tr("For {name}, return a dict, not {got}.", name=name, got=brief(schema)))
        expect(isinstance(schema.get("enum", []), list), tr('An "enum" is a list, and get_args gives a tuple.'))
        for value in good + bad:
            fits = attempt(tr("{schema} is used", schema=brief(schema)), SchemaChecker(schema).accepts, value, schema)
            verb = tr("accepts") if fits else tr("refuses")
            expect(
                fits == any(value is each for each in good),
                tr("For {name}, {schema} {verb} {value!r}.", name=name, schema=brief(schema), verb=verb, value=value),
            )

    def refuses(annotation: object) -> bool:
        try:
            type_schema(annotation)
        except TypeError:
            return True
        return False

    for name, annotation in [("bytes", bytes), ("dict[str, int]", dict[str, int])]:
        refused = attempt(
            tr("the hint is {name}", name=name), refuses, annotation, causes={KeyError: tr("Raise TypeError for it.")}
        )
        expect(
            refused,
            tr("You made up a schema for {name}. Raise TypeError: a wrong schema misleads the model.", name=name),
        )


def judge_drift(drift: Any) -> None:
    def weather(city: str, unit: str = "C") -> None: ...

    cases: list[tuple[str, list[str], list[str], set[str]]] = [
        (tr("the two agree"), ["city", "unit"], ["city"], set()),
        (tr("the schema leaves out a parameter that has a default"), ["city"], ["city"], set()),
        (tr("a parameter was renamed"), ["place"], ["place"], {"place", "city"}),
        (tr("the schema offers one too many"), ["city", "days"], ["city"], {"days"}),
        (tr("the schema offers city but does not require it"), ["city"], [], {"city"}),
    ]
    where = tr('The names are in schema["function"]["parameters"], which may have no "required".')
    for case, offered, required, wanted in cases:
        parameters: dict[str, Any] = {"type": "object", "properties": {name: {"type": "string"} for name in offered}}
        parameters |= {"required": required} if required else {}
        schema = {"type": "function", "function": {"name": "weather", "parameters": parameters}}
        got = attempt(case, drift, schema, weather, causes={KeyError: where})
        right = isinstance(got, set | frozenset | list) and set(map(str, got)) == wanted
        names = tr(" and ").join(sorted(wanted)) or tr("no names")
        expect(right, tr("When {case}, return a set of {names}, not {got}.", case=case, names=names, got=brief(got)))


def _marked(function: Callable[..., int]) -> Callable[..., int]:
    vars(function)["is_tool"] = True
    return function


class _Counter:
    total, connected = 0, False

    @_marked
    def add(self, amount: int) -> int:
        """Add to the total."""
        self.total += amount
        return self.total

    @_marked
    def read(self) -> int:
        """Read the count."""
        return 0


class _Till(_Counter):
    @_marked
    def read(self) -> int:
        """Read the total."""
        return self.total

    def wipe(self) -> None: ...

    @property
    def connection(self) -> None:
        self.connected = True


def judge_methods(tools_of: Any) -> None:
    till = _Till()
    tools = attempt(tr("the object has three methods and a property"), tools_of, till)
    if not isinstance(tools, list) or not all(isinstance(each, Tool) for each in tools):
        raise Mistake(tr("Return a list of Tools, each made by tool(...), not {got}.", got=brief(tools)))
    by_name = {each.name: each for each in tools}
    expect(len(by_name) == len(tools), tr("read overrides an inherited method, and you returned it twice."))
    expect("wipe" not in by_name, tr("wipe is not marked, and a model must not reach it."))
    expect("read" in by_name, tr("read is marked, and it is missing."))
    expect("add" in by_name, tr("add is inherited, and it is missing. vars() sees one class only."))
    expect(
        not till.connected, tr("You ran a property, which might open a connection. Look at the class, not the object.")
    )
    attempt(tr("add is called"), by_name["add"], 5)
    expect(till.total == 5, tr("The tools must be bound to the object that you were given."))


EXERCISES = [
    Exercise(
        "09-types",
        judge_types,
        "Unions, dicts, dates and dataclasses would come next, which is why the package leaves this to pydantic.",
        [
            "get_origin(list[str]) is list, and get_args(list[str]) is (str,). Try both on a Literal.",
            "For a list, call type_schema again on what is inside it.",
        ],
        """
def type_schema(annotation: object) -> dict:
    if annotation in JSON_TYPES:
        return {"type": JSON_TYPES[annotation]}
    if get_origin(annotation) is list:
        return {"type": "array", "items": type_schema(get_args(annotation)[0])}
    if get_origin(annotation) is Literal:
        return {"enum": list(get_args(annotation))}
    raise TypeError(f"no schema for {annotation}")
""",
    ),
    Exercise(
        "09-drift",
        judge_drift,
        "Assert in a test that this is empty for every tool, and a rename fails there instead of in a conversation.",
        [
            "Make four sets: offered, required, taken, and needed (the parameters with no default).",
            "The answer is (offered - taken) | (needed - required).",
        ],
        """
def drift(schema: dict, function: Callable) -> set[str]:
    declared, taken = schema["function"]["parameters"], inspect.signature(function).parameters
    needed = {name for name, p in taken.items() if p.default is p.empty}
    return (set(declared["properties"]) - set(taken)) | (needed - set(declared.get("required", [])))
""",
    ),
    Exercise(
        "09-methods",
        judge_methods,
        "The mark is on the class, but the tools belong to one object, so there is still no registry.",
        [
            "inspect.getmembers(type(thing)) lists the class's attributes and its parents', and runs no property.",
            "For each one that has is_tool, getattr(thing, name) is the bound method.",
        ],
        """
def tools_of(thing: object) -> list[Tool]:
    members = inspect.getmembers(type(thing))
    return [tool(getattr(thing, name)) for name, member in members if getattr(member, "is_tool", False)]
""",
    ),
]
