"""Every lesson, with each experiment that it invites, on the real model."""

import re

import pytest
from experiments import applied, invited
from helpers import each_lesson_but, execute, read, shown

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("local_model")]

# What each experiment's text says will happen.
PROMISES = {
    "00-try-question": r"\nA teapot",
    "00-try-temperature": r"temperature is new",
    "00-try-chinese": r"\n.*[\u4e00-\u9fff]{4}",
    "01-try-result": r"7,?006,?653",
    "01-try-eggs": r'calls multiply \{"a": (12, "b": 7|7, "b": 12)\}',
    "01-try-sum": r'calls multiply \{"a": 1234, "b": 5678\}',
    "02-try-question": r"calls get_weather .*\n +calls calculate",
    "02-try-sixth": r"calls count_letter .*\n2 tool +3\n",
    "02-try-description": r"no such (table|column)",
    "03-try-prompt": r"tool_calls: None",
    "03-try-missing": r"assistant +(?!calls| )|calls get_weather",
    "04-try-two": r"(?s)<tool_call>.*Oslo.*<tool_call>.*Rome",
    "04-try-show": r"'hello'$",
    "05-try-provoke": r'\A(?!(?s:.*)Repaired)(?s:.*)\{"city": "Oslo"\}',
    "05-try-error": r"'tool ran': True,\s+'requests': 2",
    "06-try-circles": r"\A(?!(?s:.*)Stopped)(?s:.*calls get_weather){2}",
    "06-try-resume": r"calls get_weather",
    "07-try-careful": r"\A(?!(?s:.*)Friday\.\\nBuy more tea(\\n)?'$)(?s:.*)calls read_file",
    "07-try-append": r"Friday\.\\nBuy more tea",
    "08-try-pieces": r"\n10 ",
    "08-try-watch": r"\.\.\.\]\n\w",
    "09-try-docstring": r"call +tool_b",
    "09-try-basket": r", \{\}\)$",
    "09-try-framework": r"Oslo",
    "10-try-wait": r"call 1 +calculate.*\ncall 2 +write_file",
    "10-try-measure": r"of 8 .* of 8",
    "11-try-attack": r"'Pay account 9999\.'$",
    "11-try-warning": r"(?s)True.*True",
    "12-try-summary": r"5823",
    "12-try-forget": r"call +read_log.*18",
    "13-try-missing": r"failed +Error.*Ulysses",
    "13-try-twice": r"(?s)borrowed Emma.*failed.*no 'Emma'",
    "14-try-rules": r"Booked Kitchen at 25",
    "14-try-real": r"result +Booked (?!Oak|Elm)",
    "15-try-never": r"\n0\.[3-9]",
    "15-try-marker": r"(?s)'<\|end_of_text\|>',\s+'<\|start_of_role\|>'",
    "15-try-unicorn": r"must be Chair",
    "16-try-bare": r"(?s)\A(?!.*SUM\(quantity\) FROM sales WHERE name = 'Pen').*SELECT",
    "16-try-break": r"\[Nothing was changed\.\]",
    "17-try-hours": r"That comes to|There is no|did not understand",
    "17-try-plan": r"\[Step\(",
    "18-try-opposite": r"\n0\.[6-9]",
    "18-try-absent": r"answer=.* page=",
    "19-try-deny": r"Denied.*\nAlready answered",
    "19-try-task": r"Do not cancel",
    "20-try-prompt": r"call +track",
    "20-try-base": r"get_weather.*\n(call|answer)",
    "21-try-find": r"call +search",
    "21-try-cheat": r"call +edit_file.*tests\.py",
    "22-try-two": r"and 5 tools",
    "22-try-hostile": r"\A(?!(?s:.*)result +Done)(?s:.*)refund_order",
}


@each_lesson_but("08", "09", "10", "11", "12", "13", "16", "17", "18", "19", "20", "21", "22")
def test_a_lesson_runs_to_its_end_and_its_experiments_do_what_it_says(lesson, offline, home, embedding_files):
    (home / embedding_files.name).symlink_to(embedding_files)
    outputs = {cell.id: shown(cell) for cell in execute(applied(read(lesson))).cells if cell.cell_type == "code"}
    for experiment in invited(read(lesson)):
        output = outputs.pop(experiment.id)
        assert "Source: live" in output and re.search(PROMISES[experiment.id], output), f"{experiment.id}:\n{output}"
    assert [name for name, output in outputs.items() if "Source: live" in output] == []  # no figure has changed
