"""Every metric, once. Whatever compares, selects, predicts or shows one reads this table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any, Literal

import numpy as np

from cotgraph.arrays import Floats
from cotgraph.errors import CotgraphError
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.text.kinds import KIND_MEANINGS, KINDS

Needs = Literal["text", "observer", "codebook"]
OBSERVER_UNITS = "the observer's units"
# The classifier confuses the first two with `work`, which takes whatever the others miss.
DOUBTFUL_KINDS = ("recall", "conclude", "work")


@dataclass(frozen=True)
class Metric:
    name: str
    """What programs and flags call it."""
    label: str
    """What every sentence, heading and axis calls it."""
    meaning: str
    unit: str
    compute: Callable[[ChosenSteps], Any]
    """A value for each choice of steps."""
    needs: Needs = "text"
    dtype: type = float
    can_be_missing: bool = False
    can_be_negative: bool = False
    is_length: bool = False
    """It measures length, or steps that a walk lacks, so an equal stretch says nothing of it."""
    depends_on_order: bool = False
    """Shuffling the walk can change it."""
    can_lead: bool = True
    """It is sound enough to head an answer. The others stand in the tables."""

    @property
    def is_observers_own(self) -> bool:
        """Whether its values under two observers cannot be held against each other."""
        return self.needs == "observer" or self.unit == OBSERVER_UNITS


def _of_graph(name: str, label: str, meaning: str, unit: str, **traits: Any) -> Metric:
    traits.setdefault("depends_on_order", True)
    # Distances mostly measure the size of the observer's vectors.
    traits.setdefault("can_lead", unit != OBSERVER_UNITS)
    return Metric(name, label, meaning, unit, methodcaller("of_graph", name), "codebook", **traits)


def _tally(chosen: ChosenSteps, name: str) -> Floats:
    return chosen.total(chosen.source.annotations.tallies[name].to_numpy(float))


def _repeated_share(chosen: ChosenSteps) -> Floats:
    return _tally(chosen, "repeated_characters") / np.maximum(_tally(chosen, "characters"), 1)


def _earliest(chosen: ChosenSteps, name: str) -> Floats:
    return chosen.least(chosen.source.annotations.tallies[name])


def _share_of_thinking(chosen: ChosenSteps, name: str) -> Floats:
    return _tally(chosen, name) / _tally(chosen, "thinking_words")


def _kind_share(kind: str, chosen: ChosenSteps) -> Floats:
    counts = chosen.kind_counts
    return np.asarray(counts[:, chosen.source.annotations.kinds.index(kind)] / counts.sum(axis=1))


def _kind_shares(kinds: Iterable[str]) -> Iterator[Metric]:
    for kind in kinds:
        does = f": each {KIND_MEANINGS[kind]}" if kind in KIND_MEANINGS else ""
        yield Metric(
            f"{kind}_share",
            f"{kind.capitalize()} share",
            f"The share of its sentences that are of the kind {kind}{does}.",
            "share",
            partial(_kind_share, kind),
            can_be_missing=True,
            can_lead=kind not in DOUBTFUL_KINDS,
        )


_ENTRIES = (
    Metric(
        "steps",
        "Steps",
        "The length of the trace, in steps.",
        "steps",
        lambda chosen: chosen.lengths,
        dtype=int,
        is_length=True,
    ),
    _of_graph(
        "nodes",
        "Nodes",
        "How many different nodes the trace visits.",
        "nodes",
        dtype=int,
        depends_on_order=False,
    ),
    _of_graph(
        "edges",
        "Edges",
        "How many different moves it makes from one node to another.",
        "edges",
        dtype=int,
    ),
    _of_graph(
        "cycle_count",
        "Revisits",
        "How often it comes back to the node that it visits most.",
        "revisits",
        dtype=int,
        depends_on_order=False,
    ),
    _of_graph(
        "has_cycle",
        "Any revisit",
        "The share of traces that come back to any node.",
        "share",
        dtype=bool,
        depends_on_order=False,
    ),
    _of_graph(
        "longest_stall",
        "Longest stall",
        "The most steps in a row on one node.",
        "steps",
        dtype=int,
        is_length=True,
        depends_on_order=False,
    ),
    _of_graph(
        "diameter",
        "Diameter",
        "The longest of the shortest paths, in the observer's units.",
        OBSERVER_UNITS,
    ),
    _of_graph(
        "path_length",
        "Path length",
        "The mean of the shortest paths, in the observer's units.",
        OBSERVER_UNITS,
        can_be_missing=True,
    ),
    _of_graph(
        "clustering",
        "Clustering",
        "How often two neighbours of a node are neighbours themselves.",
        "share",
        can_be_missing=True,
    ),
    _of_graph(
        "small_world",
        "Small-world index",
        "Clustering over path length, each against a random graph's, in the observer's units.",
        OBSERVER_UNITS,
        can_be_missing=True,
    ),
    _of_graph(
        "hop_diameter",
        "Diameter in hops",
        "The longest of the shortest paths, counted in edges.",
        "hops",
        dtype=int,
    ),
    _of_graph(
        "hop_path_length",
        "Path length in hops",
        "The mean of the shortest paths, counted in edges.",
        "hops",
        can_be_missing=True,
    ),
    _of_graph(
        "hop_small_world",
        "Small-world index in hops",
        "The small-world index with every edge as 1.",
        "ratio",
        can_be_missing=True,
    ),
    Metric(
        "tokens",
        "Tokens",
        "The length of the trace, in the observer's tokens.",
        "tokens",
        lambda chosen: chosen.total(chosen.source.steps["tokens"]),
        needs="observer",
        dtype=int,
        is_length=True,
    ),
    Metric(
        "words",
        "Words",
        "The length of the trace, in words, whatever its layout.",
        "words",
        partial(_tally, name="words"),
        dtype=int,
        is_length=True,
    ),
    Metric(
        "repeated_share",
        "Repeated share",
        "The share of its text that lies in a long run of words said at least twice before.",
        "share",
        _repeated_share,
    ),
    Metric(
        "has_loop",
        "Loops",
        "The share of traces in which a long stretch is nearly all repetition.",
        "share",
        lambda chosen: ~np.isnan(_earliest(chosen, "loop_start")),
        dtype=bool,
    ),
    Metric(
        "loop_start",
        "Loop start",
        "How many characters into the trace its first loop begins.",
        "characters",
        partial(_earliest, name="loop_start"),
        can_be_missing=True,
        is_length=True,
        can_lead=False,
    ),
    Metric(
        "after_answer_share",
        "Thinking after the answer",
        "The share of its thinking that follows the first statement of its own final answer.",
        "share",
        partial(_share_of_thinking, name="words_after_answer"),
        can_be_missing=True,
    ),
    Metric(
        "after_check_share",
        "Thinking after the first check",
        "The share of its thinking that follows its answer and one check of it.",
        "share",
        partial(_share_of_thinking, name="words_after_check"),
        can_be_missing=True,
    ),
    Metric(
        "answer_start",
        "First answer",
        "How many characters into the trace it first states its own final answer.",
        "characters",
        partial(_earliest, name="answer_start"),
        can_be_missing=True,
        is_length=True,
        can_lead=False,
    ),
    *_kind_shares(KINDS),
)

METRICS = {metric.name: metric for metric in _ENTRIES}
# Length, and the three properties that the paper is about.
PAPER_METRICS = ("steps", "cycle_count", "hop_diameter", "hop_small_world")


def metrics_for(kinds: Sequence[str] = KINDS, *, graphs: bool = True) -> dict[str, Metric]:
    """The table as it applies to some traces: with their kinds, and with or without an observer."""
    unused = {f"{kind}_share" for kind in KINDS if kind not in kinds}
    shares = {metric.name: metric for metric in _kind_shares(kinds)}
    return {
        name: metric
        for name, metric in (METRICS | shares).items()
        if name not in unused and (graphs or metric.needs == "text")
    }


def find_metric(name: str, among: dict[str, Metric]) -> Metric:
    if name not in among and name in METRICS and METRICS[name].needs != "text":
        raise CotgraphError(f"{name} needs a run, for its observer and codebook.")
    if name not in among:
        raise CotgraphError(f"There is no metric {name}. There are: {', '.join(among)}.")
    return among[name]
