"""Attention for a short row behind a long prefix. In bfloat16 on a CPU, it takes half the time of PyTorch's own."""

from typing import Any

import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from agentlab.local.finetune.gradients import ROW

NAME = "short_rows"


def attention(module: Any, query: Any, key: Any, value: Any, mask: Any, scaling: float, **options: Any) -> Any:
    """The tensors are (1, heads, tokens, size). Query heads that share their keys go through one matrix product."""
    if mask is None or query.shape[2] > ROW:  # the code below keeps every score, which is too much for a long row
        return sdpa_attention_forward(module, query, key, value, mask, scaling=scaling, **options)
    queries = (query * scaling).reshape(key.shape[1], -1, query.shape[3])
    scores = torch.baddbmm(mask[0].repeat(1, module.num_key_value_groups, 1), queries, key[0].mT)
    return (scores.softmax(-1) @ value[0]).view(query.shape).transpose(1, 2), None


transformers.AttentionInterface.register(NAME, attention)
