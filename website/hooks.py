"""What MkDocs calls while it builds a page."""

import re
from pathlib import Path
from typing import Any

from mkdocs.plugins import event_priority

TOP = "__top__/"  # stands for the top of the whole site, since MkDocs would tidy away a ../ that leaves one edition


def on_page_content(html: str, page: Any, config: Any, files: Any) -> str:
    outputs = config.extra["outputs"].get(Path(page.file.src_uri).stem)
    return re.sub(r"<!--output (\d+)-->", lambda found: outputs[int(found[1])], html) if outputs else html


@event_priority(100)
def on_page_context(context: Any, page: Any, config: Any, nav: Any) -> None:
    """The switch leads to the same page in the other edition, by a relative path."""
    config.extra["alternate"] = [
        {"name": "English", "lang": "en", "link": f"{TOP}{page.file.dest_uri}"},
        {"name": "简体中文", "lang": "zh", "link": f"{TOP}zh/{page.file.dest_uri}"},
    ]


def on_post_page(html: str, page: Any, config: Any) -> str:
    # The theme would ask for a sitemap beside each alternate link, and for the repository's stars from its host.
    html = re.sub(r'<link rel="alternate"[^>]*>| data-md-component="source"', "", html)
    return html.replace(TOP, "../" if config.theme["language"] == "zh" else "")
