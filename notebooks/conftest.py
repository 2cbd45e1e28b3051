"""`pytest --nbval` checks the lessons against their saved outputs, which come from the recordings."""

import os

import matplotlib.font_manager  # noqa: F401  (its first import prints a notice, which must not land in a lesson)

for name in ("AGENTLAB_MODEL", "AGENTLAB_RECORD", "PYTEST_ADDOPTS"):
    os.environ.pop(name, None)
os.environ["AGENTLAB_LANG"] = "en"  # as the saved outputs are, in every edition


def pytest_collection_modifyitems(items: list) -> None:
    """From a lesson's first exercise on, what cells show depends on your answers. There they need only run."""
    reached = set()
    for item in items:
        if "exercise" in getattr(item, "cell", {}).get("metadata", {}).get("tags", ()):
            reached.add(item.path)
        if item.path in reached and (item.path.parent / "START.md").exists():
            item.options["check"] = False
