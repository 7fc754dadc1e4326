"""Attention a strip of queries at a time, where it would hold every score at once.

Scores take memory by the square of the length: 16 GB for 64 heads, 8,000 tokens and one copy in
float32. No query's result depends on another's, so strips of them give the same numbers.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import eager_mask, sdpa_mask

from cotgraph.models.loading import Model

MOST_SCORES = 2**25
# Settings under which transformers makes a mask even for torch's fused attention.
_LOCAL_ATTENTION = ("sliding_window", "attention_chunk_size")

# From a strip of queries to the keys that it may see, and the mask between them.
MaskOfStrip = Callable[[slice], tuple[slice, Tensor]]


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


def attend_in_strips(model: Model) -> None:
    """Have a causal model make its masks by strips, and its scores too if it is eager."""
    config = model.config.get_text_config()
    if not model._supports_attention_backend:
        return
    has_eager = hasattr(sys.modules[type(model).__module__], "eager_attention_forward")
    is_local = any(getattr(config, name, None) for name in _LOCAL_ATTENTION)
    if config._attn_implementation == "eager" and has_eager:
        config._attn_implementation = "cotgraph_eager"
    elif config._attn_implementation == "sdpa" and is_local:
        config._attn_implementation = "cotgraph_fused"


def _eager_attention(module: torch.nn.Module, *arguments: Any, **options: Any) -> Any:
    # The architecture's own function knows its sinks and its soft caps.
    attend = sys.modules[type(module).__module__].eager_attention_forward
    return attend(module, *arguments, **options)


def _attention_by_strips(
    attend: Callable[..., Any],
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: MaskOfStrip | None,
    **options: Any,
) -> Any:
    if mask is None:
        return attend(module, query, key, value, None, **options)
    results = []
    for strip in _strips(query, key):
        seen, allowed = mask(strip)
        keys, values = key[:, :, seen], value[:, :, seen]
        results.append(attend(module, query[:, :, strip], keys, values, allowed, **options)[0])
    return torch.cat(results, dim=1), None


def _mask_by_strips(make: Callable[..., Any], **whole: Any) -> MaskOfStrip | None:
    """A mask is as large as one head's scores, so it too is made only for a strip."""
    reach, length = whole.get("local_size"), whole["kv_length"]
    slides = reach is not None and length >= reach
    if make is sdpa_mask and not slides and make(**whole) is None:
        return None  # The kernel is causal by itself.

    def mask(strip: slice) -> tuple[slice, Tensor]:
        seen = slice(max(strip.start - (reach or length), 0), strip.stop)
        queries = {"q_offset": strip.start, "q_length": strip.stop - strip.start}
        keys = {"kv_offset": seen.start, "kv_length": seen.stop - seen.start}
        return seen, make(**whole | queries | keys | {"allow_is_causal_skip": False})

    return mask


for _name, _attend, _make in (
    ("cotgraph_eager", _eager_attention, eager_mask),
    ("cotgraph_fused", sdpa_attention_forward, sdpa_mask),
):
    AttentionInterface.register(_name, partial(_attention_by_strips, _attend))
    AttentionMaskInterface.register(_name, partial(_mask_by_strips, _make))
