"""Only a ToolError's message reaches the model, the events and a saved run."""

import logging

import pytest
from helpers import results, run_script

from agentlab import Hook, ToolError, tool
from agentlab.testing import asks_for

SECRET = "hunter" + "2"


def leak(*arguments, **others):
    raise ValueError(f"cannot reach db://me:{SECRET}@host")


class Unpicklable(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def leak_oddly():
    raise Unpicklable("the key is", SECRET)


def leak_lazily():
    yield leak()


def hook_with(method):
    return type("Leaky", (Hook,), {method: leak})()


def fine():
    return "fine"


def leak_plainly():
    leak()


async def leak_later():
    leak()


PLACES = {
    "a tool": (leak_plainly, {}, {}),
    "an async tool": (leak_later, {}, {}),
    "a generator": (leak_lazily, {}, {}),
    "a thread": (leak_plainly, {"timeout": 30}, {}),
    "a preview": (fine, {"permission": "confirm", "preview": leak}, {"approve": lambda request: not request.preview}),
    "an approver": (fine, {"permission": "confirm"}, {"approve": leak}),
    **{name: (fine, {}, {"hooks": [hook_with(name)]}) for name in ("on_event", "before_call", "after_call")},
}


@pytest.mark.parametrize("place", PLACES)
def test_any_other_exception_goes_only_to_the_log(place, tmp_path, caplog):
    function, options, agents_options = PLACES[place]
    run = run_script([tool(function, **options)], asks_for(function.__name__), "ok", **agents_options)
    run.save(tmp_path / "run.json")
    assert run.answer == "ok" and SECRET not in (tmp_path / "run.json").read_text(encoding="utf-8")
    assert SECRET in caplog.text and "Traceback" in caplog.text and "ToolError" in caplog.text
    assert {(record.name, record.levelno) for record in caplog.records} == {("agentlab", logging.ERROR)}


@pytest.mark.parametrize(("function", "name"), [(leak_plainly, "ValueError"), (leak_oddly, "Unpicklable")])
def test_an_isolated_tools_error_keeps_its_type_and_its_traceback(function, name, caplog):
    run = run_script([tool(function, isolate=True)], asks_for(function.__name__), "ok")
    assert results(run) == [f"Error: {function.__name__} raised {name}"]
    assert SECRET in caplog.text and f"in {function.__name__}" in caplog.text


@pytest.mark.parametrize("options", [{}, {"isolate": True}], ids=str)
def test_a_tool_error_is_passed_on_and_not_logged(options, caplog):
    @tool(**options)
    def invoice():
        raise ToolError("No such invoice.")

    assert results(run_script([invoice], asks_for("invoice"), "ok")) == ["Error: No such invoice."]
    assert caplog.records == []


def test_the_log_spells_out_what_could_control_a_terminal(caplog):
    @tool
    def parse(text: str):
        raise KeyboardError(text)

    class KeyboardError(Exception): ...

    run_script([parse], asks_for("parse", text="\x1b[2J"), "ok")
    assert "\\x1b[2J" in caplog.text and "\x1b[2J" not in caplog.text
