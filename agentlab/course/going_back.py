"""Cells can be run in any order, but a lesson's text assumes one. Say so when that will change what a cell gives.

A lesson improves `run_agent` by defining it again. An earlier cell that is then run again would use the mended one,
under text that describes the failure.
"""

import contextlib
import dis
import inspect
import sys
from typing import Any

from agentlab.course import cell_names
from agentlab.language import N_, tr
from agentlab.text import shorten, visible

NOT_RUN = N_(
    "If a cell above defines `{name}`, it has not run in this kernel. Choose Run > Run All Above Selected Cell."
)
MOVED_ON = N_(
    "Another cell has since changed `{name}`, so this may not give what the text says. To get that, "
    "first run the cells from this line down to here:"
)


class Watcher:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.before: dict[str, tuple[Any, int]] = {}  # the variables as the running cell found them
        self.set_by: dict[str, str] = {}  # a variable -> the cell that last set it
        self.first_found: dict[str, dict[str, str]] = {}  # a cell -> `set_by` when it first ran to its end
        self.sources: dict[str, str] = {}

    def before_cell(self, info: Any) -> None:
        self.before, then = self._variables(), self.first_found.get(_key(info), {})
        with contextlib.suppress(SyntaxError):
            read = self._reach(cell_names.inputs(info.raw_cell)) if then else set()
            if moved := sorted(
                name for name in read & then.keys() if self.set_by[name] not in (then[name], _key(info))
            ):
                name = min(moved, key=lambda each: list(self.sources).index(then[each]))
                print(tr(MOVED_ON, name=name), f"    {self._line(then[name], name)}", sep="\n", file=sys.stderr)

    def after_cell(self, result: Any) -> None:
        if result is None:  # the kernel was interrupted outside the cell's code
            return
        key, error = _key(result.info), result.error_in_exec
        self.sources[key] = result.info.raw_cell
        if result.success:
            self.first_found.setdefault(key, dict(self.set_by))
        for name, (value, size) in self._variables().items():
            if name not in self.before or self.before[name][0] is not value or self.before[name][1] != size:
                self.set_by[name] = key
        self.before = {}
        if isinstance(error, NameError) and error.name:
            print(tr(NOT_RUN, name=error.name), file=sys.stderr)

    def _variables(self) -> dict[str, tuple[Any, int]]:
        """With their sizes, since a cell that fills a list or a registry has set it too."""
        own = self.shell.user_ns.keys() - {"In", "Out"}
        values = {name: self.shell.user_ns[name] for name in own if not name.startswith("_")}
        return {name: (value, len(value) if type(value) in (list, dict, set) else 0) for name, value in values.items()}

    def _reach(self, names: set[str]) -> set[str]:
        """These, and what the notebook's own functions among them use."""
        found = list(names)
        for name in found:
            value = self.shell.user_ns.get(name)
            if inspect.isfunction(value) and value.__module__ == "__main__":
                codes = [value.__code__]
                for code in codes:
                    codes += filter(inspect.iscode, code.co_consts)
                    found += {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"} - {
                        *found
                    }
        return set(found)

    def _line(self, cell: str, name: str) -> str:
        lines = self.sources[cell].strip().splitlines()
        return visible(shorten(next((line for line in lines if name in line), lines[-1]), 100))


def _key(info: Any) -> str:
    return str(info.cell_id or info.raw_cell)
