"""Putting a run's graphs to work: embedding, prediction and selection."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.filenames import FilePath, new_file, require_empty
from cotgraph.insights.embedding import embed_run, require_shared_codebook
from cotgraph.insights.prediction import evaluate, labelled_traces
from cotgraph.insights.predictor import save_predictor, score_run
from cotgraph.insights.selection import check_criterion, select_traces, write_examples
from cotgraph.keywords import takes
from cotgraph.options import EmbedOptions, PredictOptions, SelectOptions
from cotgraph.runs.embedding import Embedding, find_embedding
from cotgraph.runs.folder import locked
from cotgraph.runs.stored import StoredRun
from cotgraph.workflows.report import refresh_report

logger = logging.getLogger(__name__)


@takes(EmbedOptions)
def embed(run: FilePath, **keywords: Any) -> pd.DataFrame:
    """Learn and store an embedding of each trace's graph, and add its views to the report.

    Returns a row for each trace, with its `unusualness`. `attrs["length_share"]` is the share of
    the embedding's variance that length explains, and `Run.embeddings()` has the vectors.
    """
    options, stored = EmbedOptions.check(keywords), StoredRun(run)
    embedding = _embed(stored, options)
    table = stored.traces[["trace_id", "group", "question"]].assign(
        steps=np.diff(stored.offsets), unusualness=embedding.unusualness
    )
    table.attrs["length_share"] = embedding.length_share
    return table


@takes(PredictOptions)
def predict(run: FilePath, **keywords: Any) -> pd.DataFrame:
    """Cross-validated AUROC for `correct`, a row for each kind of evidence.

    With a `predictor`, the run needs no labels. The result is then a row for each trace, with its
    `score`, its `final_answer`, and whether it is the `best` of its question.
    """
    options, stored = PredictOptions.check(keywords), StoredRun(run)
    require_shared_codebook(stored, "predict")
    if options.predictor and options.save:
        raise CotgraphError("--save fits a predictor and --predictor uses one. Give only one.")
    if options.predictor:
        return score_run(stored, Path(options.predictor))
    if options.save:
        require_empty(Path(options.save), "empty")
    data = labelled_traces(stored, options.seed)
    embedding = _ensure_embedding(stored, options.seed)
    table = evaluate(stored, embedding, data, options.seed)
    if options.save:
        save_predictor(stored, embedding, data, options.seed, Path(options.save))
    return table


@takes(SelectOptions)
def select(run: FilePath, n: int, *, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Write n traces to `out` as chat-format JSON Lines, for fine-tuning.

    Returns their means beside those of a random and a longest-first choice.
    """
    options, stored = SelectOptions.check(keywords), StoredRun(run)
    check_criterion(options)
    path = new_file(out, [".jsonl"])
    if options.by == "diversity":
        _ensure_embedding(stored, options.seed)
    chosen, choices = select_traces(stored, n, options)
    write_examples(stored.traces.iloc[chosen], path)
    return choices


def _embed(run: StoredRun, options: EmbedOptions) -> Embedding:
    with locked(run.folder):
        embedding = embed_run(run, options)
        refresh_report(run)
    return embedding


def _ensure_embedding(run: StoredRun, seed: int) -> Embedding:
    if embedding := find_embedding(run):
        return embedding
    logger.info("This run has no embedding yet, so one is learned first.")
    return _embed(run, EmbedOptions(seed=seed))
