"""The language in which the course speaks to a learner. What is sent to a model never goes through here."""

import functools
import os
from contextvars import ContextVar
from pathlib import Path

LANGUAGES = ("en", "zh")
FILE, SETTING = ".agentlab-language", "AGENTLAB_LANG"
chosen: ContextVar[str | None] = ContextVar("language", default=None)  # for work on a folder other than the current


def of(folder: Path) -> str:
    try:
        return _known((folder / FILE).read_text(encoding="utf-8-sig", errors="replace"))
    except OSError:
        return "en"


def current() -> str:
    return _known(chosen.get() or os.environ.get(SETTING) or of(Path()))


def _known(name: str) -> str:
    """zh_CN is zh, and what we do not have is English."""
    return code if (code := name.strip().lower()[:2]) in LANGUAGES else "en"


def tr(text: str, /, **values: object) -> str:
    """The text in the learner's language, with the values in its {places}."""
    text = catalogue(current()).get(text, text)
    return text.format(**values) if values else text


def N_(text: str) -> str:
    """Marks a text for the catalogue, where it is written in one place and passed to `tr` in another."""
    return text


def texts(language: str) -> Path:
    return Path(__file__).with_name(language)


@functools.cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    with (texts(language) / "messages.po").open("rb") as file:
        return {str(each.id): str(each.string) for each in read_po(file, charset="utf-8") if each.id and each.string}
