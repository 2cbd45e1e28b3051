"""Run by each kernel that `agentlab lab` starts, so that the course can explain a fault before any cell has run."""

import contextlib
import importlib
import sys

if "ipykernel" in sys.modules:  # and not by Python in a terminal
    with contextlib.suppress(ImportError):
        importlib.import_module("agentlab.course.in_notebook").watch_cells()
del contextlib, importlib, sys
