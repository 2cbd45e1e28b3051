"""A function gets what the model wrote, and the model gets all that the function returned."""

import dataclasses
import datetime
import json
import sqlite3
from decimal import Decimal
from typing import Annotated, Literal, Optional

import numpy as np
import pandas as pd
import pydantic
import pytest
from helpers import results, run_script, states
from typing_extensions import TypedDict

from agentlab import Tool, tool
from agentlab.course import asks_for


def received(hint, text):
    """What the function got for this JSON, or else the error."""
    got = []

    @tool
    def take(value: hint):
        got.append(value)

    run = run_script([take], asks_for("take", f'{{"value": {text}}}'), "ok")
    return got[0] if got else results(run)[0]


class Model(pydantic.BaseModel):
    dry_run: bool = False
    day: datetime.date | None = None


@dataclasses.dataclass
class Data:
    dry_run: bool = False


class Typed(TypedDict, total=False):
    dry_run: bool


class Open(pydantic.BaseModel, extra="allow"):
    inner: Model | None = None


@pytest.mark.parametrize(
    ("hint", "text", "words"),
    [
        (datetime.datetime, '"1767225600"', "Write a date"),
        (datetime.date, '"86400"', "Write a date"),
        (list[Model], '[{"day": "0"}]', "value.0.day: Write a date"),
        (datetime.datetime, "20270102", "invalid arguments"),
        (float, "9007199254740993", "more digits"),
        (dict[str, list[float]], '{"a": [1, 12345678901234567891]}', "value.a.1"),
        (Decimal, "1.000000000000000001", "as a string"),
        (Decimal, "1e-400", "as a string"),
        (dict[datetime.date, int], '{"86400": 1}', "Write a date"),
        (dict[int, str], '{"1": "a", "01": "b"}', "mean the same"),
        (Literal[1, 2], "true", "invalid arguments"),
        (int, "9007199254740993.0", "invalid arguments"),
        *[(kind, '{"force": true}', "value.force: ") for kind in (Model, Data, Typed, Model | None)],
        (dict[str, list[Data]], '{"a": [{}, {"force": 1}]}', "value.a.1.force: "),
        (Open, '{"mine": 1, "inner": {"force": true}}', "value.inner.force: "),
    ],
)
def test_what_would_change_goes_back(hint, text, words):
    assert words in received(hint, text)


@pytest.mark.parametrize(
    ("hint", "text", "value"),
    [
        (datetime.date, '"2027-01-02"', datetime.date(2027, 1, 2)),
        (float, "3.14159265358979323846", 3.141592653589793),
        (float | int, "9007199254740993", 9007199254740993),
        (Decimal, "19.99", Decimal("19.99")),
        (Decimal, '"1.000000000000000001"', Decimal("1.000000000000000001")),
        (list[Data], '[{"dryRun": true}]', [Data(True)]),
        (Model | None, '{"Dry-Run": true}', Model(dry_run=True)),
        (Open, '{"mine": 1}', Open(mine=1)),
        (dict[int, str], '{"1": "a"}', {1: "a"}),
    ],
)
def test_what_is_whole_arrives(hint, text, value):
    assert received(hint, text) == value


@pytest.mark.parametrize(
    "listed",
    [
        "Args:\n    a (int): First.\n\nKeyword Arguments:\n    b: Second.",
        "Arguments:\na: First.\nb: Second.\n\nReturns:\n    The sum.",
        "Parameters\n----------\na : int\n    First.\n\nOther Parameters\n----------------\nb\n    Second.",
        ":param int a: First.\n:keyword b: Second.\n:returns: The sum.",
        ":param Dict[str, int] a: First.\n:param int or None b: Second.",
        "@param a: First.\n@param b: Second.",
        "Keyword arguments:\na -- First.\nb -- Second.",
        "## Parameters\n- `a`: First.\n- `b` (int): Second.",
        "参数：\n    a：First.\n    b：Second.",
        "a: First.\nb: Second.",
    ],
)
@pytest.mark.parametrize("summary", ["Add.\n\n", "Add.\n", ""])
def test_docstrings_as_people_write_them(summary, listed):
    def add(a: int, b: int = 0): ...

    add.__doc__ = (summary + listed).replace("\n", "\n    ")
    schema = tool(add).schema["function"]
    assert [each.get("description") for each in schema["parameters"]["properties"].values()] == ["First.", "Second."]
    assert schema["description"] == summary.strip()


@pytest.mark.parametrize("after", ["Never call it twice.", "Warning:\n    Never call it twice."])
def test_what_follows_the_parameters_is_kept(after):
    def pay(a: int): ...

    pay.__doc__ = f"Pay.\n\nArgs:\n    a: First.\n\n{after}"
    assert tool(pay).schema["function"]["description"] == f"Pay.\n\n{after}"


def test_postponed_and_wrapped_hints():
    class Local(pydantic.BaseModel):
        n: int

    def find(
        items: "list[Local]",
        a: Optional[Annotated[int, "First."]] = None,  # noqa: UP045
        b: Annotated[int, pydantic.Field(description="Second.", gt=0)] | None = None,
    ) -> "OnlyForTheTypeChecker": ...  # noqa: F821

    items, a, b = tool(find).schema["function"]["parameters"]["properties"].values()
    assert (items["items"]["required"], a["description"], b["description"]) == (["n"], "First.", "Second.")


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]


class Tree(pydantic.BaseModel):
    kind: Literal["tree"]
    branches: list["Tree"] = []


def test_definitions_are_written_out_unless_they_hold_themselves():
    def flat(one: Open, other: list[Model]): ...

    def deep(thing: Annotated[Cat | Tree, pydantic.Field(discriminator="kind")]):
        return thing.branches[0].kind

    assert "$" not in json.dumps(tool(flat).schema)
    assert tool(deep).schema["function"]["parameters"]["properties"]["thing"]["oneOf"][1]["required"] == ["kind"]
    call = asks_for("deep", thing={"kind": "tree", "branches": [{"kind": "tree"}]})
    assert results(run_script([tool(deep)], call, "ok")) == ["tree"]


def by_hand(parameters):
    return Tool.from_schema({"function": {"name": "f", "parameters": parameters}}, lambda **arguments: "ran")


def test_definitions_that_double_at_each_level_are_not_written_out_without_end():
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}
    assert len(json.dumps(by_hand({"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": levels}).schema)) < 400_000


@pytest.mark.parametrize(
    ("part", "good", "bad"),
    [
        ({"pattern": r"^\p{Script=Han}+$"}, "北京", "Oslo"),
        ({"pattern": r"^(?<y>\d{4})$"}, "2027", "2027\n"),
        ({"pattern": r"^\d+$"}, "12", "１２"),
        ({"pattern": r"(?P<x>a)\Z"}, "a", "aZ"),
        (
            {"patternProperties": {r"^\p{Lu}": {"type": "null"}}, "additionalProperties": False},
            {"É": None},
            {"é": None},
        ),
        ({"items": [{"type": "null"}]}, [None], [1]),
        ({"minimum": 0, "exclusiveMinimum": True}, 1, 0),
    ],
)
def test_schemas_in_their_own_dialect_and_in_older_drafts(part, good, bad):
    calls = [asks_for("f", a=good), asks_for("f", a=bad)]
    assert states(run_script([by_hand({"properties": {"a": part}})], calls, "ok")) == ["done", "failed"]


def told(value):
    @tool
    def give():
        return value

    return results(run_script([give], asks_for("give"), "ok"))[0]


def test_tables_arrive_whole():
    twice = pd.DataFrame([[1, 2.5], [3, 4.5]], index=["r", "r"], columns=["c", "c"])
    assert json.loads(told(twice)) == {"index": ["r", "r"], "columns": ["c", "c"], "data": [[1, 2.5], [3, 4.5]]}
    assert json.loads(told({"s": pd.Series([7, 8], index=[0, 0])})) == {"s": {"index": [0, 0], "data": [7, 8]}}
    assert json.loads(told(pd.DataFrame({"a": [1]}))) == {"a": {"0": 1}}
    gaps = json.loads(told(pd.Series(pd.to_datetime(["2027-01-02"] * 200 + [None]))))
    assert (len(gaps), gaps["100"], gaps["200"]) == (201, "2027-01-02T00:00:00", None)
    assert told(np.array(["2027-01-02"], "datetime64[ns]")).startswith('["2027-01-02')
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    assert told(db.execute("SELECT 1 AS a, 2 AS a").fetchall()) == '[[["a",1],["a",2]]]'
    db.close()


@pytest.mark.parametrize("options", [{}, {"timeout": 60}, {"isolate": True}], ids=str)
def test_an_async_generator_runs_to_its_end(options):
    @tool(**options)
    async def pages():
        yield 1
        yield {"more": map(str, [2])}

    assert results(run_script([pages], asks_for("pages"), "ok")) == ['[1,{"more":["2"]}]']


def test_work_that_cannot_be_finished_is_not_reported_as_done():
    async def pages():
        yield 1

    assert "never awaited" in told({"pages": pages()})
