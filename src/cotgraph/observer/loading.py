"""Putting an observer together: its tokenizer, and the quickest network for its device."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import torch

from cotgraph.arrays import Integers
from cotgraph.models.devices import choose_device
from cotgraph.models.loading import load_config, load_model, load_tokenizer, loading
from cotgraph.models.templates import Tokenizer, render_prompt
from cotgraph.observer.causal import CausalObserver
from cotgraph.observer.interface import ObservedTrace, Observer
from cotgraph.observer.networks.bert import LeanBert, is_plain_bert
from cotgraph.observer.networks.llama import PackedLlama, can_pack
from cotgraph.observer.networks.stock import StockDecoder, StockEncoder
from cotgraph.observer.recipe import Framing, read_recipe
from cotgraph.observer.sentence import SentenceObserver, StepTokenizer
from cotgraph.observer.spec import ObserverSetup
from cotgraph.observer.tokens import Render, tokenize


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
    if setup.as_in_format_1:
        return partial(render_prompt, today=date.today())
    return partial(render_prompt, thinking=True)


def _step_tokenizer(setup: ObserverSetup, tokenizer: Tokenizer) -> StepTokenizer:
    with loading(setup.spec.name):
        recipe = read_recipe(setup.spec.name, setup.spec.revision)
    assert recipe, "A sentence observer is one that has a recipe."
    if setup.as_in_format_1:
        recipe = replace(recipe, framing=Framing(), most_features=None)
    return StepTokenizer(tokenizer, recipe, setup.window)
