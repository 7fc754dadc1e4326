"""Differences of means over questions, with pointwise intervals and family-wise p-values.

The p-values are by Westfall and Young's step-down max-T.

A few skewed values understate their own spread: thirty traces may hold no loop where one in twenty
loops. So a standard error has a floor, which is what it would be if both sides varied alike.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array
from scipy.special import ndtr, stdtrit

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import Sides

# The share of the floor, as a variance, that intervals take. With all of it they cover 98% where
# the sides have unequal samples, and with none as little as 70%.
INTERVAL_FLOOR = 0.7
_ROUNDING = 1e-9
LEVEL = 0.05
RESAMPLES = 1999
# A p-value within this many standard errors of the level is a close call.
CLOSE_CALL = 4
RESAMPLES_FOR_A_CLOSE_CALL = 9_999
# With more labels than this, the permutations' normal limit stands in for them.
MOST_TO_PERMUTE = 2000
_AT_ONCE = 250
_TIE = 1 - 1e-9

FIGURES = "group_mean baseline_mean difference ci_low ci_high p_value n missing traces".split()

Null = Callable[[int, np.random.Generator], Floats]
"""Draws that many rows of statistics as they would be with no difference."""


class Measured(NamedTuple):
    """Some metrics under one control, a column each. NaN is missing."""

    group: Floats
    """The group's mean in each block."""
    baseline: Floats
    scores: Floats
    """A value for each trace that owes nothing to its side, so that sides can be permuted.

    In a block, the sides' scores differ as their means do.
    """

    @classmethod
    def of(cls, values: Floats, sides: Sides) -> Self:
        """From values that each trace has by itself."""
        units, blocks, in_group = values, sides.blocks, sides.in_group
        if not sides.paired:
            units, in_group = averages(values, sides.questions), sides.question_in_group
            blocks = np.zeros(len(units), np.int64)
        group, baseline = (averages(units[side], blocks[side]) for side in (in_group, ~in_group))
        return cls(group, baseline, values)

    @classmethod
    def side_by_side(cls, several: Sequence[Self]) -> Self:
        return cls(*map(np.hstack, zip(*several, strict=True)))

    @classmethod
    def mean_of(cls, several: Sequence[Self]) -> Self:
        fields = map(np.array, zip(*several, strict=True))
        with np.errstate(invalid="ignore"):
            return cls(*(np.nansum(field, axis=0) / (~np.isnan(field)).sum(0) for field in fields))


class _Test(NamedTuple):
    statistic: Floats
    null: Null
    error: Floats
    degrees_of_freedom: Floats | Integers
    """NaN or 0 where there are too few questions."""
    questions: Integers


@np.errstate(invalid="ignore", divide="ignore")
def estimate(
    measured: Measured, sides: Sides, rng: np.random.Generator, share: float = 1
) -> dict[str, Floats]:
    """The `FIGURES` of each column's difference between the sides.

    The columns are one family of tests, which may spend this `share` of the false alarms.
    """
    gaps = minus(measured.group, measured.baseline)
    known = ~np.isnan(gaps)
    group, baseline, difference = (
        np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)
        for values in (measured.group, measured.baseline, gaps)
    )
    scores = centred(measured.scores, sides.blocks)
    test = _paired(scores, gaps, sides) if sides.paired else _unpaired(scores, sides)
    reach = stdtrit(test.degrees_of_freedom, 1 - LEVEL / 2) * test.error
    low, high = difference - reach, difference + reach
    statistics = np.where(np.isnan(low), np.nan, test.statistic)
    p_value = family_p_values(statistics, test.null, rng, share, is_exact=sides.paired)
    n = np.where(np.isnan(difference), 0, test.questions)
    traces = (~np.isnan(measured.scores) & known[sides.blocks]).sum(axis=0)
    figures = group, baseline, difference, low, high, p_value, n, len(sides.counts) - n, traces
    return dict(zip(FIGURES, figures, strict=True))


def _paired(scores: Floats, gaps: Floats, sides: Sides) -> _Test:
    """Permutes the sides among each question's traces, which is exact whatever their numbers."""
    questions, counts = sides.questions, sides.counts
    in_group = np.bincount(questions, sides.in_group)
    signs = np.where(sides.in_group, 1 / in_group[questions], 1 / (in_group - counts)[questions])
    filled = np.nan_to_num(scores)
    observed = totals(filled, questions, weights=signs)
    # The variance of a question's gap over permutations, for each unit of its sum of squares.
    spread = np.bincount(questions, signs**2) / (counts - 1)
    floor = spread @ totals(filled**2, questions)
    # A question with two traces can only change its gap's sign.
    of_two = observed[counts == 2]
    squares_of_two = np.square(of_two).sum(axis=0)

    def statistic(sums: Floats, squares: Floats) -> Floats:
        return np.nan_to_num(sums / np.sqrt(np.maximum(squares, floor)))

    def permuted(size: int, rng: np.random.Generator) -> Floats:
        sums = (2.0 * rng.integers(2, size=(size, len(of_two)), dtype=np.int8) - 1) @ of_two
        squares = np.tile(squares_of_two, (size, 1))
        for count in np.unique(counts[counts > 2]):
            alike = counts[questions] == count
            copies = np.repeat(signs[alike].reshape(-1, 1, count), size, axis=1)
            drawn = rng.permuted(copies, axis=2) @ filled[alike].reshape(len(copies), count, -1)
            sums += drawn.sum(axis=0)
            squares += np.einsum("qrc,qrc->rc", drawn, drawn)
        return statistic(sums, squares)

    n = (~np.isnan(gaps)).sum(axis=0)
    return _Test(
        statistic(observed.sum(axis=0), np.square(observed).sum(axis=0)),
        permuted if len(scores) <= MOST_TO_PERMUTE else normal_limit(observed),
        np.sqrt(_paired_squares(scores, gaps, sides) / (n * (n - 1))),
        degrees_of_freedom=n - 1,
        questions=n,
    )


def _paired_squares(scores: Floats, gaps: Floats, sides: Sides) -> Floats:
    """The gaps' sum of squares about their mean, or its floor."""
    questions, in_group = sides.questions, sides.in_group[:, None]
    difference = np.nansum(gaps, axis=0) / (~np.isnan(gaps)).sum(axis=0)
    shifted = scores - in_group * difference
    residuals = np.nan_to_num(shifted - averages(shifted, questions)[questions])
    ours, theirs = (totals(~np.isnan(scores) & side, questions) for side in (in_group, ~in_group))
    if_alike = totals(residuals**2, questions) / (ours + theirs - 1) * (1 / ours + 1 / theirs)
    floor = INTERVAL_FLOOR * np.where(np.isnan(gaps), 0, if_alike).sum(axis=0)
    return np.asarray(np.maximum(np.nansum((gaps - difference) ** 2, axis=0), floor))


def _unpaired(scores: Floats, sides: Sides) -> _Test:
    """Permutes the sides among the questions, which is exact where each has as many traces."""
    questions, in_group = sides.questions, sides.question_in_group
    means = averages(scores, questions)
    known, filled = ~np.isnan(means), np.nan_to_num(means)
    moments = np.hstack([known, filled, filled**2, variances_if_alike(scores, means, questions)])
    whole = moments.sum(axis=0)

    def welch(labels: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats, Floats]:
        """For each row of labels: the gap; by side, the count and its mean's variance two ways."""
        of_group = labels.astype(float) @ moments
        by_side = np.stack([of_group, whole - of_group])
        count, total, squares, if_alike = np.split(by_side, 4, axis=-1)
        mean = total / count
        variance = (squares - total * mean).clip(min=0) / (count * (count - 1))
        return mean[0] - mean[1], count, variance, if_alike / count**2

    def statistic(labels: NDArray[np.bool_]) -> Floats:
        gap, _, variance, floor = welch(labels)
        error = np.sqrt(np.maximum(variance.sum(axis=0), floor.sum(axis=0)))
        return np.asarray(np.nan_to_num(gap / error))

    def permuted(size: int, rng: np.random.Generator) -> Floats:
        return statistic(rng.permuted(np.tile(in_group, (size, 1)), axis=1))

    _, count, variance, _ = welch(in_group)
    side_of = (~in_group).astype(np.int64)
    centres = averages(means, side_of)[side_of]
    if_alike = variances_if_alike(scores - centres[questions], means - centres, questions)
    floor = INTERVAL_FLOOR * (totals(if_alike, side_of) / count**2).sum(axis=0)
    both = variance.sum(axis=0)
    welchs = both**2 / (variance**2 / (count - 1)).sum(axis=0)
    influences = np.nan_to_num((means - centres) / count[side_of])
    return _Test(
        statistic(in_group),
        permuted if len(means) <= MOST_TO_PERMUTE else normal_limit(influences),
        np.sqrt(np.maximum(both, floor)),
        degrees_of_freedom=np.where(both == 0, count.min(axis=0) - 1, welchs),
        questions=known.sum(axis=0),
    )


def variances_if_alike(scores: Floats, means: Floats, questions: Integers) -> Floats:
    """Of each question's mean: the variance between questions, plus its share of that within."""
    counts = totals(~np.isnan(scores), questions)
    known = counts > 0
    within = np.nansum((scores - means[questions]) ** 2, axis=0)
    of_traces = np.where(known, within / (counts - known).sum(axis=0).clip(min=1) / counts, 0)
    squares = np.nansum((means - np.nansum(means, axis=0) / known.sum(axis=0)) ** 2, axis=0)
    between = squares / (known.sum(axis=0) - 1) - of_traces.sum(axis=0) / known.sum(axis=0)
    return np.where(known, between.clip(min=0) + of_traces, 0)


def family_p_values(
    statistics: Floats, null: Null, rng: np.random.Generator, share: float, *, is_exact: bool
) -> Floats:
    """Two-sided p-values, divided by the family's `share` of all false alarms.

    A statistic that is NaN is left out. A close call is settled by five times the resamples, which
    are the same under every seed.
    """
    p_values, level = _step_down(statistics, null, RESAMPLES, rng), share * LEVEL
    if (np.abs(p_values - level) < CLOSE_CALL * np.sqrt(level / RESAMPLES)).any():
        fixed = np.random.default_rng(0)
        p_values = _step_down(statistics, null, RESAMPLES_FOR_A_CLOSE_CALL, fixed)
    if not is_exact:
        # Means of unequal numbers of traces vary too little when permuted, if events are rare.
        p_values = np.maximum(p_values, 2 * ndtr(-np.abs(statistics)))
    return np.minimum(p_values / share, 1)


def _step_down(statistics: Floats, null: Null, resamples: int, rng: np.random.Generator) -> Floats:
    """Each statistic is held against the largest, in each resample, of itself and the weaker."""
    sizes = np.abs(statistics)
    weakest_first = np.argsort(sizes)[: np.count_nonzero(~np.isnan(sizes))]
    as_large = np.ones(len(weakest_first))
    for done in range(0, resamples, _AT_ONCE):
        drawn = np.abs(null(min(_AT_ONCE, resamples - done), rng)[:, weakest_first])
        as_large += (np.maximum.accumulate(drawn, axis=1) >= sizes[weakest_first] * _TIE).sum(0)
    p_values = np.full(len(sizes), np.nan)
    p_values[weakest_first[::-1]] = np.maximum.accumulate(as_large[::-1]) / (1 + resamples)
    return p_values


def normal_limit(influences: Floats) -> Null:
    """Standard normal statistics, correlated as the questions' contributions to them are."""
    lengths = np.linalg.norm(influences, axis=0)
    # One that no question moves is still a test, whose statistic may not be 0.
    units = np.vstack([np.nan_to_num(influences / lengths), lengths == 0])
    root = np.linalg.qr(units, mode="r")
    return lambda size, rng: rng.standard_normal((size, len(root))) @ root


def minus(values: Floats, others: Floats) -> Floats:
    """Their difference. Means of identical values differ by rounding, which is no difference."""
    return np.where(np.abs(values - others) <= _ROUNDING * np.abs(others), 0, values - others)


def centred(values: Floats, keys: Integers) -> Floats:
    """Each row less the mean of those with its key."""
    return minus(values, averages(values, keys)[keys])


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
