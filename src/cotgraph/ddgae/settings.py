"""The embedder's options. They stand apart so that the command line can list them without torch."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from cotgraph.errors import CotgraphError

Variant = Literal["default", "paper"]

MAX_SEED = 2**32 - 1  # scikit-learn's


@dataclass(kw_only=True, eq=False)
class Settings:
    """How graphs are read, and how the model is trained.

    Parameters
    ----------
    epochs
        Passes over the collection; 0 leaves the model untrained.
    seed
        Fixes the first weights, the batches and the noise.
    variant
        "paper" is the model as published; "default" also keeps counts and labels.
    node_label
        The node attribute that holds a kind, such as an element; "" ignores labels.
    node_features
        The node attribute that holds a number or a vector; "" ignores features.
    device
        auto, cpu, cuda, cuda:N or mps.
    """

    epochs: int = 40
    seed: int = 0
    variant: Variant = "default"
    node_label: str | None = "label"
    node_features: str | None = "features"
    device: str = "auto"

    def check(self) -> None:
        check_whole_number("epochs", self.epochs, 0, 1_000_000)
        check_whole_number("seed", self.seed, 0, MAX_SEED)
        if self.variant not in get_args(Variant):
            raise CotgraphError(f'Unknown variant {self.variant!r}. Use "default" or "paper".')


def check_whole_number(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise CotgraphError(f"{name} must be a whole number from {least} to {most:,}, not {value}.")
