"""Which traces one contrast holds against which, and what was measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from cotgraph.arrays import Floats, Integers

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Design:
    """The traces of both sides, sorted by question."""

    traces: Integers
    """Their rows in the pool."""
    questions: Integers
    """Numbered from 0. Unless `paired`, no number is on both sides."""
    in_group: NDArray[np.bool_]
    """False for the baseline's."""
    paired: bool

    @cached_property
    def counts(self) -> Integers:
        """How many traces answer each question."""
        return np.bincount(self.questions)

    @cached_property
    def question_in_group(self) -> NDArray[np.bool_]:
        """Each question's side, where they are not `paired`."""
        return np.asarray(self.in_group[self.counts.cumsum() - 1])

    @cached_property
    def blocks(self) -> Integers:
        """Traces are held against those of their block: their question's or, unpaired, all."""
        return self.questions if self.paired else np.zeros_like(self.questions)

    @cached_property
    def weights(self) -> Floats:
        """What a trace counts for in its block, so that every question counts the same."""
        return np.ones(len(self.traces)) if self.paired else 1 / self.counts[self.questions]


@dataclass(frozen=True)
class Measured:
    """Some metrics under one control, a column each. NaN is missing."""

    group: Floats
    """The group's mean in each block."""
    baseline: Floats
    scores: Floats
    """A value for each trace that owes nothing to its side, so that sides can be permuted.

    In a block, the sides' scores differ as their means do.
    """

    @classmethod
    def of(cls, values: Floats, design: Design) -> Self:
        """From values that each trace has by itself."""
        if design.paired:
            units, blocks, in_group = values, design.blocks, design.in_group
        else:
            units = averages(values, design.questions)
            blocks = np.zeros(len(units), np.int64)
            in_group = design.question_in_group
        group, baseline = (averages(units[side], blocks[side]) for side in (in_group, ~in_group))
        return cls(group, baseline, values)

    @classmethod
    def side_by_side(cls, several: Sequence[Self]) -> Self:
        return cls(*map(np.hstack, zip(*(vars(one).values() for one in several), strict=True)))

    @classmethod
    def mean_of(cls, several: Sequence[Self]) -> Self:
        fields = map(np.array, zip(*(vars(one).values() for one in several), strict=True))
        with np.errstate(invalid="ignore"):
            return cls(*(np.nansum(field, axis=0) / (~np.isnan(field)).sum(0) for field in fields))


def minus(values: Floats, others: Floats) -> Floats:
    """Their difference. Means of identical values differ by rounding, which is no difference."""
    return np.where(np.abs(values - others) <= _ROUNDING * np.abs(others), 0, values - others)


def totals(
    values: Floats | NDArray[np.bool_], keys: Integers, weights: Floats | None = None
) -> Floats:
    """A row for each key from 0: the weighted sum of the rows that have it."""
    return np.asarray(_by_key(keys, None, weights) @ values)


def averages(
    values: Floats, keys: Integers, size: int | None = None, weights: Floats | None = None
) -> Floats:
    """A row for each key from 0 to `size`: the weighted mean of its values that are defined."""
    by_key, known = _by_key(keys, size, weights), ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray((by_key @ np.where(known, values, 0)) / (by_key @ known))


def _by_key(keys: Integers, size: int | None, weights: Floats | None) -> Any:
    shape = (keys.max(initial=-1) + 1 if size is None else size, len(keys))
    entries = np.ones(len(keys)) if weights is None else weights
    return csc_array((entries, keys, np.arange(len(keys) + 1)), shape)
