"""Take the website's pictures of widgets, from the lessons as they run in JupyterLab. It needs the dev extra."""

import contextlib
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))

from browser import PANEL, start_lab  # noqa: E402

WANTED = {  # by lesson and cell, what to wait for
    "07_permissions.ipynb": {"07-32": "button:enabled", "07-39": "button:enabled"},
    "08_streaming_and_hooks.ipynb": {"08-32": "td:text('running')", "08-40": "progress"},
}


def take(page: Any, wanted: dict[str, str]) -> None:
    page.set_viewport_size({"width": 1100, "height": 900})
    ids = page.evaluate(f"{PANEL}.model.toJSON().cells.map(cell => cell.id)")
    for cell_id, sign in wanted.items():
        place = ids.index(cell_id)
        output = page.locator(f"[data-windowed-list-index='{place}'] .jp-OutputArea")
        while not output.locator(sign).count():
            earlier = f"{PANEL}.content.widgets.slice(0, {place}).flatMap(c => [...c.node.querySelectorAll('button')])"
            page.evaluate(f"{earlier}.find(one => one.textContent == 'Deny' && !one.disabled)?.click()")
            page.evaluate(f"void {PANEL}.content.scrollToItem({place}, 'center').catch(() => 0)")
            page.wait_for_timeout(50)
        output.screenshot(path=HERE / f"stills/{cell_id}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, contextlib.contextmanager(start_lab)(Path(home)) as visit:
        for lesson, cells in WANTED.items():
            visit(lesson, lambda page, cells=cells: take(page, cells))
