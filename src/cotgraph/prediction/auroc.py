"""AUROC within strata, with intervals from bootstraps of the questions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.prediction.classifiers import Labels

RESAMPLES = 1000


def auroc_columns(
    scores: Mapping[str, Floats], labels: Labels, strata: Integers, questions: Integers, seed: int
) -> pd.DataFrame:
    """A row for each sort of score: its AUROC, and its gain over `text`, with paired intervals."""
    count = questions.max() + 1
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count, np.int64), drawn])  # The first row is the data as it is.
    areas = pd.DataFrame(
        {name: aurocs(own, labels, strata, weights, questions) for name, own in scores.items()}
    )
    gains = areas.sub(areas["text"], axis=0)
    return pd.DataFrame(
        {
            "auroc": areas.iloc[0],
            "ci_low": areas.iloc[1:].quantile(0.025),
            "ci_high": areas.iloc[1:].quantile(0.975),
            "gain": gains.iloc[0],
            "gain_low": gains.iloc[1:].quantile(0.025),
            "gain_high": gains.iloc[1:].quantile(0.975),
        }
    )


def aurocs(
    scores: Floats, labels: Labels, strata: Integers, weights: Integers, questions: Integers
) -> Floats:
    """For each weighting of questions, how often right outscores wrong within a stratum."""
    places = np.column_stack([strata, scores.round(9)])
    levels, level_of = np.unique(places, axis=0, return_inverse=True)
    stratum_of = np.unique(levels[:, 0], return_inverse=True)[1]
    lowest = np.searchsorted(stratum_of, stratum_of)
    areas = np.full(len(weights), np.nan)
    for row, own in enumerate(weights):
        right, wrong = (np.bincount(level_of, own[questions] * side) for side in (labels, ~labels))
        below = wrong.cumsum() - wrong
        if pairs := np.bincount(stratum_of, right) @ np.bincount(stratum_of, wrong):
            areas[row] = right @ (below - below[lowest] + wrong / 2) / pairs
    return areas
