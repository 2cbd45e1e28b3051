"""`pytest --nbval` checks the lessons against their saved outputs, which come from the recordings."""

import os
from collections.abc import Generator
from unittest.mock import patch

import matplotlib.font_manager  # noqa: F401  (its first import prints a notice, which must not land in a lesson)
import pytest

for name in ("AGENTLAB_MODEL", "AGENTLAB_RECORD", "PYTEST_ADDOPTS"):
    os.environ.pop(name, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup() -> Generator:
    """A lesson's kernel starts here. The saved outputs come from the recordings, and are English in every edition."""
    with patch.dict(os.environ, AGENTLAB_LANG="en", AGENTLAB_RECORDED_ONLY="1"):
        return (yield)


def pytest_collection_modifyitems(items: list) -> None:
    """From a lesson's first exercise on, what cells show depends on your answers. There they need only run."""
    reached = set()
    for item in items:
        if "exercise" in getattr(item, "cell", {}).get("metadata", {}).get("tags", ()):
            reached.add(item.path)
        if item.path in reached and (item.path.parent / "START.md").exists():
            item.options["check"] = False
