"""What nbval does not check: a lesson's shape, its solutions in place, and that it survives a live model."""

import ast
import itertools
import json
import re
import shutil
import statistics
from pathlib import Path

import nbformat
import pytest
from cell_names import binds, inputs, statements
from experiments import applied, invited
from helpers import LESSONS, ROOT, completion, each_lesson_but, execute, read, run_cells, shown, wire_call

from agentlab.course.exercises import EXERCISES
from agentlab.course.loop_files import loop_files
from agentlab.testing.offline import malformed

each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@each_lesson
def test_cells_are_short_show_something_and_are_checked(lesson):
    cells = code_cells(read(lesson))
    assert statistics.median(len(cell.source.splitlines()) for cell in cells) <= 8
    assert statistics.mean(bool(cell.outputs) for cell in cells) >= 0.7
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))  # nbval skips unrun cells
    unchecked = [cell for cell in cells if "nbval" in (cell.source + str(cell.metadata)).lower()]
    assert len(unchecked) <= len(cells) / 10
    assert not [output for cell in cells for output in cell.outputs if output.get("name") == "stderr"]


def solved(lesson):
    """The lesson, with a cell that fails unless the solution passes in place of each exercise."""
    notebook, names = read(lesson), []
    for cell in code_cells(notebook):
        if "exercise" in cell.metadata.get("tags", []):
            last = cell.source.splitlines()[-1]
            names.append(re.match(r'check\("(.+)",', last)[1])
            cell.source = f"{EXERCISES[names[-1]].solution}\nassert (note := {last}).passed, note"
    assert names == [name for name in EXERCISES if name[:2] == lesson.name[:2]] and len(names) >= 2
    return notebook


@each_lesson_but("10", "13", "16", "17", "19", "20", "21", "22")
def test_solutions_pass_in_place_then_each_cell_gives_the_same_again_and_nothing_goes_online(lesson, offline):
    sources = [cell.source for cell in code_cells(solved(lesson))]
    ran = run_cells(*sources, *reversed(sources))
    assert not [shown(cell) for cell in ran[: len(sources)] if "error" in [each.output_type for each in cell.outputs]]
    assert lesson.stem != "14_capstone" or shown(ran[len(sources) - 1]).count("PASSED") == 3
    for first, again in zip(ran[: len(sources)], reversed(ran), strict=False):
        same = shown(again) in (shown(first), re.sub("^Source: .*\n", "", shown(first)))  # a module is imported once
        assert same or "hint(" in first.source, first.source


@each_lesson
def test_no_cell_gives_a_new_meaning_to_a_name_that_an_earlier_cell_uses(lesson):
    read_so_far, defined = set(), set()
    for cell in code_cells(read(lesson)):
        plain = [each for each in statements(cell.source) if not isinstance(each, ast.Import | ast.ImportFrom)]
        bound = {name for each in plain for name in binds(each)}
        assert not bound & read_so_far & defined, cell.source
        defined |= bound | ({"run_agent", "run_call"} if "%run -i loop_" in cell.source else set())
        read_so_far |= inputs(cell.source)


def test_lesson_18_searches_the_pages_as_they_are_now():
    cells = sources("18_search", "18-01", "18-chunks", "18-03", "18-09")
    *_, found = run_cells(*cells, 'PAGES["zebra"] = "Zebras live upstairs."\nby_words("zebras")')
    assert shown(found) == "['zebra']"


@pytest.mark.thorough
@each_lesson
def test_every_cell_can_be_run_twice(lesson):
    notebook = solved(lesson)
    notebook.cells = [each for cell in code_cells(notebook) for each in (cell, type(cell)(cell, id=f"{cell.id}-2"))]
    cells = execute(notebook).cells
    for once, twice in zip(cells[::2], cells[1::2], strict=True):
        if "hint(" not in once.source and "import weather_agent" not in once.source:
            assert shown(once) == shown(twice), once.source


def test_the_loop_so_far_is_what_the_cells_make():
    saved = {
        file: file.read_text(encoding="utf-8")
        for file in [*ROOT.glob("notebooks/loop_*.py"), ROOT / "agentlab/course/lesson_16_agent.py"]
    }
    assert saved == loop_files(ROOT / "notebooks"), "run: agentlab refresh"


@each_lesson
def test_a_lesson_ends_by_pointing_at_code_that_exists(lesson):
    pointer = "".join(cell.source.partition("## In the package")[2] for cell in read(lesson).cells)
    files = re.findall(r"`(agentlab/[\w/.]+)`", pointer)
    assert files and all((ROOT / file).is_file() for file in files)
    code = "".join((ROOT / file).read_text(encoding="utf-8") for file in files)
    assert [name for name in re.findall(r"`(\w+)\(\)`", pointer) if f"def {name}(" not in code] == []


@each_lesson
def test_a_lesson_has_figures_and_further_reading(lesson):
    cells = read(lesson).cells
    plots = sum("image/png" in output.get("data", ()) for cell in cells for output in cell.get("outputs", ()))
    assert plots + sum(cell.source.count("```mermaid") for cell in cells) >= (1 if lesson.stem == "00_setup" else 3)
    reading = "".join(cell.source.partition("## Further reading")[2].partition("##")[0] for cell in cells)
    assert reading.count("](https://") in (2, 3)


AWKWARD = {  # scripted stand-ins for a live model
    "says nothing": [completion("")],
    "only talks": [completion("I would rather not.")],
    "never stops calling": [
        completion(calls=[wire_call("nope", "{")]),
        completion(
            "Hm.", [wire_call("write_file", '{"path": "a/b", "content": "x"}'), wire_call("calculate", "[]", "b")]
        ),
    ],
}


def as_asked(reply, body):
    """The reply, or a stream of it in one chunk."""
    reply = reply | {"id": "r", "object": "chat.completion", "created": 1, "model": "awkward"}
    if not body.get("stream"):
        return reply
    delta = dict(reply["choices"][0]["message"])
    delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta.get("tool_calls", []))]
    chunk = reply | {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


@pytest.mark.thorough
@each_lesson
@pytest.mark.parametrize("model", AWKWARD)
def test_a_lesson_runs_to_its_end_whatever_a_live_model_says(lesson, model, http, monkeypatch):
    replies = itertools.cycle(AWKWARD[model])

    def respond(path, body):
        return (400, {"error": malformed(body)}) if malformed(body) else (200, as_asked(next(replies), body))

    server = http(respond)
    monkeypatch.setenv("AGENTLAB_MODEL", "awkward")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cells = code_cells(execute(read(lesson)))
    if lesson.stem == "10_measure":  # hundreds of requests, so it goes live only when asked
        assert not server.seen
    else:
        assert server.seen and "Source: live awkward" in shown(cells[0])


# In the kernel: nothing counts as recorded, and a scripted stand-in takes the local model's place.
STAND_IN = """
import itertools, sys
sys.path += [{tests!r}, {tests!r} + "/course"]
import httpx2, test_lessons
from agentlab.course import fallthrough
stand_in = itertools.cycle(test_lessons.AWKWARD[{model!r}])
def post(request, body):
    reply = test_lessons.as_asked(next(stand_in), body)
    return httpx2.Response(200, **{{"text" if isinstance(reply, str) else "json": reply}})
fallthrough.relay.post, fallthrough.can_go_live = post, lambda: True
fallthrough.Player.find = fallthrough.Player.nearest = lambda self, body, path: None
"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("lesson", "model"),
    [
        pytest.param(lesson, model, id=f"{lesson.stem}-{model}")
        for lesson, model in itertools.product(LESSONS, ["says nothing", "only talks"])
        # An evaluation goes live only when asked, and the stand-in has no tokenizer for lessons 15 and 18.
        # In lesson 09, pydantic-ai raises at a second empty reply, as it should.
        if lesson.name[:2] not in ("10", "12", "15", "16", "17", "18", "19", "20", "21", "22")
        and (lesson.stem, model) != ("09_decorator", "says nothing")
    ],
)
def test_a_lesson_runs_to_its_end_when_even_pinned_cells_go_live(lesson, model):
    notebook = applied(read(lesson))
    notebook.cells.insert(0, nbformat.v4.new_code_cell(STAND_IN.format(tests=str(ROOT / "tests"), model=model)))
    assert "Source: live" in "".join(map(shown, code_cells(execute(notebook))))


@each_lesson
def test_a_lesson_invites_two_or_three_experiments_that_fit_its_cells(lesson):
    assert len(invited(read(lesson))) in (2, 3)
    assert len(code_cells(applied(read(lesson)))) == len(code_cells(read(lesson))) + len(invited(read(lesson)))


def sources(lesson, *ids):
    by_id = {cell.id: cell.source for cell in read(ROOT / f"notebooks/{lesson}.ipynb").cells}
    return [by_id[id] for id in ids]


def test_registering_again_replaces_a_tool_and_the_cell_of_five_removes_a_sixth():
    *start, five = sources("02_the_loop", "be285395", "7c791ec9", "02-properties", "64f44bca", "6f0f7e0c")
    sixth = "def sixth(): return {0}\nregister(sixth, 'Version {0}.')"
    look = "len(TOOL_SCHEMAS), TOOL_SCHEMAS[-1]['function']['description'], TOOL_FUNCTIONS.get('sixth', str)()"
    *_, replaced, _, removed = run_cells(*start, five, sixth.format(1), sixth.format(2), look, five, look)
    assert shown(replaced) == "(6, 'Version 2.', 2)" and shown(removed).endswith("(5, 'Write a text file.', '')")


def test_lesson_03_keeps_its_evidence_after_the_learner_mends_the_script(tmp_path):
    course = Path(shutil.copytree(ROOT / "notebooks", tmp_path / "course"))
    script = (course / "weather_agent.py").read_text(encoding="utf-8")
    assert script == (course / "cases/weather_agent_as_found.txt").read_text(encoding="utf-8")
    block = script[script.index("if __name__") : script.index("# The tools")]
    (course / "weather_agent.py").write_text(script.replace(block, "") + block, encoding="utf-8")
    saved = code_cells(read(course / "03_empty_tools.ipynb"))
    *cells, fixed = run_cells(*(cell.source for cell in saved), 'run_script("weather_agent.py")', cwd=course)
    assert list(map(shown, cells)) == list(map(shown, saved)) and "Paris: 18" in shown(fixed)


def test_lesson_13_keeps_one_server_however_often_its_cells_run():
    cells = sources("13_mcp", *(f"13-{number:02}" for number in (1, 3, 5, 7, 9, 9, 21, 12)))
    *_, found, children = run_cells(*cells, "import psutil\nlen(psutil.Process().children())")
    assert "shelf" in shown(found) and shown(children) == "1"


def test_the_capstones_script_runs_on_an_endpoint_with_no_key(http, monkeypatch):
    server = http(lambda path, body: (200, completion("Booked, says the endpoint.")))
    monkeypatch.setenv("AGENTLAB_MODEL", "m")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    talk = "subprocess.check_output([sys.executable, 'rooms.py', 'Book.'], cwd=project, encoding='utf-8')"
    ran = run_cells(*sources("14_capstone", "14-01", "14-03", "14-08", "14-10", "14-27", "14-names", "14-28"), talk)
    assert "Booked, says the endpoint." in shown(ran[-1])


@pytest.mark.parametrize(
    "page", [*LESSONS, *ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    if page.suffix == ".md":
        text = page.read_text(encoding="utf-8")
    else:
        text = "\n".join(cell.source for cell in read(page).cells if cell.cell_type == "markdown")
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
