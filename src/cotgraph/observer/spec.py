"""What can be known of an observer without its weights."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

from cotgraph.errors import CotgraphError
from cotgraph.observer.interface import Precision

# Settings of the architectures that have several residual streams: Gemma 3n's, and those of
# DeepSeek-V4 and its kin. Qwen4 joins its streams into one wider vector, which will do.
_STACKED_STREAMS = ("altup_num_inputs", "hc_mult")
_STREAMS_SIDE_BY_SIDE = "hc_count"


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

    def layer_at(self, depth: float) -> int:
        """`depth * blocks`, rounded half up. In decimals, since 0.35 * 30 must be 10.5."""
        return int((Decimal(str(depth)) * self.blocks).to_integral_value(ROUND_HALF_UP))

    def window_for(self, wanted: int | None) -> int:
        return min(wanted or self.context, self.context)

    def flops_per_token(self, layer: int) -> int:
        """The cost of the weights' matrix products up to a layer."""
        return 2 * self.parameters_per_block * layer


@dataclass(frozen=True)
class ObserverSetup:
    """All that decides the vectors of a trace's steps."""

    spec: ObserverSpec
    window: int
    precision: Precision
    as_in_format_1: bool = False
    """Prompt as runs of format 1 did: a chat template keeps its own default for thinking and sees
    today's date, and a sentence encoder gets the bare step."""


def describe_observer(name: str, trust_remote_code: bool = False) -> ObserverSpec:
    # Imported here: a run whose vectors are all stored never needs transformers.
    from cotgraph.models.loading import (
        context_of,
        load_config,
        loading,
        outline_model,
        recipe_fingerprint,
        revision_of,
    )
    from cotgraph.observer.networks.stock import find_blocks, several_states_error
    from cotgraph.observer.recipe import read_recipe

    revision = revision_of(name)
    whole = load_config(name, revision=revision, trust_remote_code=trust_remote_code)
    with loading(name):
        recipe = read_recipe(name, revision)
        model = outline_model(whole, bool(recipe), trust_remote_code)
    config = model.config.get_text_config()
    # transformers will put a causal head on BERT, whose attention still looks both ways.
    if not recipe and (model.config.is_encoder_decoder or "bert" in config.model_type):
        raise CotgraphError(
            f"{name} is neither a causal language model nor a sentence-transformers encoder, "
            "so it cannot be the observer. Choose another --model."
        )
    if not recipe and any(hasattr(config, setting) for setting in _STACKED_STREAMS):
        raise several_states_error(name)
    streams = getattr(config, _STREAMS_SIDE_BY_SIDE, 1)
    blocks = find_blocks(model)
    return ObserverSpec(
        name=name,
        revision=revision,
        kind="sentence" if recipe else "causal",
        blocks=len(blocks),
        width=recipe.width(config.hidden_size) if recipe else config.hidden_size * streams,
        context=(recipe and recipe.length) or context_of(config),
        parameters_per_block=sum(weight.numel() for weight in blocks.parameters()) // len(blocks),
        recipe=recipe_fingerprint(name) if recipe else "",
    )
