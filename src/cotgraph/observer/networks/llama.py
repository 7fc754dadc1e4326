"""The Llama family on a CPU: transformers' arithmetic, with little besides the matrix products.

Windows lie end to end with no padding, and those of one question share its prompt. Only the
products take the lower precision. The residual stream and the norms are float32.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from cotgraph.models.loading import Model, is_dispatched
from cotgraph.observer.batches import stop_if_abandoned
from cotgraph.observer.networks import Keep
from cotgraph.observer.networks.products import (
    Product,
    has_plain_products,
    product,
    suits_onednn,
)
from cotgraph.observer.tokens import Window

LLAMA_FAMILY = {"llama", "mistral", "qwen2", "qwen3"}
# A batch may grow to this many token budgets before a question's windows are parted.
BUDGETS_PER_QUESTION = 7
# Outside attention, a batch goes a slice at a time, so that its temporaries stay in cache.
MOST_ROWS = 640
QUERIES_PER_STRIP = 128
# Past this, a strip's float32 scores leave the cache, and torch's fused attention is quicker.
LONGEST_IN_FLOAT32_STRIPS = 2048


class Segment(NamedTuple):
    """One window's rows in a batch."""

    rows: slice
    prompt: slice
    """The rows of its prompt, where an earlier window has those."""


class Packed(NamedTuple):
    ids: Tensor
    positions: Tensor
    segments: list[Segment]


def can_pack(model: Model, window: int) -> bool:
    """Whether `PackedLlama` computes what this model does, on windows of this length."""
    config = model.config
    return (
        config.model_type in LLAMA_FAMILY
        and type(model).__module__.startswith("transformers.models.")
        and config.hidden_act == "silu"
        and (getattr(config, "sliding_window", None) or window) >= window
        and has_plain_products(model)
        and not is_dispatched(model)
    )


class PackedLlama:
    device = torch.device("cpu")
    can_copy = True

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        """Takes the model apart a block at a time, so that its weights are never held twice."""
        self.config = model.config
        # A copy, since the original keeps the checkpoint's whole file in memory.
        self.embedding = model.embed_tokens.weight.detach().clone()
        self.rotary = model.rotary_emb
        self.blocks = [_Block(model.layers.pop(0), dtype) for _ in range(len(model.layers))]

    def for_thread(self) -> Self:
        network = copy.copy(self)
        network.rotary = copy.deepcopy(self.rotary)  # Some kinds change with a batch's length.
        return network

    def plan(self, windows: Sequence[Window], budget: int) -> Iterator[list[int]]:
        by_prompt: dict[bytes, list[int]] = {}
        for index, window in enumerate(windows):
            by_prompt.setdefault(_prompt_of(window), []).append(index)
        batch: list[int] = []
        filled = 0
        for question in by_prompt.values():
            most = budget
            for index in question:
                if batch and filled + len(windows[index].ids) > most:
                    yield batch
                    batch, filled = [], 0
                batch.append(index)
                filled, most = filled + len(windows[index].ids), BUDGETS_PER_QUESTION * budget
        yield batch

    def arrange(self, batch: Sequence[Window]) -> tuple[Packed, list[int]]:
        ids, positions, segments, shifts = [], [], [], []
        prompts: dict[bytes, slice] = {}
        filled = 0
        for window in batch:
            prompt = prompts.get(_prompt_of(window), slice(0, 0))
            prompts.setdefault(_prompt_of(window), slice(filled, filled + window.prompt_length))
            shared = prompt.stop - prompt.start
            ids.append(torch.from_numpy(window.ids[shared:]))
            positions.append(torch.from_numpy(np.arange(shared, len(window.ids))))
            segments.append(Segment(slice(filled, filled + len(ids[-1])), prompt))
            shifts.append(filled - shared)
            filled += len(ids[-1])
        return Packed(torch.cat(ids), torch.cat(positions), segments), shifts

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


def _prompt_of(window: Window) -> bytes:
    return window.ids[: window.prompt_length].tobytes()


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
        narrow = suits_onednn(dtype) and attention.k_proj.bias is None
        self.attention_dtype = dtype if narrow else torch.float32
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
        size = -(-len(states) // -(-len(states) // MOST_ROWS))
        slices = [slice(start, start + size) for start in range(0, len(states), size)]
        heads = torch.empty(len(states), sum(self.head_counts), self.head_width)
        for rows in slices:
            self._fill_heads(heads[rows], states[rows], turns[rows])
        query, key, value = heads.split(self.head_counts, dim=1)
        mixed = torch.empty(query.shape, dtype=self.dtype)
        for rows, prompt in segments:
            keys, values = (torch.cat([some[prompt], some[rows]]) for some in (key, value))
            attend(query[rows], keys, values, mixed[rows], self.attention_dtype)
        for rows in slices:
            normed = self.before_mlp(states[rows].add_(self.out(mixed[rows].flatten(1))))
            normed = normed.to(self.dtype)
            states[rows].add_(self.down(self.gate(normed, "swish").mul_(self.up(normed))))

    def _fill_heads(self, heads: Tensor, states: Tensor, turns: Tensor) -> None:
        """Write the queries, keys and values into `heads`, (tokens, heads, width)."""
        heads.flatten(1).copy_(self.project(self.before_attention(states)))
        for norm, some in zip(self.head_norms, heads.split(self.head_counts, dim=1), strict=False):
            some.copy_(norm(some))
        torch.view_as_complex(heads[:, : self.turned_heads].unflatten(2, (-1, 2))).mul_(turns)


def attend(query: Tensor, key: Tensor, value: Tensor, out: Tensor, dtype: torch.dtype) -> None:
    """Write causal attention into `out`. All are (tokens, heads, width), and `key` is overwritten.

    The queries are those of the last keys. They go a strip at a time, each with only the keys up to
    its end: torch's fused kernel computes many scores that its mask discards, and is no quicker in
    bfloat16.
    """
    length, groups, width = key.shape
    first, sharing = length - len(query), query.shape[1] // groups
    if dtype == torch.float32 and length > LONGEST_IN_FLOAT32_STRIPS:
        padded = nn.functional.pad(query, (0, 0, 0, 0, first, 0))
        by_head = (some.transpose(0, 1)[None].contiguous() for some in (padded, key, value))
        fused: Callable[..., Tensor] = nn.functional.scaled_dot_product_attention
        out.copy_(fused(*by_head, is_causal=True, enable_gqa=True)[0].transpose(0, 1)[first:])
        return
    # The softmax ignores what all the keys share. Without it, scores lose less to rounding.
    key.sub_(key.mean(0)).mul_(width**-0.5)
    # The heads that share a key become rows of one product.
    queries, mixed = (some.unflatten(1, (groups, sharing)) for some in (query, out))
    size = QUERIES_PER_STRIP
    future = torch.full((size, size), -torch.inf, dtype=dtype).triu_(1)
    future = future.repeat_interleave(sharing, 0)
    # oneDNN compiles a routine for each shape, so strips end at round positions.
    strips = list(pairwise([first, *range(first - first % size + size, length, size), length]))
    for group in range(groups):
        asking, keys, values = (
            some[:, group].to(dtype).contiguous() for some in (queries, key, value)
        )
        for start, stop in strips:
            rows = slice(start - first, stop - first)
            scores = product(asking[rows].flatten(0, 1), keys[:stop])
            scores[:, start:].add_(future[: len(scores), : stop - start])
            result = product(scores.softmax(-1), values[:stop].T)
            mixed[rows, group] = result.unflatten(0, (-1, sharing))
