"""Family-wise p-values, by Westfall and Young's step-down max-T."""

from collections.abc import Callable

import numpy as np

from cotgraph.arrays import Floats

LEVEL = 0.05
RESAMPLES = 1999
# A p-value within this many standard errors of the level is a close call.
CLOSE_CALL = 4
RESAMPLES_FOR_A_CLOSE_CALL = 19_999
# With more labels than this, the permutations' normal limit stands in for them.
MOST_TO_PERMUTE = 2000
_AT_ONCE = 250
_TIE = 1 - 1e-9

Null = Callable[[int, np.random.Generator], Floats]
"""Draws that many rows of statistics as they would be with no difference."""


def family_p_values(
    statistics: Floats, null: Null, rng: np.random.Generator, share: float = 1
) -> Floats:
    """Two-sided p-values, divided by the family's `share` of all false alarms.

    A statistic that is NaN is left out. A close call is settled by ten times the resamples, which
    are the same under every seed.
    """
    p_values, level = _step_down(statistics, null, RESAMPLES, rng), share * LEVEL
    if (np.abs(p_values - level) < CLOSE_CALL * np.sqrt(level / RESAMPLES)).any():
        fixed = np.random.default_rng(0)
        p_values = _step_down(statistics, null, RESAMPLES_FOR_A_CLOSE_CALL, fixed)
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
