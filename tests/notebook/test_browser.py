"""`agentlab lab` and the lessons in a real browser."""

import contextlib
import re
import sys

import nbformat
import pytest
from browser import PANEL, start_lab
from helpers import LESSONS, read, wait_for
from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=document.title='hacked'> $x^2$ **bold**"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    yield from start_lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture
def lab_with_a_hub(tmp_path, home, mirror):
    yield from start_lab(tmp_path, **mirror.env)


WITH_WIDGETS = ("07", "08")


@pytest.mark.parametrize(
    "lesson",
    [pytest.param(each, marks=() if each.name[:2] in WITH_WIDGETS else pytest.mark.thorough) for each in LESSONS],
    ids=lambda lesson: lesson.stem,
)
def test_run_all(lab, lesson):
    def look(page):
        def allow_whatever_waits():
            place = page.evaluate(f"{PANEL}.model.toJSON().cells.findIndex(cell => cell.execution_count === null)")
            page.evaluate(f"void {PANEL}.content.scrollToItem({max(place, 0)}, 'center').catch(() => 0)")
            page.locator("button:enabled:text-is('Allow')").evaluate_all("all => all.forEach(one => one.click())")
            return page.evaluate("window.ran")

        wait_for(allow_whatever_waits)
        cells = [cell for cell in page.evaluate(f"{PANEL}.model.toJSON().cells") if cell["cell_type"] == "code"]
        assert all(cell["execution_count"] for cell in cells)
        assert not [output for cell in cells for output in cell["outputs"] if output["output_type"] == "error"]
        assert not page.get_by_text("Jupyter news").count()
        page.evaluate(f"{PANEL}.content.scrollToItem(0)")
        expect(page.locator(".jp-RenderedMermaid img").first).to_be_visible(timeout=60_000)

    assert "```mermaid" in read(lesson).cells[0].source
    lab(lesson.name, look)


def test_hostile_text_in_a_trace_stays_text(lab):
    code = f"""
from agentlab import Agent
from agentlab.course import scripted
from agentlab.toolbox import standard_tools
Agent(standard_tools("."), scripted([{HOSTILE!r}]), "m").run("?")
"""

    def look(page):
        trace = page.locator(".jp-OutputArea .jp-RenderedHTML")
        expect(trace).to_contain_text(HOSTILE)
        assert trace.locator("img, mjx-container, strong").count() == 0 and page.title() != "hacked"

    lab(written(lab, "hostile", code), look)


def written(lab, name, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=read(LESSONS[0]).metadata)
    nbformat.write(notebook, lab.course / f"{name}.ipynb")
    return f"{name}.ipynb"


SET_UP = """
import pathlib, time
from agentlab import Agent, cancelled, progress, tool
from agentlab.course import asks_for, scripted
from agentlab.notebook import LiveView, WidgetApprover
ran = []
@tool(permission="confirm")
def peek(n: int): ran.append(n)
@tool(permission="confirm_always")
def erase(n: int): ran.append(n)
@tool
def wait():
    progress(0.5, "half way")
    while not cancelled() and not pathlib.Path("release").exists(): time.sleep(0.02)
def start(*calls, timeout=300):
    global agent
    script = scripted([*calls, "ok"])
    agent = Agent([peek, erase, wait], script, "m", approve=WidgetApprover(timeout), hooks=[LiveView()])
    agent.run("?")
"""
REPORT = 'print("ran", ran, agent.last_run.stop_reason, *[call.state for call in agent.last_run.calls])'


def button(page, label):
    return page.locator(f"button:enabled:text-is('{label}')")


def sees(page, text):
    expect(page.locator(".jp-OutputArea", has_text=text).first).to_be_attached(timeout=60_000)


@pytest.mark.model
def test_edit_a_cell_meet_the_message_click_the_button_and_get_an_answer(lab_with_a_hub, mirror):
    def look(page):
        page.wait_for_function("window.ran")
        page.evaluate(f"{PANEL}.content.scrollToItem(4)")
        cell = page.locator(".jp-CodeCell", has_text="In one sentence")
        source = read(LESSONS[0]).cells[4].source
        cell.locator(".cm-content").fill(source.replace("a large language model", "a teapot"))
        page.keyboard.press("Control+Enter")
        message = cell.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        expect(message).to_contain_text("agentlab download", timeout=60_000)
        assert "teapot" in message.inner_text() and len(message.inner_text().strip().splitlines()) <= 5
        assert not mirror.asked
        cell.get_by_role("button", name="Download the model").click()
        expect(cell).to_contain_text("The model is ready", timeout=300_000)
        cell.locator(".cm-content").press("Control+Enter")
        expect(cell.locator(".jp-OutputArea")).to_contain_text(re.compile(r"Source: live.*\n.*tea"), timeout=120_000)

    lab_with_a_hub("00_setup.ipynb", look)


def test_allow_deny_and_always_allow_while_later_cells_wait(lab):
    def look(page):
        for number, label in [(1, "Allow"), (2, "Deny"), (3, "Always allow"), (5, "Allow"), (6, "Deny")]:
            sees(page, f"n = {number}")
            expect(button(page, "Deny")).to_have_count(1)  # settled prompts cannot be clicked again
            expect(button(page, "Always allow")).to_have_count(int(number < 5))
            assert not page.locator(".jp-OutputArea", has_text="ran [").count()
            button(page, label).click()
        sees(page, "ran [1, 3, 4, 5] answered done denied done done done denied")
        sees(page, "Allowed, now and from now on.")

    calls = 'start(*(asks_for("peek" if n < 5 else "erase", n=n) for n in range(1, 7)))'
    lab(written(lab, "clicks", SET_UP, calls, REPORT), look)


def test_running_is_on_screen_before_the_tool_returns(lab):
    def look(page):
        expect(page.locator(".jp-OutputArea tr", has_text="half way")).to_contain_text("running", timeout=60_000)
        (lab.course / "release").touch()
        sees(page, "ran [] answered done")
        (lab.course / "release").unlink()

    lab(written(lab, "running", SET_UP, 'start(asks_for("wait"))', REPORT), look)


@pytest.mark.parametrize(("first", "shown"), [('asks_for("wait")', "half way"), ('asks_for("peek", n=1)', "n = 1")])
def test_stop(lab, first, shown):
    def look(page):
        sees(page, shown)
        button(page, "Stop").click()
        sees(page, "ran [] cancelled cancelled cancelled")
        expect(page.locator(".jp-OutputArea button:enabled")).to_have_count(0)

    lab(written(lab, f"stop_{shown[0]}", SET_UP, f'start([{first}, asks_for("erase", n=2)])', REPORT), look)


def test_an_interrupt_while_a_prompt_waits_and_a_prompt_that_times_out(lab):
    def look(page):
        button(page, "Allow").wait_for()
        page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
        sees(page, "ran [] interrupted cancelled")
        sees(page, "ran [] answered denied")
        sees(page, "Denied: nobody answered in 0.5 s.")
        expect(page.locator(".jp-OutputArea button:enabled")).to_have_count(0)

    interrupted = f'try: start(asks_for("peek", n=1))\nexcept KeyboardInterrupt: {REPORT}'
    lab(written(lab, "interrupt", SET_UP, interrupted, 'start(asks_for("peek", n=2), timeout=0.5)', REPORT), look)


IDLE = f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel?.status == 'idle'"


def test_solve_an_exercise_stop_start_again_and_see_it_on_the_start_page(tmp_path):
    def first_day(page):
        expect(page.locator(".jp-MarkdownViewer")).to_contain_text("0 of", timeout=60_000)
        page.get_by_role("link", name="00 · Set-up").first.click()
        page.wait_for_function(IDLE)
        assert not page.locator(".jp-OutputArea-output").count()
        page.evaluate(f"{PANEL}.content.scrollToItem(18)")
        cell = page.locator(".jp-CodeCell", has_text="def text_of")
        answer = 'def text_of(reply): return reply.choices[0].message.content\ncheck("00-text", text_of)'
        cell.locator(".cm-content").fill(answer)
        page.keyboard.press("Control+Enter")
        expect(cell).to_contain_text("Run All Above", timeout=60_000)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-above')")
        cell.locator(".cm-content").press("Control+Enter")
        expect(cell).to_contain_text("passed", timeout=60_000)
        wait_for(lambda: b"def text_of(reply): " in (tmp_path / "agentlab-course/00_setup.ipynb").read_bytes())
        page.locator(".lm-TabBar-tab", has_text="START.md").click()  # it has been open all along
        expect(page.locator(".jp-MarkdownViewer")).to_contain_text(re.compile("1 of .*✓ 00-text", re.S))
        page.locator(".lm-TabBar-tab", has_text="00_setup").click()

    def next_day(page):
        page.wait_for_function(f"window.jupyterapp && {PANEL}?.context?.path == '00_setup.ipynb'")

    for day in (first_day, next_day):
        with contextlib.contextmanager(start_lab)(tmp_path) as visit:
            visit("", day)


def saved_outputs(lab, name):
    return (lab.course / f"{name}.ipynb").read_text(encoding="utf-8")  # it may be half written


def test_prompts_survive_a_reload_and_a_second_tab(lab):
    def look(page):
        button(page, "Allow").wait_for()
        page.reload()
        button(page, "Allow").click()
        sees(page, "n = 2")
        (other := page.context.new_page()).goto(re.sub("/workspaces/reload.*", "/tree/reload.ipynb", page.url))
        button(other, "Deny").click()
        for text in ("Allowed.", "Denied.", "Answered"):
            sees(page, text)

    lab(written(lab, "reload", SET_UP, 'start(asks_for("erase", n=1), asks_for("erase", n=2))'), look)


def test_an_answered_prompt_and_the_live_view_stay_readable_with_no_kernel(lab):
    def look(page):
        button(page, "Allow").click()
        wait_for(lambda: "Answered" in saved_outputs(lab, "saved"))
        page.evaluate(f"void {PANEL}.sessionContext.shutdown()")
        page.wait_for_function(f"!{PANEL}.sessionContext.session")
        page.reload()
        for text in ("n = 1", "Allowed.", "Answered"):
            sees(page, text)
        assert "widget-view" not in saved_outputs(lab, "saved")

    lab(written(lab, "saved", SET_UP, 'start(asks_for("erase", n=1))'), look)


def test_a_slow_save_raises_no_conflict_and_a_passed_answer_reaches_the_disk(lab):
    def look(page):
        page.wait_for_function("window.ran")
        page.evaluate(SLOW_SAVES)
        cell = page.locator(".jp-CodeCell .cm-content").last
        for number in range(6):  # typing goes on while the first save is under way
            cell.fill(f"# attempt {number}")
            page.wait_for_timeout(1000)
        cell.fill('check("00-text", lambda reply: reply.choices[0].message.content)')
        page.keyboard.press("Control+Enter")
        sees(page, "passed")
        wait_for(lambda: "lambda reply" in saved_outputs(lab, "slow"))
        assert page.evaluate("[saves.begun > 1, saves.overlapped]") == [True, False]
        assert not page.locator(".jp-Dialog").count()

    lab(written(lab, "slow", "from agentlab.course import check", "pass"), look)


SLOW_SAVES = """() => {
    const fetchNow = jupyterapp.serviceManager.serverSettings.fetch;
    window.saves = {begun: 0, open: 0, overlapped: false};
    jupyterapp.serviceManager.serverSettings.fetch = async (request) => {
        if (request.method != "PUT" || !request.url.includes("/api/contents/")) return fetchNow(request);
        saves.begun++;
        saves.overlapped ||= saves.open++ > 0;
        const response = await fetchNow(request);
        await new Promise((resolve) => setTimeout(resolve, 4000));
        saves.open--;
        return response;
    };
}"""


def test_run_all_in_07_goes_on_after_a_reload_and_its_prompts_reopen_as_text(lab):
    def look(page):
        expect(button(page, "Deny")).to_be_in_viewport(timeout=60_000)
        page.reload()
        for asked, answer in [("Run write_file?", "Deny"), ("Run read_file?", "Always allow"), ("wants to", "Deny")]:
            expect(page.locator(".widget-vbox", has_text=asked).locator("button:enabled").last).to_be_in_viewport(
                timeout=60_000
            )
            button(page, answer).click()
        wait_for(lambda: "Exercise 07-narrow" in saved_outputs(lab, "07_permissions"))
        saved = saved_outputs(lab, "07_permissions")
        assert all(text in saved for text in ("-> Deny", "-> Always allow", "Denied.", "notes.txt now holds: 'Call"))
        # The "Click me" button is no prompt. It stays if the reload came before its replacement was saved.
        assert saved.count("widget-view") == saved.count("Button(description='Click me'")

    lab("07_permissions.ipynb", look)


@pytest.mark.parametrize("name", ["unsaved", "untrusted"])
def test_a_reload_before_the_first_prompt(lab, name):
    def look(page):
        sees(page, "half way")
        if name == "untrusted":
            wait_for(lambda: "widget-view" in saved_outputs(lab, name))
            (lab.course / f"{name}.ipynb").write_text(
                saved_outputs(lab, name).replace("ran = []", "ran = [ ]"), "utf-8"
            )
        page.reload()
        page.wait_for_function(f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel")
        (lab.course / "release").touch()
        button(page, "Allow").click()
        sees(page, "ran [1] answered done done")
        (lab.course / "release").unlink()
        wait_for(lambda: "ran [1]" in saved_outputs(lab, name))
        assert "widget-view" not in saved_outputs(lab, name)

    lab(written(lab, name, SET_UP, 'start(asks_for("wait"), asks_for("erase", n=1))', REPORT), look)


def test_a_prompt_that_a_reloaded_page_cannot_show_stops_the_run(lab):
    def look(page):
        sees(page, "half way")
        page.route("**/agentlab/static/plugin.js*", lambda route: route.abort())
        page.reload()
        page.wait_for_function(f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel")
        page.wait_for_timeout(3000)
        (lab.course / "release").touch()
        wait_for((lab.course / "ended").exists)
        (lab.course / "release").unlink()
        assert (lab.course / "ended").read_text(encoding="utf-8") == "[] cancelled"

    ended = 'pathlib.Path("end").write_text(f"{ran} {agent.last_run.stop_reason}"); pathlib.Path("end").rename("ended")'
    lab(written(lab, "unseen", SET_UP, 'start(asks_for("wait"), asks_for("erase", n=1))', ended), look)


@pytest.mark.parametrize(
    "code", ['start(asks_for("peek", n=1))', 'wait_for_click([Button(description="Allow")], question="Well?")']
)
def test_an_interrupt_at_a_prompt_is_one_line(lab, code):
    def look(page):
        button(page, "Allow").wait_for()
        page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
        error = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        expect(error).to_have_text("KeyboardInterrupt: The cell was interrupted while a prompt was waiting.")
        sees(page, "the run was interrupted")

    imports = "from ipywidgets import Button\nfrom agentlab.notebook import wait_for_click"
    lab(written(lab, f"one_line_{code[0]}", SET_UP, imports, code), look)


def test_running_the_waiting_cell_again_asks_again_and_a_restart_ends_the_prompt(lab):
    def look(page):
        sees(page, "n = 1")
        page.locator(".jp-CodeCell .cm-content").last.press("Control+Enter")
        sees(page, "n = 2")
        button(page, "Allow").wait_for()
        page.evaluate(f"void {PANEL}.sessionContext.restartKernel()")
        expect(button(page, "Allow")).to_have_css("pointer-events", "none", timeout=30_000)

    lab(written(lab, "again", f"{SET_UP}tries = 0", 'tries += 1\nstart(asks_for("erase", n=tries))'), look)


def test_a_chinese_folder_has_chinese_menus_and_lessons_get_the_python_of_lab(tmp_path):
    other = tmp_path / "DATA/kernels/python3"  # as another environment would have registered it
    other.mkdir(parents=True)
    (other / "kernel.json").write_text('{"argv": ["no-such-python"], "display_name": "Other"}', encoding="utf-8")

    def look(page):
        sees(page, f"prefix {sys.prefix}")
        expect(page.locator(".lm-MenuBar")).to_contain_text("运行")

    with contextlib.contextmanager(start_lab)(tmp_path, "--lang", "zh") as visit:
        visit(written(visit, "python", "import sys\nprint('prefix', sys.prefix)"), look)
