"""How well scores tell right traces from wrong, with intervals from bootstraps of the questions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cotgraph.arrays import Floats, Integers
from cotgraph.prediction.classifiers import Labels

RESAMPLES = 1000


def question_weights(questions: Integers, seed: int) -> Integers:
    """How often each resample draws each question. The first row is the data as it is."""
    count = questions.max() + 1
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count, np.int64), drawn])


def _with_interval(resamples: pd.DataFrame, name: str, bounds: str = "") -> pd.DataFrame:
    """A row for each column: its first value, and the central 95% of the others."""
    low, high = (resamples.iloc[1:].quantile(share) for share in (0.025, 0.975))
    bounds = bounds or name
    return pd.DataFrame({name: resamples.iloc[0], f"{bounds}_low": low, f"{bounds}_high": high})


def auroc_columns(
    scores: Mapping[str, Floats],
    labels: Labels,
    strata: Integers,
    weights: Integers,
    questions: Integers,
) -> pd.DataFrame:
    """A row for each sort of score: its AUROC, and its paired gain over `text`."""
    areas = pd.DataFrame(
        {name: aurocs(scores[name], labels, strata, weights, questions) for name in scores}
    )
    gains = areas.sub(areas["text"], axis=0)
    return _with_interval(areas, "auroc", "ci").join(_with_interval(gains, "gain"))


def aurocs(
    scores: Floats, labels: Labels, strata: Integers, weights: Integers, questions: Integers
) -> Floats:
    """For each weighting of questions, how often right outscores wrong within a stratum."""
    places = np.column_stack([strata, scores.round(9)])
    levels, level_of = np.unique(places, axis=0, return_inverse=True)
    stratum_of = np.unique(levels[:, 0], return_inverse=True)[1]
    lowest = np.searchsorted(stratum_of, stratum_of)
    areas = np.full(len(weights), np.nan)
    for row, drawn in enumerate(weights):
        counts = drawn[questions]
        right, wrong = (np.bincount(level_of, counts * side) for side in (labels, ~labels))
        below = wrong.cumsum() - wrong
        if pairs := np.bincount(stratum_of, right) @ np.bincount(stratum_of, wrong):
            areas[row] = right @ (below - below[lowest] + wrong / 2) / pairs
    return areas


def best_of_n_columns(
    scores: Mapping[str, Floats], traces: pd.DataFrame, weights: Integers, questions: Integers
) -> pd.DataFrame:
    """A row for each sort of score: how often the attempt that it scores highest is right.

    `over_vote` is its paired gain over the majority vote, and the plain ways to choose have a
    column each. The traces come with their `attempts` and `votes`.
    """
    attempts, right = traces["attempts"], traces["correct"].astype(float)
    several = attempts.duplicated(keep=False)
    if not several.any():
        return pd.DataFrame()

    def accuracies(preference: ArrayLike) -> Floats:
        """In each resample. Ties are shared out, as a random pick among them would be."""
        liking = pd.Series(np.asarray(preference, float).round(9), traces.index)
        chosen = several & (liking == liking.groupby(attempts).transform("max"))
        chances = (chosen / chosen.groupby(attempts).transform("sum")).fillna(0)
        hits, choices = (weights @ np.bincount(questions, x) for x in (chances * right, chances))
        return np.asarray(hits / np.where(choices > 0, choices, np.nan))

    best = pd.DataFrame({name: accuracies(scores[name]) for name in scores})
    vote = accuracies(traces["votes"])
    table = _with_interval(best, "best_of_n")
    return table.join(_with_interval(best.sub(vote, axis=0), "over_vote")).assign(
        random_choice=accuracies(np.zeros(len(traces)))[0],
        shortest=accuracies(-traces["text"].str.len())[0],
        majority_vote=vote[0],
        best_possible=accuracies(right)[0],
    )
