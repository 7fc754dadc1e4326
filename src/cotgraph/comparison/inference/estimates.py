"""Differences of means over questions, with pointwise intervals and family-wise p-values.

A few skewed values understate their own spread: thirty traces may hold no loop where one in twenty
loops. So a standard error has a floor, which is what it would be if both sides varied alike.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.inference.design import Design, Measured, averages, minus, totals
from cotgraph.comparison.inference.resampling import LEVEL, Null, family_p_values, normal_limit

# With more labels than this, the permutations' normal limit stands in for them.
MOST_TO_PERMUTE = 2000
# The share of the floor, as a variance, that intervals take. With all of it they cover 98% where
# the sides have unequal samples, and with none as little as 70%.
INTERVAL_FLOOR = 0.7


@dataclass(frozen=True)
class Estimate:
    group_mean: Floats
    baseline_mean: Floats
    difference: Floats
    ci_low: Floats
    ci_high: Floats
    p_value: Floats
    n: Integers
    missing: Integers


@dataclass(frozen=True)
class _Test:
    statistic: Floats
    null: Null
    error: Floats
    degrees_of_freedom: Floats | Integers
    """NaN or 0 where there are too few questions."""
    questions: Integers


@np.errstate(invalid="ignore", divide="ignore")
def estimate(measured: Measured, design: Design, rng: np.random.Generator) -> Estimate:
    """Each column's difference between the sides. The columns are one family of tests."""
    gaps = minus(measured.group, measured.baseline)
    known = ~np.isnan(gaps)
    group, baseline, difference = (
        np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)
        for values in (measured.group, measured.baseline, gaps)
    )
    centred = minus(measured.scores, averages(measured.scores, design.blocks)[design.blocks])
    test = _paired(centred, gaps, design) if design.paired else _unpaired(centred, design)
    reach = stdtrit(test.degrees_of_freedom, 1 - LEVEL / 2) * test.error
    low, high = difference - reach, difference + reach
    p_value = family_p_values(np.where(np.isnan(low), np.nan, test.statistic), test.null, rng)
    n = np.where(np.isnan(difference), 0, test.questions)
    return Estimate(group, baseline, difference, low, high, p_value, n, len(design.counts) - n)


def _paired(scores: Floats, gaps: Floats, design: Design) -> _Test:
    """Permutes the sides among each question's traces, which is exact whatever their numbers."""
    questions, counts = design.questions, design.counts
    in_group = np.bincount(questions, design.in_group)
    signs = np.where(design.in_group, 1 / in_group[questions], 1 / (in_group - counts)[questions])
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
            own = counts[questions] == count
            orders = rng.permuted(np.repeat(signs[own].reshape(-1, 1, count), size, axis=1), axis=2)
            drawn = orders @ filled[own].reshape(len(orders), count, -1)
            sums += drawn.sum(axis=0)
            squares += np.einsum("qrc,qrc->rc", drawn, drawn)
        return statistic(sums, squares)

    n = (~np.isnan(gaps)).sum(axis=0)
    return _Test(
        statistic(observed.sum(axis=0), np.square(observed).sum(axis=0)),
        permuted if len(scores) <= MOST_TO_PERMUTE else normal_limit(observed),
        np.sqrt(_paired_squares(scores, gaps, design) / (n * (n - 1))),
        degrees_of_freedom=n - 1,
        questions=n,
    )


def _paired_squares(scores: Floats, gaps: Floats, design: Design) -> Floats:
    """The gaps' sum of squares about their mean, or its floor."""
    questions, in_group = design.questions, design.in_group[:, None]
    difference = np.nansum(gaps, axis=0) / (~np.isnan(gaps)).sum(axis=0)
    shifted = scores - in_group * difference
    residuals = np.nan_to_num(shifted - averages(shifted, questions)[questions])
    own, other = (totals(~np.isnan(scores) & side, questions) for side in (in_group, ~in_group))
    if_alike = totals(residuals**2, questions) / (own + other - 1) * (1 / own + 1 / other)
    floor = INTERVAL_FLOOR * np.where(np.isnan(gaps), 0, if_alike).sum(axis=0)
    return np.asarray(np.maximum(np.nansum((gaps - difference) ** 2, axis=0), floor))


def _unpaired(scores: Floats, design: Design) -> _Test:
    """Permutes the sides among the questions, which is exact where each has as many traces."""
    means, in_group = averages(scores, design.questions), design.question_in_group
    known, filled = ~np.isnan(means), np.nan_to_num(means)
    moments = np.hstack([known, filled, filled**2, _variances_if_alike(scores, means, design)])
    whole = moments.sum(axis=0)

    def welch(labels: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats, Floats]:
        """For each row of labels: the gap; by side, the count and its mean's variance two ways."""
        own = labels.astype(float) @ moments
        count, total, squares, if_alike = np.split(np.stack([own, whole - own]), 4, axis=-1)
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
    sides = (~in_group).astype(np.int64)
    centres = averages(means, sides)[sides]
    if_alike = _variances_if_alike(scores - centres[design.questions], means - centres, design)
    floor = INTERVAL_FLOOR * (totals(if_alike, sides) / count**2).sum(axis=0)
    both = variance.sum(axis=0)
    freedom = np.where(
        both == 0, count.min(axis=0) - 1, both**2 / (variance**2 / (count - 1)).sum(0)
    )
    influences = np.nan_to_num((means - centres) / count[sides])
    return _Test(
        statistic(in_group),
        permuted if len(means) <= MOST_TO_PERMUTE else normal_limit(influences),
        np.sqrt(np.maximum(both, floor)),
        freedom,
        questions=known.sum(axis=0),
    )


def _variances_if_alike(scores: Floats, means: Floats, design: Design) -> Floats:
    """Of each question's mean: the variance between questions, plus its share of that within."""
    counts = totals(~np.isnan(scores), design.questions)
    known = counts > 0
    within = np.nansum((scores - means[design.questions]) ** 2, axis=0)
    of_traces = np.where(known, within / (counts - known).sum(axis=0).clip(min=1) / counts, 0)
    squares = np.nansum((means - np.nansum(means, axis=0) / known.sum(axis=0)) ** 2, axis=0)
    between = squares / (known.sum(axis=0) - 1) - of_traces.sum(axis=0) / known.sum(axis=0)
    return np.where(known, between.clip(min=0) + of_traces, 0)
