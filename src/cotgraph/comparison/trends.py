"""Whether each metric rises or falls over a whole series, in one test."""

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import FEWEST_TO_PAIR, SHARE_TO_PAIR
from cotgraph.comparison.differences import Family
from cotgraph.comparison.estimates import averages, minus, totals
from cotgraph.comparison.resampling import LEVEL, MOST_TO_PERMUTE, family_p_values, normal_limit
from cotgraph.comparison.series import Series
from cotgraph.comparison.verdicts import UNCLEAR

COLUMNS = ["metric", "first", "last", "p_value", "verdict", "curve", "paired", "n", "series"]


def trend_table(series: Series, values: pd.DataFrame, family: Family, seed: int) -> pd.DataFrame:
    """A row for each of the family's metrics, from each trace's `values` and `question_id`."""
    values = values[~np.isnan(series.places)]
    # Ranks, so that steps 10, 100 and 1,000 count alike.
    ranks = np.searchsorted(series.points, series.places[~np.isnan(series.places)])
    questions = pd.factorize(values["question_id"])[0]
    cells = np.unique(questions * len(series.points) + ranks, return_inverse=True)
    cell_questions, cell_ranks = np.divmod(cells[0], len(series.points))
    repeated = np.bincount(cell_questions) > 1
    fewest = np.bincount(cell_ranks).min()
    paired = repeated.sum() >= max(SHARE_TO_PAIR * len(repeated), min(FEWEST_TO_PAIR, fewest))

    names = [metric.name for metric in family.metrics]
    by_trace = values[names].to_numpy(float)
    by_cell = averages(by_trace, cells[1])
    units = (by_trace, ranks, questions) if paired else (by_cell, cell_ranks, 0 * cell_ranks)
    signs, p_values = _test(*units, np.random.default_rng(seed), family.share)
    verdicts = np.where(p_values < LEVEL, np.where(signs > 0, "rises", "falls"), UNCLEAR)
    curves = averages(by_cell, cell_ranks, len(series.points)).T
    n = repeated.sum() if paired else len(repeated)
    columns = names, curves[:, 0], curves[:, -1], p_values, verdicts, curves.tolist(), paired, n
    return pd.DataFrame(dict(zip(COLUMNS, [*columns, series.name], strict=True)))


@np.errstate(invalid="ignore", divide="ignore")
def _test(
    values: Floats, ranks: Integers, blocks: Integers, rng: np.random.Generator, share: float
) -> tuple[Floats, Floats]:
    """Each column's statistic and p-value, from permuting the ranks within each block.

    The statistic is the covariance of value and rank in the blocks, over its standard error.
    """
    order = np.argsort(blocks, kind="stable")
    values, ranks, blocks = values[order], ranks[order], blocks[order]
    sizes = np.bincount(blocks)
    centred = np.nan_to_num(minus(values, averages(values, blocks)[blocks]))
    places = ranks - (np.bincount(blocks, ranks) / sizes)[blocks]
    if_alike = (np.bincount(blocks, places**2) / (sizes - 1).clip(min=1)) @ totals(
        centred**2, blocks
    )

    def statistic(rows: Floats) -> Floats:
        # The second variance is the greater where the values at an end of the series vary most.
        variances = np.maximum(if_alike, rows**2 @ centred**2)
        return np.asarray(np.nan_to_num(rows @ centred / np.sqrt(variances)))

    def permuted(size: int, rng: np.random.Generator) -> Floats:
        return statistic(places[np.argsort(blocks + rng.random((size, len(blocks))), axis=1)])

    observed = np.where(np.isnan(values).all(axis=0), np.nan, statistic(places))
    exact = len(blocks) <= MOST_TO_PERMUTE
    null = permuted if exact else normal_limit(places[:, None] * centred)
    return observed, family_p_values(observed, null, rng, share)
