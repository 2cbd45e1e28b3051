"""Export a name without importing its module until it is used. The openai SDK alone takes most of a second to load."""

import importlib
from collections.abc import Callable
from typing import Any


def exports(package: str, modules: dict[str, list[str]]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `modules` has the names that each module provides."""

    def get(name: str) -> Any:
        for module, names in modules.items():
            if name in names:
                return getattr(importlib.import_module(module), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return get
