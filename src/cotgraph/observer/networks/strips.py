"""Attention a strip of queries at a time, where it would hold every score at once.

Scores take memory by the square of the length: 16 GB for 64 heads, 8,000 tokens and one copy in
float32. Each query's result is its own, so strips of them give the same numbers.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from cotgraph.models.loading import Model

MOST_SCORES = 2**25
EAGER_IN_STRIPS = "cotgraph_eager_in_strips"


def _strips(query: Tensor, key: Tensor) -> Iterator[slice]:
    """Both are (..., heads, tokens, width)."""
    queries = query.shape[-2]
    size = max(1, MOST_SCORES // (query.shape[:-2].numel() * key.shape[-2]))
    return (slice(start, min(start + size, queries)) for start in range(0, queries, size))


def sdpa_in_strips(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **options: Any,
) -> Tensor:
    """torch's `scaled_dot_product_attention`, with the same arguments."""
    attend: Callable[..., Tensor] = partial(
        torch.nn.functional.scaled_dot_product_attention, **options
    )
    strips = list(_strips(query, key))
    if len(strips) == 1 or (attn_mask is None and _is_fused(query)):
        return attend(query, key, value, attn_mask, dropout_p, is_causal)
    results = []
    for strip in strips:
        seen, mask = slice(strip.stop if is_causal else None), attn_mask
        if is_causal:
            positions = torch.arange(strip.stop, device=query.device)
            mask = positions[strip, None] >= positions
        elif mask is not None and mask.shape[-2] > 1:
            mask = mask[..., strip, :]
        results.append(attend(query[..., strip, :], key[..., seen, :], value[..., seen, :], mask))
    return torch.cat(results, dim=-2)


def _is_fused(query: Tensor) -> bool:
    """Whether torch has a kernel that never holds the scores, even with grouped heads."""
    if query.is_cuda:
        narrow = query.dtype != torch.float32 or torch.is_autocast_enabled("cuda")
        return narrow and torch.cuda.get_device_capability(query.device) >= (8, 0)
    return query.is_cpu


def bound_eager_attention(model: Model) -> None:
    """Have a model that has only eager attention, such as gpt-oss, run it in strips."""
    config = model.config.get_text_config()
    eager_only = config._attn_implementation == "eager" and model._supports_attention_backend
    if eager_only and hasattr(sys.modules[type(model).__module__], "eager_attention_forward"):
        config._attn_implementation = EAGER_IN_STRIPS


def _eager_in_strips(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any
) -> tuple[Tensor, None]:
    # The architecture's own function knows its sinks and its soft caps.
    attend = sys.modules[type(module).__module__].eager_attention_forward
    results = [
        attend(module, query[:, :, strip], key, value, mask(strip), **options)[0]
        for strip in _strips(query, key)
    ]
    return torch.cat(results, dim=1), None


def _mask_in_strips(**whole: Any) -> Any:
    """A mask is as large as one head's scores, so it too is made only for a strip."""
    return lambda strip: eager_mask(
        **whole | {"q_offset": strip.start, "q_length": strip.stop - strip.start}
    )


AttentionInterface.register(EAGER_IN_STRIPS, _eager_in_strips)
AttentionMaskInterface.register(EAGER_IN_STRIPS, _mask_in_strips)
