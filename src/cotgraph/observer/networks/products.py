"""Matrix products on a CPU, by the routine that is quickest on the processor at hand."""

import timeit
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Literal, Self

import torch
from torch import Tensor, nn

from cotgraph.models.devices import has_bfloat16
from cotgraph.models.loading import Model

# By oneDNN's names for them.
Activation = Literal["none", "gelu", "swish"]
_ACTIVATIONS = {"none": nn.Identity(), "gelu": nn.GELU(), "swish": nn.SiLU()}

# oneDNN lays weights out for a typical number of rows, and then takes any number.
TYPICAL_ROWS = 768
# The two routines round differently, so a close race must go the same way every time.
LEAST_GAIN = 1.25


@cache
def suits_onednn(dtype: torch.dtype) -> bool:
    """Whether oneDNN, and not torch's default, should take products of this type."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    return has_bfloat16("cpu") if dtype == torch.bfloat16 else _onednn_wins_in_float32()


def _onednn_wins_in_float32() -> bool:
    """By a race of a tenth of a second: torch's default, MKL, leaves AVX-512 unused on AMD."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    states, weight = torch.ones(256, 512), torch.ones(512, 512)
    routines = (
        partial(nn.functional.linear, states, weight),
        partial(torch.ops.mkldnn._linear_pointwise, states, weight, None, "none", [], "none"),
    )
    rounds = [[timeit.timeit(routine, number=1) for routine in routines] for _ in range(25)]
    default, onednn = map(min, zip(*rounds, strict=True))
    return bool(default > LEAST_GAIN * onednn)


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
