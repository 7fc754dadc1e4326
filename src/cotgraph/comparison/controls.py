"""A contrast's metrics under each control: raw, at equal length, by thirds, and beyond shuffles.

Nothing here is drawn by a seed, and no pair is chosen by its traces' sides.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cotgraph.arrays import Floats, Integers, ranges
from cotgraph.comparison.contrasts import Sides
from cotgraph.comparison.estimates import Measured, averages, minus, totals
from cotgraph.comparison.verdicts import CUTS, THIRDS, is_kind
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.measuring import values_of
from cotgraph.metrics.table import Metric

# More of these only refine each trace's value, so long work takes fewer: the least and the most.
PARTNERS = (4, 256)
STRETCHES = (2, 16)
SHUFFLES = (4, 16)
STEPS_TO_SPEND = 1_000_000
# Its multiples spread evenly over the unit interval.
_GOLDEN = (5**0.5 - 1) / 2


def metrics_under(control: str, metrics: Iterable[Metric]) -> list[Metric]:
    """The metrics that the control says something about."""
    if control == "shuffled":
        return [metric for metric in metrics if metric.depends_on_order]
    if control in THIRDS:
        return list(filter(is_kind, metrics))
    return [metric for metric in metrics if control == "none" or not metric.is_length]


@dataclass(frozen=True)
class Controls:
    """Measures one part of the traces: its text, or its graphs under one codebook."""

    chosen: ChosenSteps
    metrics: list[Metric]

    def measure(self, sides: Sides, controls: Iterable[str]) -> dict[str, Measured]:
        """By control, the metrics that are under it."""
        measured, pairs = {}, None
        for control in controls:
            if control in CUTS:
                pairs = pairs or Pairs(sides, self.chosen)
                measured[control] = pairs.measured(self._cut(control, pairs))
            elif control in THIRDS:
                measured[control] = Measured.of(self._third(control, sides.traces), sides)
            else:
                values = self._beyond_shuffles if control == "shuffled" else self._raw
                measured[control] = Measured.of(values[sides.traces], sides)
        return measured

    @cached_property
    def _raw(self) -> Floats:
        return values_of(self.chosen, self.metrics)

    def _raw_under(self, control: str, traces: Integers) -> Floats:
        columns = list(map(self.metrics.index, metrics_under(control, self.metrics)))
        return self._raw[traces][:, columns]

    def _third(self, third: str, traces: Integers) -> Floats:
        place, lengths = THIRDS.index(third), self.chosen.extents[traces]
        start, end = lengths * place // 3, lengths * (place + 1) // 3
        pieces = self.chosen.cut(traces, start, end - start)
        return values_of(pieces, metrics_under(third, self.metrics))

    def _cut(self, cut: str, pairs: "Pairs") -> Floats:
        """A row for each of the pairs' distinct cuts. The shorter trace of a pair stays whole."""
        values = self._raw_under(cut, pairs.traces)
        longer = np.flatnonzero(pairs.lengths < self.chosen.extents[pairs.traces])
        if len(longer):
            values[longer] = self._shortened(cut, pairs.traces[longer], pairs.lengths[longer])
        return values

    def _shortened(self, cut: str, traces: Integers, lengths: Integers) -> Floats:
        """The metrics of each trace, cut to its length in one of the four ways."""
        chosen, metrics = self.chosen, metrics_under(cut, self.metrics)
        spare = chosen.extents[traces] - lengths
        if cut == "same_length":
            # The mean over a random stretch: of every one, or of evenly spaced ones.
            steps = (chosen.lengths[traces] * lengths // chosen.extents[traces]).sum()
            counts = np.minimum(spare + 1, _affordable(steps, STRETCHES))
            owners = np.repeat(np.arange(len(traces)), counts)
            places = ranges(0 * counts, counts) + ((traces + lengths) * _GOLDEN % 1)[owners]
            starts = (places * ((spare + 1) / counts)[owners]).astype(np.int64)
            values = values_of(chosen.cut(traces[owners], starts, lengths[owners]), metrics)
            return averages(values, owners, len(traces))
        opening = {"same_start": lengths, "same_end": 0 * spare, "same_ends": -(-lengths // 2)}[cut]
        starts = np.column_stack([0 * opening, opening + spare])
        pieces = chosen.cut(traces, starts, np.column_stack([opening, lengths - opening]))
        return values_of(pieces, metrics)

    @cached_property
    def _beyond_shuffles(self) -> Floats:
        """Each trace's metrics, less their mean over shuffles of its walk."""
        metrics = metrics_under("shuffled", self.metrics)
        raw = self._raw_under("shuffled", np.arange(len(self.chosen)))
        sums, counts = np.zeros_like(raw), np.zeros_like(raw)
        for number in range(_affordable(self.chosen.extents.sum(), SHUFFLES)):
            values = values_of(self.chosen.shuffled(number), metrics)
            sums += np.nan_to_num(values)
            counts += ~np.isnan(values)
        return minus(raw, sums / np.where(counts, counts, np.nan))


class Pairs:
    """Traces of one block, two by two, each cut to the shorter one's length.

    `members` (2, pairs) are positions in the sides. `traces` and `lengths` list each distinct cut
    that the pairs need, and `cuts` (2, pairs) says which of those each member takes.
    """

    def __init__(self, sides: Sides, chosen: ChosenSteps) -> None:
        lengths = chosen.extents[sides.traces]
        most = _affordable(chosen.lengths[sides.traces].sum(), PARTNERS)
        self.sides, self.members = sides, _partners(sides.blocks, lengths, most)
        span = lengths.max() + 1
        wanted = sides.traces[self.members] * span + lengths[self.members].min(axis=0)
        distinct, cuts = np.unique(wanted, return_inverse=True)
        self.traces, self.lengths = np.divmod(distinct, span)
        self.cuts = cuts.reshape(self.members.shape)

    def measured(self, values: Floats) -> Measured:
        """From the metrics of each distinct cut. A pair counts where both of its values do."""
        return Measured(*self._means_by_side(values), self._scores(values))

    def _means_by_side(self, values: Floats) -> tuple[Floats, Floats]:
        """For each block, the group's mean and the baseline's, over the pairs that join them."""
        sides = self.sides
        in_group = sides.in_group[self.members]
        across = in_group[0] != in_group[1]
        members, cuts = self.members[:, across], self.cuts[:, across]
        both = values[np.where(in_group[0, across], cuts, cuts[::-1])]
        both[:, np.isnan(both[0] + both[1])] = np.nan
        blocks, weights = sides.blocks[members[0]], sides.weights[members].prod(axis=0)
        group, baseline = (averages(side, blocks, sides.blocks[-1] + 1, weights) for side in both)
        return group, baseline

    def _scores(self, values: Floats) -> Floats:
        """Each trace's mean lead over its partners of both sides.

        Leads within a side cancel, so the sides' scores differ by one's mean lead over the other.
        """
        sides, leads = self.sides, minus(values[self.cuts[0]], values[self.cuts[1]])
        weights = sides.weights[self.members[::-1].ravel()]
        both_ways = np.concatenate([leads, -leads])
        scores = averages(both_ways, self.members.ravel(), len(sides.traces), weights)
        scored = totals(~np.isnan(scores), sides.blocks)
        # A trace also counts among its block, with no lead over itself.
        return np.asarray(scores * (1 - 1 / scored.clip(min=1))[sides.blocks])


def _partners(blocks: Integers, lengths: Integers, most: int) -> Integers:
    """Every two traces of a small block; in a large one, each with a few of all lengths.

    A block's traces stand in a ring by length, and each takes those at evenly spaced distances.
    """
    present = np.flatnonzero(lengths)
    ring = present[np.lexsort([present * _GOLDEN % 1, lengths[present], blocks[present]])]
    counts = np.bincount(blocks[ring])
    size, first = counts[blocks[ring]], (counts.cumsum() - counts)[blocks[ring]]
    ahead = np.minimum(size // 2, most // 2)
    one = np.repeat(np.arange(len(ring)), ahead)
    size, first = size[one], first[one]
    turns = ranges(np.zeros_like(ahead), ahead)
    distances = 1 + ((turns + 0.5) / ahead[one] * (size // 2)).astype(np.int64)
    other = first + (one - first + distances) % size
    once = (2 * distances < size) | (one < other)  # Opposite traces would each take the other.
    return ring[np.stack([one, other])[:, once]]


def _affordable(steps: int, bounds: tuple[int, int]) -> int:
    """How many times to go over that many steps."""
    return int(np.clip(STEPS_TO_SPEND // max(steps, 1), *bounds))
