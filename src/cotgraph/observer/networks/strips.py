"""Attention a strip of queries at a time, where it would hold every score at once.

Scores take memory by the square of the length: 16 GB for 64 heads, 8,000 tokens and one copy in
float32. No query's result depends on another's, so strips of them give the same numbers.
"""

import math
import sys
from collections.abc import Callable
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
_LOCAL = ("sliding_window", "attention_chunk_size")

# From a strip of queries to the keys that it may see, and the mask between them.
MaskOfStrip = Callable[[slice], tuple[slice, Tensor]]


def attend_in_strips(model: Model, device: torch.device, dtype: torch.dtype) -> None:
    """Have a causal model go by strips, if it would hold a whole mask or all its scores."""
    config = model.config.get_text_config()
    if not model._supports_attention_backend:
        return
    has_eager = hasattr(sys.modules[type(model).__module__], "eager_attention_forward")
    if config._attn_implementation == "eager" and has_eager:
        config._attn_implementation = "cotgraph_eager"
    elif config._attn_implementation == "sdpa" and not _has_fused_kernel(device, dtype):
        config._attn_implementation = "cotgraph_unfused"
    elif config._attn_implementation == "sdpa" and any(getattr(config, n, 0) for n in _LOCAL):
        config._attn_implementation = "cotgraph_fused"


def _has_fused_kernel(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether torch has one that never holds the scores, even with grouped heads."""
    if device.type == "cuda":
        return dtype != torch.float32 and torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu"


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
    texts, heads, length, _ = query.shape
    size, results = max(1, MOST_SCORES // (texts * heads * length)), []
    for start in range(0, length, size):
        strip = slice(start, min(start + size, length))
        seen, allowed = mask(strip)
        keys, values = key[:, :, seen], value[:, :, seen]
        results.append(attend(module, query[:, :, strip], keys, values, allowed, **options)[0])
    return torch.cat(results, dim=1), None


def _mask_by_strips(make: Callable[..., Any], **whole: Any) -> MaskOfStrip:
    """A mask is as large as one head's scores, so it too is made only for a strip."""

    def mask(strip: slice) -> tuple[slice, Tensor]:
        seen = slice(max(strip.start - (whole.get("local_size") or strip.start), 0), strip.stop)
        queries = {"q_offset": strip.start, "q_length": strip.stop - strip.start}
        keys = {"kv_offset": seen.start, "kv_length": seen.stop - seen.start}
        return seen, make(**whole | queries | keys | {"allow_is_causal_skip": False})

    return mask


def _mask_for_fused(**whole: Any) -> MaskOfStrip | None:
    """None where nothing slides, since the fused kernel is causal by itself."""
    slides = whole["kv_length"] >= (whole.get("local_size") or math.inf)
    return _mask_by_strips(sdpa_mask, **whole) if slides or sdpa_mask(**whole) is not None else None


_IMPLEMENTATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "cotgraph_eager": (_eager_attention, partial(_mask_by_strips, eager_mask)),
    "cotgraph_unfused": (sdpa_attention_forward, partial(_mask_by_strips, sdpa_mask)),
    "cotgraph_fused": (sdpa_attention_forward, _mask_for_fused),
}
for _name, (_attend, _mask) in _IMPLEMENTATIONS.items():
    AttentionInterface.register(_name, partial(_attention_by_strips, _attend))
    AttentionMaskInterface.register(_name, _mask)
