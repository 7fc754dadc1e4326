"""How well each kind of evidence predicts that a trace is right, by cross-validation."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.generation.grading import answers_of
from cotgraph.insights.classifiers import Floats, Labels, fit_kinds, folds, stacked_logits
from cotgraph.insights.features import (
    TEXT,
    TEXT_AND_GRAPH,
    Indices,
    Matrix,
    mean_vectors,
    node_histograms,
    portable_features,
)
from cotgraph.progress import progress_bar
from cotgraph.runs.embedding import Embedding
from cotgraph.runs.stored import StoredRun

logger = logging.getLogger(__name__)

FOLDS = 5
RESAMPLES = 1000
FEWEST_OF_EACH = 5
MOST_TRACES = 20_000
STACKS = {"text": TEXT, "text+graph": TEXT_AND_GRAPH}
ROWS = (
    *TEXT,
    "text",
    "mean_vector",
    "node_histogram",
    "graph_metrics",
    "graph_embedding",
    "text+graph",
)


@dataclass(frozen=True)
class Labelled:
    rows: Indices
    traces: pd.DataFrame
    labels: Labels
    questions: Indices


def labelled_traces(run: StoredRun, seed: int) -> Labelled:
    traces = run.traces[run.traces["correct"].notna()]
    by_label = [
        traces["question_id"][traces["correct"] == label].nunique() for label in (True, False)
    ]
    if min(by_label) < FEWEST_OF_EACH:
        raise CotgraphError(
            f"predict needs right and wrong traces on {FEWEST_OF_EACH} questions each, and "
            f"{run.folder} has them on {by_label[0]} and {by_label[1]}. Label the traces with "
            "`cotgraph grade`, then analyze that file into this run; no trace is read again."
        )
    if len(traces) > MOST_TRACES:
        logger.warning("Using whole questions at random, up to %s traces.", f"{MOST_TRACES:,}")
        sizes = traces["question_id"].value_counts().sample(frac=1, random_state=seed)
        traces = traces[traces["question_id"].isin(sizes.index[sizes.cumsum() <= MOST_TRACES])]
    return Labelled(
        traces.index.to_numpy(),
        traces,
        traces["correct"].to_numpy(bool),
        pd.factorize(traces["question_id"])[0],
    )


def evaluate(run: StoredRun, embedding: Embedding, data: Labelled, seed: int) -> pd.DataFrame:
    codebook, rows = embedding.codebook, data.rows
    features = portable_features(run, codebook, rows, run.analysis.groups, embedding.vectors[rows])
    features["node_histogram"] = node_histograms(run, codebook, rows)
    if (means := mean_vectors(run, codebook, rows)) is not None:
        features["mean_vector"] = means
    else:
        logger.warning("This run lacks its vectors, so mean_vector is left out.")
    scores, fold_of = cross_validate(features, data, seed)
    table = auroc_table(scores, fold_of, data, seed)
    return table.assign(**best_of_n(scores, data))


def cross_validate(
    features: Mapping[str, Matrix], data: Labelled, seed: int
) -> tuple[dict[str, Floats], Indices]:
    """Each trace's scores from models that never saw its question, and its fold."""
    scores = {name: np.empty(len(data.rows)) for name in ROWS if name in features or name in STACKS}
    fold_of = np.empty(len(data.rows), np.int64)
    with progress_bar("Cross-validating", FOLDS, "folds") as advance:
        for fold, (train, test) in enumerate(folds(data.labels, data.questions, FOLDS, seed)):
            fitted = fit_kinds(
                {kind: matrix[train] for kind, matrix in features.items()},
                data.labels[train],
                data.questions[train],
                seed,
            )
            unseen = {kind: matrix[test] for kind, matrix in features.items()}
            for kind, model in fitted.models.items():
                scores[kind][test] = model.logits(unseen[kind])
            for name, kinds in STACKS.items():
                scores[name][test] = stacked_logits(
                    fitted.models, fitted.stack(kinds), kinds, unseen
                )
            fold_of[test] = fold
            advance()
    return scores, fold_of


def auroc_table(
    scores: Mapping[str, Floats], fold_of: Indices, data: Labelled, seed: int
) -> pd.DataFrame:
    """AUROC and its gain over `text`, overall and within groups, with paired intervals."""
    count = data.questions.max() + 1
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count, np.int64), drawn])  # The first row is the data as it is.
    groups = pd.factorize(data.traces["group"])[0]
    table = pd.DataFrame({"features": list(scores)})
    # Only traces of one fold are ranked against each other: each fold has its own model.
    for prefix, strata in (("", fold_of), ("within_", groups * FOLDS + fold_of)):
        areas = {
            name: aurocs(own, data.labels, strata, weights, data.questions)
            for name, own in scores.items()
        }
        gains = {name: own - areas["text"] for name, own in areas.items()}
        for names, values in (
            (("auroc", "ci_low", "ci_high"), areas),
            (("gain", "gain_low", "gain_high"), gains),
        ):
            frame = pd.DataFrame(values)
            columns = (
                frame.iloc[0],
                frame.iloc[1:].quantile(0.025),
                frame.iloc[1:].quantile(0.975),
            )
            for name, column in zip(names, columns, strict=True):
                table[prefix + name] = column.to_numpy()
    return table.assign(n=len(data.rows))


def aurocs(
    scores: Floats, labels: Labels, strata: Indices, weights: Indices, questions: Indices
) -> Floats:
    """For each weighting of questions, how often right outscores wrong within a stratum."""
    levels, level_of = np.unique(
        np.column_stack([strata, scores.round(9)]), axis=0, return_inverse=True
    )
    stratum_of = np.unique(levels[:, 0], return_inverse=True)[1]
    lowest = np.searchsorted(stratum_of, stratum_of)
    areas = np.full(len(weights), np.nan)
    for row, own in enumerate(weights):
        right, wrong = (np.bincount(level_of, own[questions] * side) for side in (labels, ~labels))
        below = wrong.cumsum() - wrong
        if pairs := np.bincount(stratum_of, right) @ np.bincount(stratum_of, wrong):
            areas[row] = right @ (below - below[lowest] + wrong / 2) / pairs
    return areas


def best_of_n(scores: Mapping[str, Floats], data: Labelled) -> dict[str, Any]:
    """The accuracy of taking each question's best-scored trace, beside the plain ways to choose.

    The choice is among one group's traces if groups have several for a question, else among all.
    """
    traces = data.traces.reset_index(drop=True)
    keys = (
        ["group", "question_id"]
        if traces.duplicated(["group", "question_id"]).mean() >= 0.25
        else ["question_id"]
    )
    several = traces.duplicated(keys, keep=False).to_numpy()
    if not several.any():
        return {}
    pools, right = traces.groupby(keys).ngroup()[several], pd.Series(data.labels)[several]

    def accuracy(preference: object) -> float:
        """Ties are shared out, as a random pick among them would be."""
        liking = pd.Series(np.asarray(preference, float).round(9))[several]
        return float(
            right.where(liking == liking.groupby(pools).transform("max"))
            .astype(float)
            .groupby(pools)
            .mean()
            .mean()
        )

    ballots = list(
        zip(
            traces.groupby(keys).ngroup(), (answer for answer, _ in answers_of(traces)), strict=True
        )
    )
    votes = Counter(ballot for ballot in ballots if ballot[1] is not None)
    return {
        "best_of_n": [accuracy(own) for own in scores.values()],
        "random_choice": accuracy(np.zeros(len(traces))),
        "shortest": accuracy(-traces["text"].str.len()),
        "majority_vote": accuracy([votes[ballot] for ballot in ballots]),
        "best_possible": accuracy(data.labels),
    }
