"""A notebook as a page: its prose, its code and its saved outputs, with each solution folded under its exercise."""

import base64
import html
import re
from pathlib import Path

from markdown_it import MarkdownIt

from agentlab.course.classroom.lessons import CHECK
from agentlab.course.exercises import EXERCISES
from agentlab.text import Json

WORDS = {
    "en": {"hint": "Hint", "solution": "Solution", "still": "A still picture. In JupyterLab, this is live."},
    "zh": {"hint": "提示", "solution": "参考答案", "still": "这是静态截图。在 JupyterLab 里可以实际操作。"},
}
STILLS = Path(__file__).with_name("stills")  # by the id of the cell that shows the widget


def page(notebook: Json, lang: str, folder: Path, hints: dict[str, str]) -> tuple[str, list[str]]:
    """The Markdown, and the HTML of each output. Those go in afterwards, so that nothing reads them as Markdown."""
    parts, outputs = [], []
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            parts.append(cell["source"].replace("<details>", '<details markdown="1">'))
            continue
        parts.append(fenced(cell["source"]))
        if (still := STILLS / f"{cell['id']}.png").exists():
            (folder / still.name).write_bytes(still.read_bytes())
            parts.append(f"![{WORDS[lang]['still']}]({still.name}){{.still}}\n\n*{WORDS[lang]['still']}*")
        if "exercise" in cell["metadata"].get("tags", ()):
            parts += folds(CHECK.findall(cell["source"])[-1][0], lang, hints)
        elif cell["outputs"]:
            shown = [output(each, folder / f"{cell['id']}-{place}.png") for place, each in enumerate(cell["outputs"])]
            parts.append(f"<!--output {len(outputs)}-->")
            outputs.append(f'<div class="output">{"".join(shown)}</div>')
    return "\n\n".join(parts) + "\n", outputs


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}python\n{code.strip()}\n{fence}"


def folds(name: str, lang: str, hints: dict[str, str]) -> list[str]:
    exercise, words = EXERCISES[name], WORDS[lang]
    folded = [
        f"<details><summary>{words['hint']} {number}</summary><p>{html.escape(hints.get(hint, hint))}</p></details>"
        for number, hint in enumerate(exercise.hints, 1)
    ]
    solution = f"<summary>{words['solution']}</summary>\n\n{fenced(exercise.solution)}\n\n"
    return [*folded, f'<details markdown="1" class="solution">{solution}</details>']


def output(saved: Json, picture: Path) -> str:
    data = {kind: "".join(value) for kind, value in saved.get("data", {"text/plain": saved.get("text", "")}).items()}
    if "image/png" in data:
        picture.write_bytes(base64.b64decode(data["image/png"]))
        return f'<img class="figure" src="{picture.name}" alt="A figure drawn by the code above">'
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return MarkdownIt("js-default").render(data["text/markdown"])
    return f"<pre>{html.escape(data['text/plain'])}</pre>"
