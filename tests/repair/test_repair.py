"""Argument repair. Every case here is model-written."""

import json

import pydantic
import pytest
from helpers import completion, ran_for, read_cases, repaired, results, run_script, wire_call
from hypothesis import given
from hypothesis import strategies as st

from agentlab import Tool, tool
from agentlab.course import asks_for
from agentlab.events import ToolCall
from agentlab.repair import check


def canonical(value):
    return json.dumps(value, sort_keys=True)  # tells 4 from 4.0, and 0 from false


def outcome(name, raw, finish="stop"):
    ran, _ = ran_for(completion(calls=[wire_call(name, raw)], finish=finish))
    return ran[0]["arguments"] if ran else None


def with_schema(properties, **more):
    parameters = {"type": "object", "properties": properties, **more}
    return Tool.from_schema({"function": {"name": "f", "parameters": parameters}}, print)


# Their names are misspelled, or have a word more. Either could mean something else, so the model gets an error.
SENT_BACK = """typo-dropped-letter typo-two-required h_typo-transposed h_typo-plural-and-optional h_typo-doubled-letter
h_synonym-math-expression h_synonym-two-containing h_synonym-nested-containing""".split()  # noqa: SIM905


@pytest.mark.parametrize("case", read_cases("arguments.jsonl"), ids=lambda case: case["id"])
def test_cases(case):
    expected = None if case["id"] in SENT_BACK else case["expect"]
    assert canonical(outcome(case["tool"], case["raw"])) == canonical(expected)


@pytest.mark.parametrize(
    ("name", "raw", "expected"),
    [
        ("read_file", '```json\n{"path": "a"}\n```', {"path": "a"}),
        ("read_file", '{}{"path": "a"}', {"path": "a"}),
        ("read_file", "notes/a.txt", {"path": "notes/a.txt"}),
        ("read_file", '{"path": {"type": "string", "value": "a"}}', {"path": "a"}),
        ("read_file", '{"type": "object", "properties": {"path": "a"}, "required": ["path"]}', {"path": "a"}),
        ("calculate", "(2 + 3) * 1.10", {"expression": "(2 + 3) * 1.10"}),
        ("get_weather", '{"cityName": "Oslo", "Unit": "celsius"}', {"city": "Oslo", "unit": "celsius"}),
        (" functions.get_time\n", "{}", {}),
        ("get_time<|channel|>commentary", "{}", {}),
        ("getTime", "{}", {}),
        ("write_file", '{"path": "a", "fileContent": "x, y"}', {"path": "a", "content": "x, y"}),
    ],
)
def test_more_repairs(name, raw, expected):
    assert canonical(outcome(name, raw)) == canonical(expected)


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("get_weather", "Oslo"),
        ("book_table", '{"restaurant_name": "A", "num_guests": 2}'),
        ("calculate", '{"expresion": "1"}'),
        ("get_weather", '{"city_code": "OSL"}'),
        ("read_file", '{"patch": "a"}'),
        ("read_file", 'path="a"'),
        ("read_file", '"path": "a"}'),
        ("read_file", '"{\\"path\\": \\"a.t"'),
        ("read_file", '{"path": "a"}{"path": "b"}'),
        ("read_file", '{"path": "a"}{"path": "'),
        ("read_file", '{"path": "a", "lines": 3}'),
        ("read_file", '{"name": "write_file", "arguments": {"path": "a"}}'),
        ("write_file", '{"path": "a", "context": "x"}'),
        ("write_file", '{"path": "a", "content_type": "text/plain"}'),
        ("write_file", '{"path": "a", "old_content": "x"}'),
        ("write_file", '{"path": "a", "content": ["x"]}'),
        ("write_file", '{"path": "a", "content": {"value": "x"}}'),
        ("write_file", '{"path": "a", "content": 3.10}'),
        ("write_file", '{"path": "a", "content": null}'),
        ("write_file", '{"path": "a", "content": "say "hi" now"}'),
        ("book_table", '{"restaurant": "A", "guests": true}'),
        ("book_table", '{"restaurant": "A", "guests": "007"}'),
        ("book_table", '{"restaurant": "A", "guests": 2, "dishes": "[\\"dal\\", \\"na"}'),
        ("get_times", "{}"),
        *(("write_file", f'{{"path": "a", "{word}_content": "x"}}') for word in ("additional", "existing", "search")),
        *(("read_file", f'{{"{word}_path": "a"}}') for word in ("keep", "new", "ignore")),
        ("read_file", '{"paths": "a,b"}'),
        *(
            ("read_file", remark)
            for remark in ("I need the path first", "Keine Datei.", "没有第2个文件", "unknown", "N/A")
        ),
        *(("read_file", json.dumps(remark)) for remark in ("There is no a.txt", "无法确定", "Nothing to read")),
        *((name, '{"path": "a"}') for name in ("admin.read_file", "backup:read_file", "os.tools.read_file")),
    ],
)
def test_guesses_are_refused(name, raw):
    assert outcome(name, raw) is None


@pytest.mark.parametrize(
    ("key", "parameter", "kind", "renamed"),
    [
        *[(key, "page", "integer", False) for key in ("pages", "n_pages", "page_count", "numberOfPages")],
        ("Page-Number", "page_number", "integer", True),
        ("page_number", "pages", "integer", False),
        ("page_count", "pages", "integer", False),
        *[
            (key, "path", "string", False)
            for key in ("target_path", "input_path", "output_path", "f_path", "path_count")
        ],
        ("county", "country", "string", False),
        ("contact", "contract", "string", False),
    ],
)
def test_a_name_keeps_its_meaning(key, parameter, kind, renamed):
    checked = check(
        ToolCall("a", "f", json.dumps({key: "3"})),
        with_schema({parameter: {"type": kind}}, required=[parameter]),
        False,
    )
    assert (checked.problem is None) == renamed


def test_a_bare_value_is_refused_if_the_reply_was_cut_off():
    assert outcome("read_file", "notes/a", finish="length") is None


class Guest(pydantic.BaseModel):
    age: int


def test_repairs_are_events_and_reach_the_approver_and_the_history():
    asked = []

    @tool(permission="confirm", aliases={"where": "city"})
    def book(city: str, guests: list[Guest], nights: int | None = None):
        return [city, guests[0].age, nights]

    call = asks_for("functions.book", "{'where': 'Oslo', 'guests': [{'Age': '3'}], 'nights': 2.0}")
    run = run_script([book], call, "ok", approve=lambda request: not asked.append(request.arguments))
    final = '{"city": "Oslo", "guests": [{"age": 3}], "nights": 2}'
    assert results(run) == ['["Oslo",3,2]'] and json.dumps(asked[0]) == final
    assert run.messages[1]["tool_calls"][0]["function"] == {"name": "book", "arguments": final}
    name, syntax, *others = [(event.before, event.after) for event in run.events if event.kind == "repair"]
    assert name == ("functions.book", "book") and syntax[0] == call.arguments
    assert others == [("where", "city"), ("guests[0].Age", "guests[0].age"), ('"3"', "3"), ("2.0", "2")]
    assert "renamed: where → city" in repr(run)


def test_repair_can_be_turned_off():
    @tool
    def add(a: int): ...

    wrong_type, wrong_name = results(run_script([add], [asks_for("add", a="1"), asks_for(" add")], "ok", repair=False))
    assert "invalid arguments" in wrong_type and "no tool named" in wrong_name


@pytest.mark.parametrize("aliases", [{"city": "location"}, {"town": "cty"}])
def test_aliases_that_cannot_work_fail_at_once(aliases):
    def weather(city: str): ...

    with pytest.raises(ValueError, match="aliases must map"):
        tool(weather, aliases=aliases)


def test_a_union_is_converted_only_if_its_branches_agree():
    either = with_schema({"a": {"type": ["integer", "null"]}, "b": {"anyOf": [{"type": "integer"}, {"enum": ["1 "]}]}})
    assert repaired('{"a": "1"}', either, False).arguments == {"a": 1}
    both = with_schema({"a": {"anyOf": [{"type": "boolean"}, {"enum": ["TRUE"]}]}})
    with pytest.raises(ValueError, match="not valid"):
        repaired('{"a": "true"}', both, False)


TREE = {
    "anyOf": [{"type": ["string", "number", "boolean", "null"]}, {"type": "array", "items": {"$ref": "#/$defs/tree"}}]
}
TREE["anyOf"].append({"type": "object", "additionalProperties": {"$ref": "#/$defs/tree"}})
ANYTHING = with_schema(
    {"city": {"$ref": "#/$defs/tree"}, "count": {"type": "integer"}, "arguments": {}}, **{"$defs": {"tree": TREE}}
)
keys = st.sampled_from(["city", "City", "location", "arguments", "input", "type", "value", "properties"])
leaves = st.sampled_from([None, True, 3, 3.0, 2.5, "3", "true", "null", "[1]", '{"city": 1}', "string"])
values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=8)


@given(st.dictionaries(keys, values))
def test_a_valid_call_is_never_changed_and_nor_are_the_valid_parts_of_another(arguments):
    checked = repaired(json.dumps(arguments), ANYTHING, False)
    assert canonical(checked.arguments) == canonical(arguments) and not checked.repairs
    city = {"city": arguments}
    assert canonical(repaired(json.dumps(city | {"count": "3"}), ANYTHING, False).arguments) == canonical(
        city | {"count": 3}
    )
