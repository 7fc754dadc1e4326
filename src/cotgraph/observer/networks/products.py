"""Matrix products on a CPU, by the routine that suits the processor and the weights' type."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

import torch
from torch import Tensor, nn

from cotgraph.models.loading import Model
from cotgraph.observer.precision import suits_onednn

# By oneDNN's names for them.
Activation = Literal["none", "gelu", "swish"]
_ACTIVATIONS = {"none": nn.Identity(), "gelu": nn.GELU(), "swish": nn.SiLU()}

# oneDNN lays weights out for a typical number of rows, and then takes any number.
TYPICAL_ROWS = 768


def is_plain(weight: Tensor) -> bool:
    """Whether this is a matrix on the CPU, and not quantized."""
    plain = type(weight) in (Tensor, nn.Parameter) and weight.is_floating_point()
    return plain and weight.is_cpu and weight.ndim == 2 and weight.itemsize > 1


def has_plain_products(model: Model) -> bool:
    """False on a GPU, and where an adapter or a quantization has changed what a layer computes."""
    layers = [module for module in model.modules() if hasattr(module, "in_features")]
    return bool(layers) and all(type(one) is nn.Linear and is_plain(one.weight) for one in layers)


def product(
    states: Tensor, weight: Tensor, bias: Tensor | None = None, activation: Activation = "none"
) -> Tensor:
    """`activation(states @ weight.T + bias)`, in the weight's type, with sums in float32."""
    states = states.to(weight.dtype)
    if weight.is_mkldnn or suits_onednn(weight.dtype):
        linear: Callable[..., Tensor] = torch.ops.mkldnn._linear_pointwise
        return linear(states, weight, bias, activation, [], "none")
    # Without bfloat16 instructions, torch's own bfloat16 product takes eight times as long as
    # this float32 one, which gives the same numbers. For float32 the casts do nothing.
    bias = None if bias is None else bias.float()
    sums = nn.functional.linear(states.float(), weight.float(), bias)
    result: Tensor = _ACTIVATIONS[activation](sums)
    return result.to(weight.dtype)


class Product:
    """A linear layer whose weight is laid out once, as its routine reads it."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = weight, bias
        if suits_onednn(weight.dtype):
            self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)

    @classmethod
    @torch.no_grad()
    def of(
        cls, layers: Sequence[nn.Linear], dtype: torch.dtype, order: Tensor | slice = slice(None)
    ) -> Self:
        """One product for layers that share an input. `order` rearranges their joined outputs."""
        weight = torch.cat([layer.weight for layer in layers])[order].to(dtype)
        biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
        return cls(weight, torch.cat(biases)[order].float() if biases else None)

    def __call__(self, states: Tensor, activation: Activation = "none") -> Tensor:
        return product(states, self.weight, self.bias, activation)
