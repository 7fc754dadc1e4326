"""Holding traces against each other at equal length: who is paired with whom, and what is kept.

Nothing here is drawn by a seed, and no pair is chosen by its traces' sides.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from cotgraph.arrays import Floats, Integers, ranges
from cotgraph.comparison.inference.design import Design, Measured, averages, minus, totals

# More partners and stretches only refine each trace's value, so long work takes fewer of them.
PARTNERS = (4, 256)
STRETCHES = (2, 16)
NODES_TO_SPEND = 1_000_000
# Its multiples spread evenly over the unit interval.
_GOLDEN = (5**0.5 - 1) / 2

Measure = Callable[[Integers, Integers, Integers], Floats]
"""The metrics of pieces of walks, given (walks,) traces, and (walks, pieces) starts and lengths."""


@dataclass(frozen=True)
class Pairs:
    """Traces of one block, two by two, each cut to the shorter walk's length."""

    design: Design
    members: Integers
    """(2, pairs): positions in the design."""
    traces: Integers
    lengths: Integers
    """With `traces`, each distinct cut that the pairs need."""
    cuts: Integers
    """(2, pairs): which of those each member takes."""

    @classmethod
    def of(cls, design: Design, walk_lengths: Integers) -> Self:
        own = walk_lengths[design.traces]
        members = _partners(design.blocks, own)
        span = own.max() + 1
        wanted = design.traces[members] * span + own[members].min(axis=0)
        distinct, cuts = np.unique(wanted, return_inverse=True)
        return cls(design, members, *np.divmod(distinct, span), cuts.reshape(members.shape))

    def measured(self, values: Floats) -> Measured:
        """From the metrics of each distinct cut. A pair counts where both of its values do."""
        return Measured(*self._means_by_side(values), self._scores(values))

    def _means_by_side(self, values: Floats) -> tuple[Floats, Floats]:
        """For each block, the group's mean and the baseline's, over the pairs that join them."""
        design = self.design
        sides = design.in_group[self.members]
        across = sides[0] != sides[1]
        members, cuts = self.members[:, across], self.cuts[:, across]
        both = values[np.where(sides[0, across], cuts, cuts[::-1])]
        both[:, np.isnan(both[0] + both[1])] = np.nan
        blocks, weights = design.blocks[members[0]], design.weights[members].prod(axis=0)
        group, baseline = (averages(own, blocks, design.blocks[-1] + 1, weights) for own in both)
        return group, baseline

    def _scores(self, values: Floats) -> Floats:
        """Each trace's mean lead over its partners of both sides.

        Leads within a side cancel, so the sides' scores differ by one's mean lead over the other.
        """
        design, leads = self.design, minus(values[self.cuts[0]], values[self.cuts[1]])
        weights = design.weights[self.members[::-1].ravel()]
        scores = averages(
            np.concatenate([leads, -leads]), self.members.ravel(), len(design.traces), weights
        )
        scored = totals(~np.isnan(scores), design.blocks)
        # A trace also counts among its block, with no lead over itself.
        return np.asarray(scores * (1 - 1 / scored.clip(min=1))[design.blocks])


def _partners(blocks: Integers, lengths: Integers) -> Integers:
    """Every two walks of a small block; in a large one, each with a few of all lengths.

    A block's walks stand in a ring by length, and each takes those at evenly spaced distances.
    """
    present = np.flatnonzero(lengths)
    ring = present[np.lexsort([present * _GOLDEN % 1, lengths[present], blocks[present]])]
    counts = np.bincount(blocks[ring])
    size, first = counts[blocks[ring]], (counts.cumsum() - counts)[blocks[ring]]
    ahead = np.minimum(size // 2, affordable(lengths.sum(), PARTNERS) // 2)
    one = np.repeat(np.arange(len(ring)), ahead)
    size, first = size[one], first[one]
    turns = ranges(np.zeros_like(ahead), ahead)
    distances = 1 + ((turns + 0.5) / ahead[one] * (size // 2)).astype(np.int64)
    other = first + (one - first + distances) % size
    once = (2 * distances < size) | (one < other)  # Opposite walks would each take the other.
    return ring[np.stack([one, other])[:, once]]


def affordable(nodes: int, bounds: tuple[int, int]) -> int:
    """How many times to go over that many nodes."""
    return int(np.clip(NODES_TO_SPEND // max(nodes, 1), *bounds))


def measure_cuts(
    cut: str, traces: Integers, lengths: Integers, walk_lengths: Integers, measure: Measure
) -> Floats:
    """The metrics of each trace's walk, cut to its length in one of the four ways."""
    spare = walk_lengths[traces] - lengths
    if cut == "same_length":
        # The mean over a random stretch: of every one, or of evenly spaced ones.
        counts = np.minimum(spare + 1, affordable(lengths[spare > 0].sum(), STRETCHES))
        owners = np.repeat(np.arange(len(traces)), counts)
        places = ranges(np.zeros_like(counts), counts) + ((traces + lengths) * _GOLDEN % 1)[owners]
        starts = (places * ((spare + 1) / counts)[owners]).astype(np.int64)
        values = measure(traces[owners], starts[:, None], lengths[owners, None])
        return averages(values, owners, len(traces))
    opening = {"same_start": lengths, "same_end": 0 * lengths, "same_ends": (lengths + 1) // 2}[cut]
    starts = np.column_stack([0 * opening, opening + spare])
    return measure(traces, starts, np.column_stack([opening, lengths - opening]))
