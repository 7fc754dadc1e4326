"""BERT on a CPU: transformers' arithmetic, with little besides the matrix products.

Only the products take the lower precision. The residual stream and the norms are float32.
"""

from typing import Any, Self

import torch
from torch import Tensor

from cotgraph.models.loading import Model
from cotgraph.observer.networks.products import Product, has_plain_products, suits_onednn


def is_plain_bert(model: Model) -> bool:
    """Whether `LeanBert` computes what this model does."""
    return (
        type(model).__module__.startswith("transformers.models.bert.")
        and model.config.hidden_act == "gelu"
        and not model.config.is_decoder
        and has_plain_products(model)
    )


class LeanBert:
    device = torch.device("cpu")
    can_copy = True

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        """Takes the model apart. `dtype` is for the products."""
        self.config, self.embeddings = model.config, model.embeddings.float()
        layers = model.encoder.layer
        self.blocks = [_Block(layers.pop(0), dtype) for _ in range(len(layers))]

    def for_thread(self) -> Self:
        return self  # It keeps no state.

    @torch.inference_mode()
    def last_states(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.embeddings(ids)
        padding = torch.where(mask, 0.0, -torch.inf)[:, None, None]
        for block in self.blocks:
            states = block(states, padding)
        return states


class _Block:
    def __init__(self, block: Any, dtype: torch.dtype) -> None:
        attention = block.attention.self
        self.head_width = attention.attention_head_size
        self.attention_dtype = dtype if suits_onednn(dtype) else torch.float32
        for weights in attention.query.parameters():
            weights.data = weights.data.float() * self.head_width**-0.5
        self.project = Product.of([attention.query, attention.key, attention.value], dtype)
        self.out = Product.of([block.attention.output.dense], dtype)
        self.up = Product.of([block.intermediate.dense], dtype)
        self.down = Product.of([block.output.dense], dtype)
        self.after_attention = block.attention.output.LayerNorm.float()
        self.after_mlp = block.output.LayerNorm.float()

    def __call__(self, states: Tensor, padding: Tensor) -> Tensor:
        """The next states, (texts, tokens, width). The given ones are overwritten."""
        heads = self.project(states).unflatten(2, (3, -1, self.head_width)).permute(2, 0, 3, 1, 4)
        # On texts this short, two plain products are quicker than torch's fused attention.
        query, key, value = heads.contiguous().to(self.attention_dtype)
        mixed = (query @ key.mT).add_(padding.to(query.dtype)).softmax(-1) @ value
        states = self.after_attention(states.add_(self.out(mixed.transpose(1, 2).flatten(2))))
        states += self.down(self.up(states, "gelu"))
        normed: Tensor = self.after_mlp(states)
        return normed
