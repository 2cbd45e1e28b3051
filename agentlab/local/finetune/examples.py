"""Conversations as tokens, and the order in which they are trained."""

import json
import random
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentlab.local.finetune.conversations import Conversation, refuse

MAX_TOKENS = 4096  # in one conversation, with its tools. Memory grows with the longest.
MAX_CHARACTERS = 50 * MAX_TOKENS  # a text that is longer is refused without being tokenized
HELD_OUT_SHARE, MAX_HELD_OUT = 0.05, 32


@dataclass(frozen=True)
class Example:
    tokens: Sequence[int]
    trained: list[bool]  # for each token, whether the model learns to write it
    opening: str  # the same for all examples that have the same tools and system prompt


def render(tokenizer: Any, conversation: Conversation, count: int, prompt: bool = False) -> str:
    """The text of the first `count` messages. With `prompt`, the start of the assistant's turn follows them."""
    messages, tools = conversation.messages[:count], conversation.tools or None
    return str(tokenizer.apply_chat_template(messages, tools, tokenize=False, add_generation_prompt=prompt))


def encode(tokenizer: Any, conversation: Conversation) -> Example | None:
    """None, if it is too long."""
    last = conversation.trained[-1]
    text = render(tokenizer, conversation, last + 1).rstrip()  # the model stops at the token that ends its turn
    if len(text) > MAX_CHARACTERS:
        return None
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    if len(encoded.input_ids) > MAX_TOKENS:
        return None
    is_written = bytearray(len(text))
    for place in conversation.trained:
        start = len(render(tokenizer, conversation, place, prompt=True))
        end = len(render(tokenizer, conversation, place + 1).rstrip())
        is_written[start:end] = b"\1" * (end - start)
    system = [message for message in conversation.messages[:1] if message["role"] == "system"]
    trained = [bool(is_written[start]) for start, _ in encoded.offset_mapping]
    tokens = array("i", encoded.input_ids)  # a list would take several times the memory
    return Example(tokens, trained, json.dumps([conversation.tools, system]))


def encode_all(tokenizer: Any, conversations: list[Conversation], file: Path) -> list[Example]:
    examples = [encode(tokenizer, conversation) for conversation in conversations]
    too_long = [each.line for each, example in zip(conversations, examples, strict=True) if example is None]
    refuse(
        file, [f"line {line}: it is too long. The limit is {MAX_TOKENS:,} tokens, tools included." for line in too_long]
    )
    return [example for example in examples if example]


def split(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those that are held out. A copy of a held-out one is not trained on."""
    shuffled = random.Random(seed).sample(examples, len(examples))
    held_out = shuffled[: min(max(1, round(len(examples) * HELD_OUT_SHARE)), MAX_HELD_OUT)]
    return [example for example in shuffled if example not in held_out], held_out


def batches(examples: list[Example], size: int, epochs: int, seed: int) -> list[list[Example]]:
    """In random order, but with as many examples of one opening in each batch as possible."""
    chance, chosen = random.Random(seed), []
    for _ in range(epochs):
        ordered = sorted(chance.sample(examples, len(examples)), key=lambda example: example.opening)
        epoch = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        chosen += chance.sample(epoch, len(epoch))
    return chosen


def groups(batch: list[Example]) -> list[tuple[int, list[Example]]]:
    """The examples of each opening, and how many of their first tokens are the same and need no loss."""
    found = []
    for opening in dict.fromkeys(example.opening for example in batch):
        group = [example for example in batch if example.opening == opening]
        shared = min(example.trained.index(True) for example in group) - 1  # that token predicts the first trained one
        while any(example.tokens[:shared] != group[0].tokens[:shared] for example in group):
            shared -= 1
        found.append((shared, group))
    return found
