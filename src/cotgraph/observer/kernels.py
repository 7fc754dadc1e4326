"""The same arithmetic with less memory traffic, for the Llama family.

A stock forward pass spends a quarter of its CPU time outside the weights' matrix products, on
attention and on temporaries. Other architectures run as transformers wrote them.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface

from cotgraph.models import Model
from cotgraph.observer.packing import LONGEST_IN_STRIPS, PACKED_ATTENTION, Segment

LLAMA_FAMILY = {"llama", "mistral", "qwen2", "qwen3"}
QUERIES_PER_STRIP = 64
_FUTURE = torch.full((LONGEST_IN_STRIPS, LONGEST_IN_STRIPS), -torch.inf).triu_(1)


def use_fast_kernels(model: Model) -> None:
    """Change the model in place. It then serves the observer and nothing else."""
    config = model.config
    # A model spread over devices has accelerate's own wrappers in place of `forward`.
    spread = any(hasattr(module, "_hf_hook") for module in model.modules())
    if config.model_type not in LLAMA_FAMILY or config.hidden_act != "silu" or spread:
        return
    for block in model.layers:
        block.mlp.forward = partial(_gated_mlp, block.mlp)
        for norm in (block.input_layernorm, block.post_attention_layernorm):
            norm.forward = partial(_rms_norm, norm)
    if model.device.type == "cpu" and not getattr(config, "sliding_window", None):
        AttentionInterface.register(PACKED_ATTENTION, _packed_attention)
        model.set_attn_implementation(PACKED_ATTENTION)


def _gated_mlp(mlp: Any, states: torch.Tensor) -> Any:
    gate = nn.functional.silu(mlp.gate_proj(states), inplace=True)
    return mlp.down_proj(gate.mul_(mlp.up_proj(states)))


def _rms_norm(norm: Any, states: torch.Tensor) -> torch.Tensor:
    width = states.shape[-1]
    if states.device.type != "cpu":  # GPUs have a fused kernel.
        return nn.functional.rms_norm(states, [width], norm.weight, norm.variance_epsilon)
    length = torch.linalg.vector_norm(states, dim=-1, keepdim=True)
    scale = torch.rsqrt(length.square() / width + norm.variance_epsilon)
    return (states * scale).mul_(norm.weight)


def _packed_attention(
    module: nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    segments: Sequence[Segment],
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Causal attention within each segment and its prompt. Inputs are (1, heads, tokens, width)."""
    attend = partial(nn.functional.scaled_dot_product_attention, scale=scaling, enable_gqa=True)
    output = query.new_empty(query.transpose(1, 2).shape).transpose(1, 2)
    for own, prompt in segments:
        queries, keys, values, out = (part[:, :, own] for part in (query, key, value, output))
        if queries.shape[2] > LONGEST_IN_STRIPS:
            out.copy_(attend(queries, keys, values, is_causal=True))
            continue
        if shared := prompt.stop - prompt.start:
            keys = torch.cat([key[:, :, prompt], keys], dim=2)
            values = torch.cat([value[:, :, prompt], values], dim=2)
        # torch's CPU kernel takes keys 512 at a time, and so computes many scores that the
        # causal mask throws away. A strip of queries is given only the keys up to its end.
        for start in range(0, queries.shape[2], QUERIES_PER_STRIP):
            stop = min(start + QUERIES_PER_STRIP, queries.shape[2])
            seen = shared + stop
            out[:, :, start:stop] = attend(
                queries[:, :, start:stop],
                keys[:, :, :seen],
                values[:, :, :seen],
                attn_mask=_FUTURE[shared + start : seen, :seen],
            )
    return output.transpose(1, 2), None
