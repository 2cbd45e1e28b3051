import datetime
import enum
import functools
from typing import Annotated, Literal

import pydantic
import pytest
from helpers import results, run_script

from agentlab import AgentError, Tool, tool
from agentlab.course import asks_for


def schema(parameters, name="f"):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def test_schema_comes_from_the_signature_and_docstring():
    @tool
    def book(city: str, nights: Annotated[int, "How long."], room: Literal["single", "double"] = "single") -> str:
        """Book a room.

        Args:
            city: Where to stay.
        """
        return city

    assert book.schema["function"] == {
        "name": "book",
        "description": "Book a room.",
        "parameters": {
            "type": "object",
            "additionalProperties": False,
            "required": ["city", "nights"],
            "properties": {
                "city": {"type": "string", "description": "Where to stay."},
                "nights": {"type": "integer", "description": "How long."},
                "room": {"type": "string", "enum": ["single", "double"], "default": "single"},
            },
        },
    }
    assert book("Oslo", 1) == "Oslo" and book.__name__ == "book"


@pytest.mark.parametrize(
    "doc",
    [
        "Do.\n\n:param n: A number.",
        "Do.\n\nParameters\n----------\nn : int\n    A number.",
        "Do.\n\nArgs:\n  n: A number.",
    ],
)
def test_docstring_styles(doc):
    def f(n: int): ...

    f.__doc__ = doc
    about = tool(f).schema["function"]
    assert (about["description"], about["parameters"]["properties"]["n"]["description"]) == ("Do.", "A number.")


def test_pydantic_fields_describe_limit_and_default():
    @tool
    def f(a: Annotated[int, pydantic.Field(gt=0, description="Mine.")], b: int = pydantic.Field(7, le=9)):
        """Do.

        Args:
            a: The docstring's.
            b: Also the docstring's.
        """
        return a + b

    properties = f.schema["function"]["parameters"]["properties"]
    assert [properties[name]["description"] for name in "ab"] == ["Mine.", "Also the docstring's."]
    good, bad = results(run_script([f], [asks_for("f", a=1), asks_for("f", a=0)], "ok"))
    assert good == "8" and "a: Input should be greater than 0" in bad


class Colour(enum.Enum):
    RED = "red"


class Guest(pydantic.BaseModel):
    age: int


def test_rich_types_arrive_as_objects_and_string_annotations_resolve():
    seen = []

    @tool
    def f(day: "datetime.date", colour: Colour, guests: "list[Guest]", pair: tuple[int, float], note=None):
        seen.extend([day, colour, guests, pair, note])

    run_script([f], asks_for("f", day="2026-03-01", colour="red", guests=[{"age": 3}], pair=[1, 2]), "ok")
    assert seen == [datetime.date(2026, 3, 1), Colour.RED, [Guest(age=3)], (1, 2.0), None]


def test_parameter_names_that_pydantic_reserves():
    @tool
    def f(schema: str, _id: int, model_config: str, title: str, field_0: int):
        return [schema, _id, model_config, title, field_0]

    call = asks_for("f", schema="s", _id=1, model_config="c", title="t", field_0=2)
    assert results(run_script([f], call, "ok")) == ['["s",1,"c","t",2]']
    assert "title" in f.schema["function"]["parameters"]["properties"]


@pytest.mark.parametrize(
    "arguments", [{"n": True}, {"n": 2.5}, {"n": "many"}, {"n": None}, {}, {"n": 1, "m": 2}, {"n": 1, "field_0": 2}]
)
def test_invalid_arguments_never_reach_the_function(arguments):
    ran = []

    @tool
    def f(n: int):
        ran.append(n)

    (result,) = results(run_script([f], asks_for("f", **arguments), "ok"))
    assert not ran and "invalid arguments for f" in result and '"n": {"type": "integer"}' in result


def test_bound_methods_keep_their_state():
    class Counter:
        total = 0

        def add(self, n: int) -> int:
            self.total += n
            return self.total

    assert results(run_script([tool(Counter().add)], [asks_for("add", n=2)] * 2, "ok")) == ["2", "4"]
    with pytest.raises(TypeError, match=r"tool\(instance.method\)"):
        tool(Counter.add)


def test_what_cannot_be_a_tool_says_why():
    def star(*names: str): ...
    def opaque(thing: functools.partial): ...
    def undefined(thing: "Missing"): ...  # noqa: F821
    def 天气(city: str): ...

    for function, reason in [(star, "by name"), (opaque, "opaque cannot"), (undefined, "Missing"), ("x", "keyword")]:
        with pytest.raises(TypeError, match=reason):
            tool(function)
    for function in (天气, lambda: 1):
        with pytest.raises(ValueError, match="cannot name a tool"):
            tool(function)
    with pytest.raises(ValueError, match="permission must be one of"):
        tool(permission="ask")(results)
    with pytest.raises(ValueError, match="looks like"):
        Tool.from_schema({"name": "f"}, print)


def test_from_schema_validates_with_refs_and_passes_arguments_unchanged():
    parameters = {
        "type": "object",
        "properties": {"point": {"$ref": "#/$defs/point"}},
        "$defs": {"point": {"type": "object", "properties": {"x": {"type": "number"}}, "required": ["x"]}},
    }
    f = Tool.from_schema(schema(parameters), lambda **arguments: arguments)
    good, bad = results(run_script([f], [asks_for("f", point={"x": 1}, z=[]), asks_for("f", point={"x": "one"})], "ok"))
    assert good == '{"point":{"x":1},"z":[]}' and "point.x: 'one' is not of type 'number'" in bad
    assert f.permission == "auto"


def test_from_schema_keeps_its_own_copy():
    original = schema({"type": "object"})
    f = Tool.from_schema(original, print)
    original["function"]["name"] = "g"
    assert f.schema["function"]["name"] == "f"


def test_a_broken_schema_is_a_fault_of_the_set_up_and_a_ref_is_never_fetched(http):
    server, ran = http(lambda path, body: (200, {})), []
    for broken, reason in [({"type": "int"}, "'int'"), ({"$ref": server.url}, "not inside the schema")]:
        f = Tool.from_schema(schema({"properties": {"a": broken}}), lambda a: ran.append(a))
        with pytest.raises(AgentError, match=f"The schema of f is not valid.*{reason}") as caught:
            run_script([f], asks_for("f", a=1), "ok")
        assert len(results(caught.value.run)) == 1
    assert not server.seen and not ran
