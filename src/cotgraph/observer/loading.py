"""Describing a model as an observer, and loading it with the quickest network for its device."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import torch

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.models.devices import choose_device
from cotgraph.models.loading import (
    context_of,
    load_config,
    load_model,
    load_tokenizer,
    loading,
    outline_model,
    recipe_fingerprint,
    revision_of,
)
from cotgraph.models.templates import Tokenizer, render_prompt
from cotgraph.observer.causal import CausalObserver
from cotgraph.observer.interface import ObservedTrace, Observer
from cotgraph.observer.networks.bert import LeanBert, is_plain_bert
from cotgraph.observer.networks.llama import PackedLlama, can_pack
from cotgraph.observer.networks.stock import (
    StockDecoder,
    StockEncoder,
    find_blocks,
    several_states_error,
)
from cotgraph.observer.sentence import Framing, SentenceObserver, StepTokenizer, read_recipe
from cotgraph.observer.spec import ObserverSetup, ObserverSpec
from cotgraph.observer.tokens import Render, tokenize

# Settings of the architectures that have several residual streams: Gemma 3n's, and those of
# DeepSeek-V4 and its kin. Qwen4 joins its streams into one wider vector, which will do.
_STACKED_STREAMS = ("altup_num_inputs", "hc_mult")
_STREAMS_SIDE_BY_SIDE = "hc_count"


def describe_observer(name: str, trust_remote_code: bool = False) -> ObserverSpec:
    """The model's revision, kind and sizes. It loads no weights."""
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


def load_observer(
    setup: ObserverSetup, device: str = "auto", trust_remote_code: bool = False
) -> Observer:
    spec, dtype = setup.spec, getattr(torch, setup.precision)
    config = load_config(spec.name, revision=spec.revision, trust_remote_code=trust_remote_code)
    # Only the products' weights need be rounded, and a CPU has the room to load the others whole.
    whole = choose_device(device).type == "cpu" and config.dtype != torch.bfloat16
    model, tokenizer = load_model(
        spec.name,
        revision=spec.revision,
        device=device,
        trust_remote_code=trust_remote_code,
        encoder=spec.kind == "sentence",
        dtype=torch.float32 if whole else dtype,
    )
    if spec.kind == "sentence":
        encoder = LeanBert(model, dtype) if is_plain_bert(model) else StockEncoder(model, dtype)
        return SentenceObserver(encoder, _step_tokenizer(setup, tokenizer))
    model = model.base_model  # Without the head, there are no logits to compute.
    packs = can_pack(model, setup.window)
    decoder = PackedLlama(model, dtype) if packs else StockDecoder(model, dtype)
    return CausalObserver(decoder, tokenizer, setup.window, _renderer(setup))


def count_tokens(
    setup: ObserverSetup, traces: Sequence[ObservedTrace], trust_remote_code: bool
) -> list[Integers]:
    """For each trace, the lengths of its sequences if no window cut them. It loads no weights.

    A causal observer has one sequence for a trace, and a sentence observer one for each step.
    """
    spec = setup.spec
    tokenizer = load_tokenizer(
        spec.name, revision=spec.revision, trust_remote_code=trust_remote_code
    )
    if spec.kind == "causal":
        tokenized = tokenize(tokenizer, traces, _renderer(setup))
        return [np.array([len(one.prompt) + len(one.text)]) for one in tokenized]
    tokenize_steps = _step_tokenizer(setup, tokenizer)
    return [tokenize_steps(trace.steps())[1].astype(np.int64) for trace in traces]


def _renderer(setup: ObserverSetup) -> Render:
    if setup.bare_prompts:
        return partial(render_prompt, today=date.today())
    return partial(render_prompt, thinking=True)


def _step_tokenizer(setup: ObserverSetup, tokenizer: Tokenizer) -> StepTokenizer:
    with loading(setup.spec.name):
        recipe = read_recipe(setup.spec.name, setup.spec.revision)
    assert recipe, "A sentence observer is one that has a recipe."
    if setup.bare_prompts:
        recipe = replace(recipe, framing=Framing(), most_features=None)
    return StepTokenizer(tokenizer, recipe, setup.window)
