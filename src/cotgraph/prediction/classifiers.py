"""Logistic models of correctness: one for each sort of evidence, and one over their scores.

Thousands of word counts and a dozen metrics want very different penalties, so each sort gets its
own, and sorts are joined by stacking. The penalties, the stack and the choice of what it keeps
come from inner folds of the training questions alone.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import normalize

from cotgraph.arrays import Floats, Integers
from cotgraph.prediction.features import Matrix

Labels = NDArray[np.bool_]

INNER_FOLDS = 3
# Rows are scaled to about unit length, so that one grid suits every sort.
PENALTY_GRID = (0.1, 1.0, 10.0)


@dataclass(frozen=True)
class Linear:
    scale: Floats
    weights: Floats
    bias: Floats

    def logits(self, features: Matrix) -> Floats:
        return np.asarray(_scaled(features, self.scale) @ self.weights + self.bias)


def folds(
    labels: Labels, questions: Integers, count: int, seed: int
) -> Iterator[tuple[Integers, Integers]]:
    """No question is on both sides of a split."""
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A rare class.
        splits = list(splitter.split(labels, labels, questions))
    return ((train, test) for train, test in splits if len(test))


def _scaled(features: Matrix, scale: Floats) -> Matrix:
    return normalize(features.multiply(scale).tocsr()) if issparse(features) else features * scale


def _fit(features: Matrix, labels: Labels, penalties: Sequence[float]) -> list[Linear]:
    """A model for each inverse penalty, each starting from the one before."""
    if issparse(features):
        traces_with = np.bincount(features.indices, minlength=features.shape[1])
        scale = (traces_with > 1) * (1 + np.log((1 + len(labels)) / (1 + traces_with)))
    else:
        spread = features.std(axis=0)
        scale = (spread > 1e-9) / (np.maximum(spread, 1e-9) * np.sqrt(features.shape[1]))
    used = np.flatnonzero(scale)
    if not len(used) or labels.all() or not labels.any():
        odds = (labels.sum() + 0.5) / ((~labels).sum() + 0.5)
        return [Linear(scale, np.zeros_like(scale), np.log([odds])) for _ in penalties]
    inputs = _scaled(features, scale)[:, used]
    centre = np.zeros(len(used)) if issparse(inputs) else inputs.mean(axis=0)
    inputs = inputs if issparse(inputs) else inputs - centre
    model, fitted = LogisticRegression(warm_start=True, max_iter=200), []
    for penalty in penalties:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(C=penalty).fit(inputs, labels)
        weights = np.zeros_like(scale)
        weights[used] = model.coef_[0]
        fitted.append(Linear(scale, weights, model.intercept_ - centre @ model.coef_[0]))
    return fitted


def fit_stack(held_out: Sequence[Floats], labels: Labels) -> Linear:
    """A model of some sorts' logits, less those that it would weigh against themselves."""
    logits = np.column_stack(held_out)
    while (stack := _fit(logits, labels, [1.0])[0]).weights.min() < 0:
        logits[:, stack.weights.argmin()] = 0
    return stack


def fit_evidence(
    features: Mapping[str, Matrix], labels: Labels, questions: Integers, seed: int
) -> tuple[dict[str, Linear], dict[str, Floats]]:
    """By sort of evidence: the model whose penalty does best on inner folds, and those logits."""
    inner = list(folds(labels, questions, INNER_FOLDS, seed))
    models, held_out = {}, {}
    for sort, matrix in features.items():
        logits = np.empty((len(PENALTY_GRID), len(labels)))
        for train, test in inner:
            tried = _fit(matrix[train], labels[train], PENALTY_GRID)
            logits[:, test] = [model.logits(matrix[test]) for model in tried]
        best = int(np.argmin(np.logaddexp(0, np.where(labels, -logits, logits)).mean(axis=1)))
        (models[sort],) = _fit(matrix, labels, [PENALTY_GRID[best]])
        held_out[sort] = logits[best]
    return models, held_out
