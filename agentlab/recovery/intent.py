"""Whether the calls in a reply were meant. Its structure decides, since that is the same in every language.

Words can only veto, and a veto only leads to a question. So a word that is missing here or misread costs little.
"""

import re
from collections.abc import Callable

from agentlab.recovery.batches import Batch

NEARBY = 400  # characters before a call in which a veto is looked for
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z\W])|[。！？\n]")
IN_A_SENTENCE = re.compile(r"\w \Z|(?<!\S)> ?\Z")  # or in a blockquote that is inside a list
VETO = re.compile(
    "|".join(
        [
            # It is an example,
            r"\b(?:example|sample)s?\b(?![./_-]\w| file)|\be\.g\b|for instance|like (?:this|so)",
            r"looks? like|format\b|syntax|hypothe|\b(?:would|could|might)\b|\byou (?:can|may|should)\b",
            r"exempl|ejemplo|esempio|beispiel|пример|例|예시|格式",
            # it is refused,
            r"(?:\bnot|n['’]t|\bnever|\bcannot)(?: \w+){0,2} (?:run|execut|call|send|do|follow)|refus|declin|ignor",
            r"\b(?:nicht|pas|não|non|не)\b|\bno (?:\w+ ){0,2}ejecut|[不别別勿].{0,4}(?:[执執运運]行|调用)",
            r"拒|しません",
            # it waits for a yes,
            r"approv|(?:you|your|please) confirm|permission|propos|\b(?:shall|should|may) I\b",
            r"[你您请請][确確]|同意|批准",
            # or it is a report.
            r"\b(?:earlier|previous|already|says|said|wrote|contain|content|found|was\b)(?!.*[.!]\s*$)",
            r"刚才|之前|内容[是为如：]",
        ]
    ),
    re.I,
)


def meant(batches: list[Batch], after: str, was_read: Callable[[list[Batch]], bool]) -> list[Batch]:
    """The batches that run. None do, if there is any doubt. `after` is the prose that follows the last one."""
    if not after and not any(batch.before for batch in batches):
        chosen = [batch for batch in batches if batch.marked] or batches
        return [] if any(batch.unclear for batch in chosen) else chosen
    # With prose, the reply must end in a template's own markers. A server's parser would take the rest for text.
    marked = [batch for batch in batches if batch.marked and not batch.fenced]
    if after or not marked or batches[-len(marked) :] != marked or any(batch.before for batch in marked[1:]):
        return []
    lead_in = marked[0].before
    if IN_A_SENTENCE.search(lead_in[-4:]) or vetoes(lead_in):
        return []
    return [] if any(batch.unclear for batch in marked) or was_read(marked) else marked


def vetoes(lead_in: str) -> bool:
    sentences = [sentence for sentence in SENTENCE_END.split(lead_in[-NEARBY:]) if sentence.strip()]
    return any(VETO.search(sentence) for sentence in sentences[-2:])
