"""What can be known of an observer without its weights, and the settings that it reads with."""

from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

# The ways to split, as `options.Split` has them. That module needs pydantic, and this one must not.
Split = Literal["lines", "raw-lines", "paragraphs", "sentences"]
# The type of the matrix products' inputs. Everything else is float32 in both.
Precision = Literal["float32", "bfloat16"]
# Whether the observer sees a trace's markers, blank lines and line endings.
Layout = Literal["ignore", "keep"]


@dataclass(frozen=True)
class ObserverSpec:
    name: str
    revision: str
    kind: Literal["causal", "sentence"]
    blocks: int
    width: int
    context: int
    parameters_per_block: int
    recipe: str = ""
    """In a sentence encoder's folder, a hash of its pooling, prompts and dense layers."""
    default_window: int | None = None
    """Where it is less than the context."""

    def has_files_of(self, other: "ObserverSpec") -> bool:
        """Whether these are one model, under any name. A recipe that was not hashed fits all."""
        recipes = {self.recipe, other.recipe} - {""}
        return self.revision == other.revision and len(recipes) <= 1

    def layer_at(self, depth: float) -> int:
        """`depth * blocks`, rounded half up. In decimals, since 0.35 * 30 must be 10.5."""
        return int((Decimal(str(depth)) * self.blocks).to_integral_value(ROUND_HALF_UP))

    def window_for(self, wanted: int | None) -> int:
        return min(wanted or self.default_window or self.context, self.context)

    def flops_per_token(self, layer: int) -> int:
        """The cost of the weights' matrix products up to a layer."""
        return 2 * self.parameters_per_block * layer


@dataclass(frozen=True)
class ObserverSetup:
    """All that decides the vectors of a trace's steps."""

    spec: ObserverSpec
    window: int
    precision: Precision
    split: Split = "lines"
    layout: Layout = "ignore"
    bare_prompts: bool = False
    """A chat template keeps its own default for thinking and sees today's date, and a sentence
    encoder gets the step with no prompt."""

    def is_comparable_to(self, other: "ObserverSetup") -> bool:
        """Whether one codebook can serve the vectors of both.

        The window may differ: it changes only how much a long trace's steps see before them.
        """
        same_way = self == replace(other, spec=self.spec, window=self.window)
        return same_way and self.spec.has_files_of(other.spec)
