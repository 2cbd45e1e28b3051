"""The Chinese edition says what the English says. A failure names the cell or the message to translate."""

import re
import string

import pytest
from babel.messages.extract import extract_from_dir
from helpers import LESSONS, ROOT, read
from markdown_it import MarkdownIt
from test_exercises import SLIPS, verdict

from agentlab import language
from agentlab.course import check, hint
from agentlab.course.classroom.translation import GIVES, marker, overlay
from agentlab.course.exercises import EXERCISES

CHINESE = re.compile("[\u4e00-\u9fff]")
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)


def english(lesson):
    notebook = read(lesson)
    texts = {cell.id: cell.source for cell in notebook.cells if cell.cell_type == "markdown"}
    return {marker(name, text): text for name, text in ({GIVES: notebook.metadata.agentlab.gives} | texts).items()}


@each_lesson
def test_no_cell_has_gone_stale(lesson):
    stale = [mark for mark in english(lesson) if mark not in overlay(lesson, "zh")]
    assert not stale, f"In language/zh/{lesson.stem}.md, translate these again, under these lines:\n" + "\n".join(stale)
    assert list(overlay(lesson, "zh")) == list(english(lesson))


def parts(text):
    """What a translation must keep."""
    blocks = MarkdownIt().enable("table").parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    return {
        "code": {token.content for token in inline if token.type == "code_inline"},
        "blocks": [block.content if block.info != "mermaid" else "" for block in blocks if block.type == "fence"],
        "links": sorted(token.attrs["href"] for token in inline if token.type == "link_open"),
        "shape": [block.tag for block in blocks if block.type in ("heading_open", "tr_open", "blockquote_open")],
        "folds": text.count("<details>"),
        # Between a Chinese full stop and a character, ** does not end bold text.
        "stray marks": [token.content for token in inline if token.type == "text" and "**" in token.content],
    }


@each_lesson
def test_a_translation_keeps_the_code_the_links_and_the_shape(lesson):
    originals = english(lesson)
    for mark, text in overlay(lesson, "zh").items():
        if mark in originals:
            ours, theirs = parts(text), parts(originals[mark])
            assert ours | {"code": ours["code"] & theirs["code"]} == theirs and CHINESE.search(text), mark


def messages():
    marked = extract_from_dir(ROOT / "agentlab", keywords={"tr": None, "N_": None})
    advice = {text for each in EXERCISES.values() for text in [each.moral, *each.hints]}
    return {message for _, _, message, *_ in marked if message} | advice


def test_the_catalogue_has_every_message_and_no_other():
    catalogue = language.catalogue("zh").keys()
    assert sorted(messages() - catalogue) == [] and sorted(catalogue - messages()) == []


def test_a_message_keeps_its_places():
    def places(text):
        return {(name, conversion) for _, name, _, conversion in string.Formatter().parse(text) if name is not None}

    for text, translation in language.catalogue("zh").items():
        if re.search(r"\{\w+(![rs]|:[^{}]*)?\}", text):
            assert places(translation) == places(text), text


@pytest.mark.parametrize("name", EXERCISES)
def test_a_checker_judges_alike_in_chinese(name, monkeypatch):
    monkeypatch.setenv("AGENTLAB_LANG", "zh")
    wrong = [verdict(name, old, new) for exercise, old, new, _ in SLIPS if exercise == name]
    wrong += [check(name, odd) for odd in (None, lambda *args: None, ...)]
    assert (right := verdict(name)).passed and not any(wrong)
    assert [note for note in [right, hint(name), *wrong] if not CHINESE.search(note.row.text)] == []
