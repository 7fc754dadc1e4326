"""How much work the unread traces are: their shards of about a minute, and the time they take."""

import string
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cotgraph.arrays import Floats, Integers
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.spec import ObserverSetup
from cotgraph.runs.options import QUICK_OBSERVER
from cotgraph.runs.vectors.shards import Shard

# Fixed figures, not measurements: the plan must not depend on how busy the machine is.
FLOPS = {
    "cpu": {"float32": 1.2e11, "bfloat16": 2.4e11},
    "mps": {"float32": 2e12, "bfloat16": 2e12},
    "cuda": {"float32": 2e13, "bfloat16": 2e14},
}
SHARD_SECONDS = 60
# A shard is held in memory whole, however quick its observer. A GPU's must fill its larger batches.
SHARD_BYTES = {"cpu": 32e6, "mps": 128e6, "cuda": 128e6}
SHARD_TOKENS = 2e6

# Tokenizing and pooling a token take about as long as this many operations.
FLOPS_BESIDE_THE_BLOCKS = 1e6
# The same for all of the quick observer's work on a token.
FLOPS_OF_THE_QUICK_OBSERVER = 2.2e7
SECONDS_WORTH_AN_ESTIMATE = 30
SECONDS_WORTH_A_CHOICE = 600
SHALLOW_DEPTH = 0.3

_LETTERS_AND_SPACES = (string.ascii_letters + " ").encode()


def estimated_tokens(trace: ObservedTrace) -> float:
    """From the characters alone: digits and signs are nearly a token each, and letters a fifth."""
    text = (trace.question + trace.text).encode(errors="replace")
    signs = len(text.translate(None, _LETTERS_AND_SPACES))
    return 0.2 * (len(text) - signs) + 0.9 * signs


def estimated_flops(trace: ObservedTrace, setup: ObserverSetup, layer: int) -> float:
    spec, tokens = setup.spec, estimated_tokens(trace)
    context = min(tokens, setup.window) if spec.kind == "causal" else 0
    # Attention's operations run at about half the rate of the weights'.
    attention = 4 * spec.width * context * layer
    return tokens * (spec.flops_per_token(layer) + attention + FLOPS_BESIDE_THE_BLOCKS)


def estimate_notice(seconds: Floats, places: Integers, setup: ObserverSetup, layer: int) -> str:
    """How long reading takes and, if that is long, what is quicker. Nothing if it is short.

    For each trace, `seconds` is its time, and `places` its place in its file.
    """
    spec, total = setup.spec, float(seconds.sum())
    if total < SECONDS_WORTH_AN_ESTIMATE:
        return ""
    notice = f"Reading will take about {_duration(total)}."
    if total <= SECONDS_WORTH_A_CHOICE:
        return notice
    choices = {}
    by_limit = np.bincount(places, seconds).cumsum()
    limit = max(1, int(by_limit.searchsorted(SECONDS_WORTH_A_CHOICE / 2, side="right")))
    choices[f"--limit {limit}"] = by_limit[limit - 1]
    if spec.kind == "causal":
        choices[f"--depth {SHALLOW_DEPTH}"] = total * spec.layer_at(SHALLOW_DEPTH) / max(layer, 1)
        cost = spec.flops_per_token(layer) + FLOPS_BESIDE_THE_BLOCKS
        choices[f"--model {QUICK_OBSERVER}"] = total * FLOPS_OF_THE_QUICK_OBSERVER / cost
    quicker = [f"{flag} ({_duration(time)})" for flag, time in choices.items() if 0 < time < total]
    advice = f" Quicker: {', '.join(quicker)}." if quicker else ""
    return f"{notice}{advice} You can stop at any time, and the same command resumes."


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def plan_shards(
    unread: Mapping[str, tuple[int, ...]],
    traces: Mapping[str, ObservedTrace],
    wanted: Mapping[int, Sequence[str]],
    earlier: Sequence[Shard],
    setup: ObserverSetup,
    device_type: str,
) -> list[Shard]:
    """Shards for all that is unread. Planned ones stay, so a resumed run's floats match."""

    def shard_of(keys: Sequence[str], layers: tuple[int, ...]) -> Shard:
        return Shard(tuple(keys), layers, tuple(name for layer in layers for name in wanted[layer]))

    left = dict(unread)
    shards = []
    for shard in earlier:
        still_due = all(left.get(key) == shard.layers for key in shard.traces)
        if still_due and shard == shard_of(shard.traces, shard.layers):
            shards.append(shard)
            for key in shard.traces:
                del left[key]

    def fullness(key: str, layers: tuple[int, ...]) -> float:
        trace = traces[key]
        seconds = estimated_flops(trace, setup, max(layers)) / FLOPS[device_type][setup.precision]
        return max(
            seconds / SHARD_SECONDS,
            len(trace.spans) * len(layers) * setup.spec.width * 4 / SHARD_BYTES[device_type],
            estimated_tokens(trace) / SHARD_TOKENS,
        )

    # Answers to one question go together: they share a prompt, and often whole steps.
    queues: dict[tuple[int, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, layers in left.items():
        queues[layers][traces[key].question].append(key)
    for layers, by_question in queues.items():
        sizes = {key: fullness(key, layers) for keys in by_question.values() for key in keys}
        shards += [shard_of(keys, layers) for keys in _fill(sizes)]
    return shards


def _fill(sizes: Mapping[str, float]) -> Iterator[list[str]]:
    keys: list[str] = []
    filled = 0.0
    for key, size in sizes.items():
        if keys and filled + size > 1:
            yield keys
            keys, filled = [], 0.0
        keys.append(key)
        filled += size
    yield keys
