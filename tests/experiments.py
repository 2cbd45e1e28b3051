"""Do what a lesson's experiments say, by reading the same words as the learner."""

import re

import nbformat


def invited(notebook):
    return [cell for cell in notebook.cells if "experiment" in cell.metadata.get("tags", [])]


def code_of(experiment, code_above):
    """The block of code that it gives, or else the cell above after each "change `this` to `that`"."""
    text = re.sub(r"(?m)^> ?", "", experiment.source)
    if block := re.search(r"```python\n(.*?)\n```", text, re.DOTALL):
        return block[1]
    changes = re.findall(r"[Cc]hange `([^`]+)` to `([^`]+)`", text)
    assert changes, f"{experiment.id} neither gives code nor names a change"
    for old, new in changes:
        assert code_above.count(old) == 1, f"{experiment.id}: the cell above must hold {old!r} once"
        code_above = code_above.replace(old, new)
    return code_above


def applied(notebook):
    """The lesson as a learner runs it who tries each experiment on meeting it, and never undoes one."""
    code_above = ""
    for place, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            code_above = cell.source
        elif cell in invited(notebook):
            notebook.cells[place] = nbformat.v4.new_code_cell(code_of(cell, code_above), id=cell.id)
    return notebook
