"""Forward passes: token ids to hidden states, as quickly as each architecture allows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self

import torch

from cotgraph.observer.tokens import Window

# Called with a layer's number and its states, (tokens, width), which the next block may overwrite.
Keep = Callable[[int, torch.Tensor], None]


class Network(Protocol):
    config: Any
    device: torch.device
    can_copy: bool

    def for_thread(self) -> Self:
        """A copy that shares the weights, and that another thread can run at the same time."""


class Encoder(Network, Protocol):
    def last_states(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """From ids and a mask, (texts, tokens), to float32 states, (texts, tokens, width)."""


class Decoder(Network, Protocol):
    def plan(self, windows: Sequence[Window], budget: int) -> Iterator[list[int]]:
        """The indices of each batch, of about `budget` tokens."""

    def arrange(self, batch: Sequence[Window]) -> tuple[Any, list[int]]:
        """The inputs, and for each window the shift from a position in it to a row of states."""

    def run(self, inputs: Any, layers: Sequence[int], keep: Keep) -> None:
        """Hand each layer's states to `keep` as they pass, and run no block after the deepest."""
