"""What MkDocs calls while it builds a page."""

import re
from pathlib import Path
from typing import Any

from mkdocs.plugins import event_priority


def on_page_content(html: str, page: Any, config: Any, files: Any) -> str:
    outputs = config.extra["outputs"].get(Path(page.file.src_uri).stem)
    return re.sub(r"<!--output (\d+)-->", lambda found: outputs[int(found[1])], html) if outputs else html


@event_priority(100)
def on_page_context(context: Any, page: Any, config: Any, nav: Any) -> None:
    """The switch leads to the same page in the other edition, by a relative path."""
    top = "../" if config.theme["language"] == "zh" else ""
    config.extra["alternate"] = [
        {"name": "English", "lang": "en", "link": f"{top}{page.file.dest_uri}"},
        {"name": "简体中文", "lang": "zh", "link": f"{top}zh/{page.file.dest_uri}"},
    ]
