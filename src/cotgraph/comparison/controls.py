"""The metrics of a contrast's traces: raw, under each cut, and beyond a shuffled order."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.inference.cuts import Pairs, affordable, measure_cuts
from cotgraph.comparison.inference.design import Design, Measured, minus
from cotgraph.comparison.verdicts import CUTS
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.measuring import values_of
from cotgraph.metrics.table import Metric

SHUFFLES = (4, 16)


def metrics_under(control: str, metrics: Iterable[Metric]) -> list[Metric]:
    """Those that the control says something about."""
    if control == "shuffled":
        return [metric for metric in metrics if metric.depends_on_order]
    return [metric for metric in metrics if control == "none" or not metric.is_length]


@dataclass(frozen=True)
class Controls:
    """Measures one part of the traces, under one codebook."""

    chosen: ChosenSteps
    metrics: list[Metric]

    def measure(self, design: Design) -> dict[str, Measured]:
        """For each control, the metrics that are under it."""
        pairs = Pairs.of(design, self.chosen.walk_lengths)
        return {
            "none": Measured.of(self._raw[design.traces], design),
            **{cut: pairs.measured(self._cut(cut, pairs)) for cut in CUTS},
            "shuffled": Measured.of(self._beyond_shuffles[design.traces], design),
        }

    @cached_property
    def _raw(self) -> Floats:
        return values_of(self.chosen, self.metrics)

    def _raw_under(self, control: str, traces: Integers) -> Floats:
        columns = list(map(self.metrics.index, metrics_under(control, self.metrics)))
        return self._raw[traces][:, columns]

    def _cut(self, cut: str, pairs: Pairs) -> Floats:
        """A row for each of the pairs' distinct cuts. The shorter walk of a pair stays whole."""
        walk_lengths, metrics = self.chosen.walk_lengths, metrics_under(cut, self.metrics)

        def measure(traces: Integers, starts: Integers, lengths: Integers) -> Floats:
            return values_of(self.chosen.cut(traces, starts, lengths), metrics)

        values = self._raw_under(cut, pairs.traces)
        longer = np.flatnonzero(pairs.lengths < walk_lengths[pairs.traces])
        if len(longer):
            traces, lengths = pairs.traces[longer], pairs.lengths[longer]
            values[longer] = measure_cuts(cut, traces, lengths, walk_lengths, measure)
        return values

    @cached_property
    def _beyond_shuffles(self) -> Floats:
        """Each trace's metrics, less their mean over shuffles of its walk.

        The shuffles are the same under every seed, so that no verdict turns on them.
        """
        metrics = metrics_under("shuffled", self.metrics)
        raw = self._raw_under("shuffled", np.arange(len(self.chosen)))
        totals, counts = np.zeros_like(raw), np.zeros_like(raw)
        for number in range(affordable(self.chosen.walk_lengths.sum(), SHUFFLES)):
            values = values_of(self.chosen.shuffled(number), metrics)
            totals += np.nan_to_num(values)
            counts += ~np.isnan(values)
        return minus(raw, totals / np.where(counts, counts, np.nan))
