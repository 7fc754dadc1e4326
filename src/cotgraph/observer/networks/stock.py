"""Any architecture on any device, by transformers' own forward pass."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

from cotgraph.errors import CotgraphError
from cotgraph.models.loading import Model, input_device, is_dispatched
from cotgraph.observer.batches import pad_right, plan_batches, stop_if_abandoned
from cotgraph.observer.networks import Keep
from cotgraph.observer.networks.products import is_plain, product
from cotgraph.observer.networks.strips import attend_in_strips
from cotgraph.observer.tokens import Window


def find_blocks(model: Model) -> nn.ModuleList:
    """The stack of transformer blocks, whatever the architecture calls it."""
    count = getattr(model.config.get_text_config(), "num_hidden_layers", None)
    stacks = [
        module
        for module in model.modules()
        if isinstance(module, nn.ModuleList) and len(module) == count
    ]
    if not stacks:
        raise CotgraphError(f"Cannot find the blocks of this {type(model).__name__}.")
    # A vision tower or a list of experts may be as long, but is never as large.
    return max(stacks, key=lambda stack: sum(weight.numel() for weight in stack.parameters()))


def several_states_error(name: str) -> CotgraphError:
    return CotgraphError(
        f"The blocks of {name} keep several states for each token, so no one vector describes a "
        "step. Choose another --model."
    )


class _Stock:
    """A transformers model, which is changed in place and then serves nothing else.

    `dtype` is for the products. The residual stream and the norms are float32.
    """

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        self.model, self.mixed = model, dtype != torch.float32
        self.config = model.config.get_text_config()
        self.device = input_device(model)
        self.can_copy = not is_dispatched(model)  # Offloaded weights come and go as it runs.
        if self.mixed:
            _mix_precisions(model, dtype)

    def for_thread(self) -> Self:
        tensors = chain(self.model.parameters(), self.model.buffers())
        return copy.deepcopy(self, {id(tensor): tensor for tensor in tensors})

    @torch.inference_mode()
    def __call__(self, **inputs: Any) -> Any:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed), _Routines():
            return self.model(**inputs)


def _mix_precisions(model: Model, dtype: torch.dtype) -> None:
    """Float32 embeddings start a float32 stream, and adding bfloat16 to it leaves it so."""
    for module in model.modules():
        if isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _module, _args, output: output.float())
        elif "Norm" in type(module).__name__:
            module.float()
        elif type(module) in (nn.Linear, Conv1D) and is_plain(module.weight):
            module.weight.data = module.weight.data.to(dtype)


class _Routines(TorchFunctionMode):
    """Reroutes two of torch's functions on a CPU, in this thread alone."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is nn.functional.linear and len(args) > 1 and is_plain(args[1]):
            stop_if_abandoned()
            with torch.autocast("cpu", enabled=False):
                return product(*args, **kwargs)
        if function is nn.functional.scaled_dot_product_attention and torch.is_autocast_enabled(
            "cpu"
        ):
            with torch.autocast("cpu", enabled=False):  # It is no quicker in bfloat16.
                widened = {name: _widened(value) for name, value in kwargs.items()}
                return function(*map(_widened, args), **widened)
        return function(*args, **kwargs)


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value


class StockEncoder(_Stock):
    def last_states(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return states.float()


class _DeepestLayerReached(Exception):  # noqa: N818  (a signal, not an error)
    pass


class StockDecoder(_Stock):
    """Windows of like length in rows. Hooks take the states, and end the pass at the deepest."""

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        super().__init__(model, dtype)
        self.blocks = find_blocks(model)
        attend_in_strips(model, self.device, dtype)

    def plan(self, windows: Sequence[Window], budget: int) -> Iterator[list[int]]:
        return plan_batches([len(window.ids) for window in windows], budget)

    def arrange(self, batch: Sequence[Window]) -> tuple[Tensor, list[int]]:
        # No token attends to the padding after it, so no mask is needed, and without one
        # attention takes its fused path.
        ids = pad_right([window.ids for window in batch], filler=int(batch[0].ids[-1]))
        return ids.to(self.device), [row * ids.shape[1] for row in range(len(batch))]

    def run(self, inputs: Tensor, layers: Sequence[int], keep: Keep) -> None:
        def tap(layer: int, states: Tensor) -> None:
            if states.ndim != 3:
                raise several_states_error(f"this {type(self.model).__name__}")
            with torch.autocast(states.device.type, enabled=False):
                keep(layer, states.flatten(0, 1).float())
            if layer == max(layers):
                raise _DeepestLayerReached

        def before_blocks(_: nn.Module, args: Any, kwargs: Any) -> None:
            tap(0, args[0] if args else kwargs["hidden_states"])

        def after_block(layer: int, _: nn.Module, args: Any, output: Any) -> None:
            tap(layer, output if isinstance(output, Tensor) else output[0])

        with ExitStack() as hooks, suppress(_DeepestLayerReached):
            for layer in layers:
                if layer:
                    hook = self.blocks[layer - 1].register_forward_hook(partial(after_block, layer))
                else:
                    hook = self.blocks[0].register_forward_pre_hook(before_blocks, with_kwargs=True)
                hooks.enter_context(hook)
            self(input_ids=inputs, use_cache=False)
