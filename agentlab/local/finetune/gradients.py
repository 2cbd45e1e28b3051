"""The loss of a batch and its gradients, with the tools' prompt read once and not once for each conversation.

The model reads the shared prefix, and keeps its keys and values. The rest of each conversation attends to those, in
rows of a few conversations, and each row adds to their gradients. Those then flow back through the prefix, once. The
result equals that of training on whole conversations, and only one row is in memory at a time.
"""

from typing import Any

import torch
from peft.helpers import disable_input_dtype_casting
from torch.utils.checkpoint import checkpoint
from transformers import DynamicCache

from agentlab.local.finetune.examples import Example, groups

ROW = 320  # tokens. Longer rows take more memory, and spend more time on attention that is masked out.
LONG_INPUT = 2**21  # bytes, which is 512 tokens in float32 and 1,024 in bfloat16


def recompute_long_inputs(model: Any) -> None:
    """Gradient checkpointing, for the feed-forward blocks alone. They hold half of what a backward pass needs."""

    def recomputing(forward: Any) -> Any:
        return lambda x: checkpoint(forward, x, use_reentrant=False) if x.nbytes > LONG_INPUT else forward(x)

    for layer in model.get_base_model().model.layers:
        layer.shared_mlp.forward = recomputing(layer.shared_mlp.forward)


def batch_loss(model: Any, batch: list[Example]) -> float:
    """The mean loss of the trained tokens. Unless gradients are off, theirs are added to the model's parameters."""
    count = sum(sum(example.trained) for example in batch)
    return sum(_group_loss(model, shared, group, count) for shared, group in groups(batch))


def _forward(model: Any, **inputs: Any) -> Any:
    """The float32 adapter computes in the number format of the base model."""
    with torch.autocast("cpu", enabled=model.dtype == torch.bfloat16), disable_input_dtype_casting(model):
        return model(**inputs)


def _group_loss(model: Any, shared: int, group: list[Example], count: int) -> float:
    prefix = torch.tensor([group[0].tokens[:shared]], device=model.device)
    cache = _forward(model, input_ids=prefix, use_cache=True, logits_to_keep=1).cache
    states = [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
    # Each row's backward pass stops at these copies. Blocks without an adapter need no gradient.
    copies = [state.detach().requires_grad_(state.requires_grad) for state in states]
    total = 0.0
    for row in _rows(group, shared):
        loss = _row_loss(model, row, shared, copies) / count
        total += loss.item()
        if torch.is_grad_enabled():
            loss.backward()
    if torch.is_grad_enabled():
        adapted = [state for state in states if state.requires_grad]
        torch.autograd.backward(adapted, [copy.grad for copy in copies if copy.requires_grad])
    return total


def _rows(group: list[Example], shared: int) -> list[list[Example]]:
    """Each example goes into the first row that has room for it, the longest first."""
    rows: list[list[Example]] = []
    for example in sorted(group, key=lambda each: len(each.tokens), reverse=True):
        with_room = (row for row in rows if sum(len(each.tokens) - shared for each in [*row, example]) <= ROW)
        if row := next(with_room, None):
            row.append(example)
        else:
            rows.append([example])
    return rows


def _row_loss(model: Any, row: list[Example], shared: int, states: list[torch.Tensor]) -> Any:
    places = [(owner, place) for owner, example in enumerate(row) for place in range(shared, len(example.tokens))]
    owners, positions = torch.tensor(places, device=model.device).T
    tokens = torch.tensor([row[owner].tokens[place] for owner, place in places], device=model.device)
    targets = torch.tensor([row[owner].trained[place] for owner, place in places], device=model.device).nonzero()[:, 0]

    # Each token may see the whole prefix, and the earlier tokens of its own conversation.
    may_see = torch.nn.functional.pad((owners[:, None] == owners[None]).tril(), (shared, 0), value=True)
    mask = torch.where(may_see, 0.0, float("-inf")).to(model.dtype)
    cache = DynamicCache(config=model.config)
    for layer, (keys, values) in enumerate(zip(states[::2], states[1::2], strict=True)):
        cache.update(keys, values, layer)

    inputs = {"input_ids": tokens[None], "position_ids": positions[None], "attention_mask": mask[None, None]}
    logits = _forward(model, **inputs, cache=cache, logits_to_keep=targets - 1).logits[0].float()
    return torch.nn.functional.cross_entropy(logits, tokens[targets], reduction="sum")
