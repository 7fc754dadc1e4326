"""How well each sort of evidence predicts that a trace is right, by cross-validation."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.embedding import learning
from cotgraph.embedding.options import EmbedOptions
from cotgraph.embedding.stored import find_embedding
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.prediction.accuracy import auroc_columns, best_of_n_columns, question_weights
from cotgraph.prediction.classifiers import Labels, fit_evidence, fit_stack, folds
from cotgraph.prediction.features import Evidence, FeatureSet, Matrix
from cotgraph.prediction.options import PredictOptions
from cotgraph.prediction.predictor import require_free, save_predictor, score_run
from cotgraph.progress import progress_bar
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.stored import RunFolder, open_with_shared_codebook
from cotgraph.saving import FilePath, as_path

logger = logging.getLogger(__name__)

FOLDS = 5
FEWEST_OF_EACH = 5
MOST_TRACES = 20_000
TEXT = ("group", "length", "tfidf")
ROWS = ("length", "text", "agreement", "graph_metrics", "graph_embedding", "all")
DETAILED_ROWS = (
    *(*TEXT, "text", "mean_vector", "node_histogram", "graph_metrics", "untrained_embedding"),
    *("graph_embedding", "text+graph", "text_metrics", "kinds", "agreement", "all"),
)


@takes(PredictOptions)
def predict(run: FilePath, **keywords: Any) -> pd.DataFrame:
    """Cross-validated AUROC for `correct`, and best of n: a row for each sort of evidence.

    With a `predictor`, the run needs no labels. The result is then a row for each trace, with its
    `score`, its `final_answer`, and whether it is the `best` of its question.
    """
    options, stored = PredictOptions.check(keywords), open_with_shared_codebook(run)
    if options.predictor and options.save:
        raise CotgraphError("--save fits a predictor and --predictor uses one. Give only one.")
    if options.predictor:
        return score_run(stored, as_path(options.predictor, "predictor"))
    rows = _labelled_rows(stored, options.seed)
    if folder := as_path(options.save, "save") if options.save else None:
        require_free(folder, stored, options.seed)
    if options.embedding:
        learning.ensure_embedding(stored, EmbedOptions(seed=options.seed))
    embedding = find_embedding(stored)
    codebook = embedding.codebook if embedding else chosen_codebook(stored)
    evidence = Evidence(stored, codebook, embedding.vectors if embedding else None)
    table = evaluate(evidence, rows, options)
    if folder:
        save_predictor(evidence, rows, options.seed, folder)
    return table


def _labelled_rows(run: RunFolder, seed: int) -> Integers:
    traces = run.traces[run.traces["correct"].notna()]
    right, wrong = (traces["question_id"][traces["correct"] == x].nunique() for x in (True, False))
    if min(right, wrong) < FEWEST_OF_EACH:
        raise CotgraphError(
            f"predict needs right and wrong traces on {FEWEST_OF_EACH} questions each, and "
            f"{run.folder} has them on {right} and {wrong}. To label them:\n"
            f"  cotgraph grade {run.folder} --out graded.jsonl\n"
            f"  cotgraph analyze graded.jsonl --out {run.folder}"
        )
    if len(traces) > MOST_TRACES:
        logger.info(f"Using whole questions at random, up to {MOST_TRACES:,} traces.")
        sizes = traces["question_id"].value_counts().sample(frac=1, random_state=seed)
        traces = traces[traces["question_id"].isin(sizes.index[sizes.cumsum() <= MOST_TRACES])]
    return traces.index.to_numpy()


def evaluate(evidence: Evidence, rows: Integers, options: PredictOptions) -> pd.DataFrame:
    """The table of `predict`, from these rows. A trace with no label still has its vote."""
    traces = evidence.run.traces[["group", "question_id", "text", "correct"]]
    traces = traces.join(evidence.answers).iloc[rows]
    labels, questions = traces["correct"].to_numpy(bool), pd.factorize(traces["question_id"])[0]
    features = FeatureSet.of(evidence).matrices(evidence, rows)
    graph = [sort for sort in features if sort.startswith("graph_")]
    stacks = {"text": [*TEXT], "text+graph": [*TEXT, *graph], "all": [*features]}
    if options.detailed:
        features |= _baselines(evidence, rows, options.seed)
    scores, fold_of = _cross_validate(features, stacks, labels, questions, options.seed)
    names = DETAILED_ROWS if options.detailed else ROWS
    scores = {name: scores[name] for name in names if name in scores}

    weights, groups = question_weights(questions, options.seed), pd.factorize(traces["group"])[0]
    # Only traces of one fold are ranked against each other: each fold has another model.
    overall = auroc_columns(scores, labels, fold_of, weights, questions)
    within = auroc_columns(scores, labels, groups * FOLDS + fold_of, weights, questions)
    table = overall.join(within.add_prefix("within_")).assign(n=len(rows))
    table = table.join(best_of_n_columns(scores, traces, weights, questions))
    return table.reset_index(names="features")


def _baselines(evidence: Evidence, rows: Integers, seed: int) -> dict[str, Matrix]:
    """Plainer ways to use the nodes and the vectors than a graph's metrics or its embedding."""
    run, codebook = evidence.run, evidence.codebook
    found = {"node_histogram": evidence.node_histograms(rows)}
    if (means := evidence.mean_vectors(rows)) is not None:
        found["mean_vector"] = means
    else:
        logger.warning("This run lacks its vectors, so mean_vector is left out.")
    if evidence.embedded is not None:
        embedder, nodes = learning.train_embedder(run, codebook, EmbedOptions(epochs=0, seed=seed))
        vectors = learning.embed_paths(embedder, run.paths(codebook).take(rows), nodes)
        found["untrained_embedding"] = vectors.astype(float)
    return found


def _cross_validate(
    features: Mapping[str, Matrix],
    stacks: Mapping[str, Sequence[str]],
    labels: Labels,
    questions: Integers,
    seed: int,
) -> tuple[dict[str, Floats], Integers]:
    """Each trace's scores from models that never saw its question, and its fold."""
    scores = {name: np.empty(len(labels)) for name in (*features, *stacks)}
    fold_of = np.empty(len(labels), np.int64)
    with progress_bar("Cross-validating", FOLDS, "folds") as advance:
        for fold, (train, test) in enumerate(folds(labels, questions, FOLDS, seed)):
            seen = {sort: matrix[train] for sort, matrix in features.items()}
            models, held_out = fit_evidence(seen, labels[train], questions[train], seed)
            for sort, model in models.items():
                scores[sort][test] = model.logits(features[sort][test])
            for name, sorts in stacks.items():
                stack = fit_stack([held_out[sort] for sort in sorts], labels[train])
                logits = np.column_stack([scores[sort][test] for sort in sorts])
                scores[name][test] = stack.logits(logits)
            fold_of[test] = fold
            advance()
    return scores, fold_of
