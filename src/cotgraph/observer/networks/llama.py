"""The Llama family on a CPU: transformers' arithmetic, with little besides the matrix products.

Only the products take the lower precision. The residual stream and the norms are float32.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from cotgraph.models.loading import Model, is_dispatched
from cotgraph.observer.lanes import stop_if_abandoned
from cotgraph.observer.networks.attention import attend_in_bfloat16, attend_in_float32
from cotgraph.observer.networks.interface import Keep
from cotgraph.observer.networks.packing import Packed, Segment, pack, plan_packs
from cotgraph.observer.networks.products import Product, has_plain_products
from cotgraph.observer.precision import suits_onednn

LLAMA_FAMILY = {"llama", "mistral", "qwen2", "qwen3"}
# Outside attention, a long sequence goes a slice at a time, so that its temporaries stay in cache.
MOST_ROWS = 640


def is_llama(model: Model) -> bool:
    config = model.config
    return (
        config.model_type in LLAMA_FAMILY
        and type(model).__module__.startswith("transformers.models.")
        and config.hidden_act == "silu"
        and not is_dispatched(model)
    )


def can_pack(model: Model, window: int) -> bool:
    """Whether `PackedLlama` computes what this model does, on windows of this length."""
    reach = getattr(model.config, "sliding_window", None) or window
    return is_llama(model) and has_plain_products(model) and reach >= window


class PackedLlama:
    device = torch.device("cpu")
    can_twin = True
    plan = staticmethod(plan_packs)
    arrange = staticmethod(pack)

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        """Takes the model apart a block at a time, so that its weights are never held twice."""
        self.config = model.config
        self.embedding = model.embed_tokens.weight
        self.rotary = model.rotary_emb
        self.blocks = [_Block(model.layers.pop(0), dtype) for _ in range(len(model.layers))]

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin.rotary = copy.deepcopy(self.rotary)  # Some kinds change with a batch's length.
        return twin

    @torch.inference_mode()
    def run(self, inputs: Packed, layers: Sequence[int], keep: Keep) -> None:
        states = nn.functional.embedding(inputs.ids, self.embedding).float()
        cos, sin = (both[0].chunk(2, -1)[0] for both in self.rotary(states, inputs.positions[None]))
        turns = torch.complex(cos, sin)[:, None]
        for layer in range(max(layers) + 1):
            if layer:
                self.blocks[layer - 1].add_to(states, turns, inputs.segments)
            if layer in layers:
                keep(layer, states)
            stop_if_abandoned()


class _Norm:
    def __init__(self, norm: Any, order: Tensor | slice = slice(None)) -> None:
        self.weight, self.epsilon = norm.weight.float()[order], norm.variance_epsilon

    def __call__(self, states: Tensor) -> Tensor:
        return nn.functional.rms_norm(states.float(), self.weight.shape, self.weight, self.epsilon)


class _Block:
    @torch.no_grad()
    def __init__(self, block: Any, dtype: torch.dtype) -> None:
        attention, mlp = block.self_attn, block.mlp
        self.dtype, self.head_width = dtype, attention.head_dim
        projections = (attention.q_proj, attention.k_proj, attention.v_proj)
        self.head_counts = [linear.out_features // self.head_width for linear in projections]

        # The rotary embedding turns feature i with feature i + half. Side by side they are one
        # complex number, and the turn is one product. Scores don't depend on the features' order.
        paired = torch.arange(self.head_width).view(2, -1).T.flatten()
        rows = torch.arange(sum(self.head_counts) * self.head_width).view(-1, self.head_width)
        self.turned_heads = sum(self.head_counts[:2])
        order = torch.cat([rows[: self.turned_heads, paired], rows[self.turned_heads :]]).flatten()
        self.project = Product.of(projections, dtype, order)
        # Qwen2's biases make its scores too large for bfloat16's three digits.
        narrow = dtype == torch.bfloat16 and suits_onednn(dtype) and attention.k_proj.bias is None
        self.attend = attend_in_bfloat16 if narrow else attend_in_float32
        self.head_norms = [  # Only Qwen3 has them.
            _Norm(getattr(attention, name), paired)
            for name in ("q_norm", "k_norm")
            if hasattr(attention, name)
        ]
        self.before_attention = _Norm(block.input_layernorm)
        self.before_mlp = _Norm(block.post_attention_layernorm)
        self.out, self.gate, self.up, self.down = (
            Product.of([linear], dtype)
            for linear in (attention.o_proj, mlp.gate_proj, mlp.up_proj, mlp.down_proj)
        )

    def add_to(self, states: Tensor, turns: Tensor, segments: Sequence[Segment]) -> None:
        """Add the attention's and the MLP's outputs to the states, (tokens, width), in place."""
        query, key, value = self._heads(states, turns).split(self.head_counts, dim=1)
        mixed = torch.empty(query.shape, dtype=self.dtype)
        self.attend(segments, query, key, value, out=mixed)
        slices = -(-len(states) // MOST_ROWS)
        for some, heads in zip(states.chunk(slices), mixed.chunk(slices), strict=True):
            some += self.out(heads.flatten(1))
            normed = self.before_mlp(some).to(self.dtype)
            some += self.down(self.gate(normed, "swish").mul_(self.up(normed)))

    def _heads(self, states: Tensor, turns: Tensor) -> Tensor:
        """The queries, keys and values: (tokens, heads, width)."""
        heads = self.project(self.before_attention(states)).float()
        heads = torch.unflatten(heads, 1, (-1, self.head_width))
        for norm, some in zip(self.head_norms, heads.split(self.head_counts, dim=1), strict=False):
            some.copy_(norm(some))
        torch.view_as_complex(heads[:, : self.turned_heads].unflatten(2, (-1, 2))).mul_(turns)
        return heads
