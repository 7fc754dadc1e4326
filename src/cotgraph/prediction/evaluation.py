"""How well each sort of evidence predicts that a trace is right, by cross-validation."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.embedding.learning import untrained_vectors
from cotgraph.embedding.stored import Embedding
from cotgraph.errors import CotgraphError
from cotgraph.prediction.agreement import ballots_of
from cotgraph.prediction.auroc import auroc_columns
from cotgraph.prediction.best_of_n import best_of_n
from cotgraph.prediction.classifiers import Labels, fit_evidence, folds, stacked_logits
from cotgraph.prediction.features import (
    TEXT,
    TEXT_AND_GRAPH,
    FeatureSet,
    Matrix,
    mean_vectors,
    node_histograms,
)
from cotgraph.progress import progress_bar
from cotgraph.runs.stored import RunFolder

logger = logging.getLogger(__name__)

FOLDS = 5
FEWEST_OF_EACH = 5
MOST_TRACES = 20_000
ROWS = (
    *TEXT,
    "text",
    "mean_vector",
    "node_histogram",
    "graph_metrics",
    "untrained_embedding",
    "graph_embedding",
    "text+graph",
    "text_metrics",
    "kinds",
    "agreement",
    "all",
)


@dataclass(frozen=True)
class Labelled:
    rows: Integers
    traces: pd.DataFrame
    labels: Labels
    questions: Integers
    ballots: pd.DataFrame
    """Of all the run's traces: one with no label votes too."""


def labelled_traces(run: RunFolder, seed: int) -> Labelled:
    traces = run.traces[run.traces["correct"].notna()]
    by_label = [
        traces["question_id"][traces["correct"] == label].nunique() for label in (True, False)
    ]
    if min(by_label) < FEWEST_OF_EACH:
        raise CotgraphError(
            f"predict needs right and wrong traces on {FEWEST_OF_EACH} questions each, and "
            f"{run.folder} has them on {by_label[0]} and {by_label[1]}. To label them:\n"
            f"  cotgraph grade {run.folder} --out graded.jsonl\n"
            f"  cotgraph analyze graded.jsonl --out {run.folder}"
        )
    if len(traces) > MOST_TRACES:
        logger.warning(f"Using whole questions at random, up to {MOST_TRACES:,} traces.")
        sizes = traces["question_id"].value_counts().sample(frac=1, random_state=seed)
        traces = traces[traces["question_id"].isin(sizes.index[sizes.cumsum() <= MOST_TRACES])]
    return Labelled(
        traces.index.to_numpy(),
        traces,
        traces["correct"].to_numpy(bool),
        pd.factorize(traces["question_id"])[0],
        ballots_of(run.traces),
    )


def evaluate(run: RunFolder, embedding: Embedding, data: Labelled, seed: int) -> pd.DataFrame:
    codebook, rows = embedding.codebook, data.rows
    portable = FeatureSet.of(run, data.ballots)
    features = portable.matrices(run, codebook, embedding.vectors, data.ballots, rows)
    stacks = {"text": TEXT, "text+graph": TEXT_AND_GRAPH, "all": tuple(features)}
    features["node_histogram"] = node_histograms(run, codebook, rows)
    untrained = untrained_vectors(run.paths(codebook).take(rows), embedding.node_features, seed)
    features["untrained_embedding"] = untrained.astype(float)
    if (means := mean_vectors(run, codebook, rows)) is not None:
        features["mean_vector"] = means
    else:
        logger.warning("This run lacks its vectors, so mean_vector is left out.")
    scores, fold_of = cross_validate(features, stacks, data, seed)
    table = auroc_table(scores, fold_of, data, seed)
    return table.assign(**best_of_n(scores, data.traces, data.ballots.iloc[rows]))


def cross_validate(
    features: Mapping[str, Matrix], stacks: Mapping[str, Sequence[str]], data: Labelled, seed: int
) -> tuple[dict[str, Floats], Integers]:
    """Each trace's scores from models that never saw its question, and its fold."""
    scores = {name: np.empty(len(data.rows)) for name in ROWS if name in features or name in stacks}
    fold_of = np.empty(len(data.rows), np.int64)
    with progress_bar("Cross-validating", FOLDS, "folds") as advance:
        for fold, (train, test) in enumerate(folds(data.labels, data.questions, FOLDS, seed)):
            seen = {sort: matrix[train] for sort, matrix in features.items()}
            unseen = {sort: matrix[test] for sort, matrix in features.items()}
            fitted = fit_evidence(seen, data.labels[train], data.questions[train], seed)
            for sort, model in fitted.models.items():
                scores[sort][test] = model.logits(unseen[sort])
            for name, sorts in stacks.items():
                stack = fitted.stack(sorts)
                scores[name][test] = stacked_logits(fitted.models, stack, sorts, unseen)
            fold_of[test] = fold
            advance()
    return scores, fold_of


def auroc_table(
    scores: Mapping[str, Floats], fold_of: Integers, data: Labelled, seed: int
) -> pd.DataFrame:
    """Only traces of one fold are ranked against each other: each fold has its own model."""
    groups = pd.factorize(data.traces["group"])[0]
    overall, within = (
        auroc_columns(scores, data.labels, strata, data.questions, seed)
        for strata in (fold_of, groups * FOLDS + fold_of)
    )
    table = overall.join(within.add_prefix("within_")).reset_index(names="features")
    return table.assign(n=len(data.rows))
