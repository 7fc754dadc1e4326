"""Putting a run's graphs to work: embedding, prediction and selection."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.insights.embedding import embed_run, require_shared_codebook
from cotgraph.insights.prediction import evaluate, labelled_traces
from cotgraph.insights.predictor import check_predictor_destination, save_predictor, score_run
from cotgraph.insights.selection import select_traces, write_examples
from cotgraph.options import EmbedOptions, PredictOptions, SelectOptions
from cotgraph.runs.embedding import Embedding, find_embedding
from cotgraph.runs.folder import locked
from cotgraph.runs.stored import RunPath, StoredRun
from cotgraph.traces.writing import check_destination
from cotgraph.workflows.report import refresh_report

logger = logging.getLogger(__name__)


def embed(run: RunPath, **options: Any) -> pd.DataFrame:
    """Learn and store an embedding of each trace's graph, and add its views to the report.

    Returns a row for each trace, with its `unusualness`. `attrs["length_share"]` is the share of
    the embedding's variance that length explains, and `Run.embeddings()` has the vectors.
    """
    stored = StoredRun(run)
    embedding = _embed(stored, EmbedOptions.check(options))
    table = stored.traces[["trace_id", "group"]].assign(
        steps=np.diff(stored.offsets), unusualness=embedding.unusualness
    )
    table.attrs["length_share"] = embedding.length_share
    return table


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


def predict(run: RunPath, **options: Any) -> pd.DataFrame:
    """Cross-validated AUROC for `correct`, a row for each kind of evidence.

    `save=folder` also stores a predictor. With `predictor=folder`, the result is instead that
    predictor's `score` for each trace, and the run needs no labels.
    """
    settings, stored = PredictOptions.check(options), StoredRun(run)
    require_shared_codebook(stored, "predict")
    if settings.predictor and settings.save:
        raise CotgraphError("--save fits a predictor and --predictor uses one. Give only one.")
    if settings.predictor:
        return score_run(stored, Path(settings.predictor).expanduser())
    if folder := Path(settings.save).expanduser() if settings.save else None:
        check_predictor_destination(folder)
    data = labelled_traces(stored, settings.seed)
    embedding = _ensure_embedding(stored, settings.seed)
    table = evaluate(stored, embedding, data, settings.seed)
    if folder:
        save_predictor(stored, embedding, data, settings.seed, folder)
    return table


def select(run: RunPath, n: int, *, out: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Write n traces to `out` as chat-format JSON Lines, for fine-tuning.

    Returns their means beside those of a random and a longest-first choice.
    """
    settings, stored = SelectOptions.check(options), StoredRun(run)
    path = check_destination(out, [".jsonl"])
    if settings.by == "diversity":
        _ensure_embedding(stored, settings.seed)
    chosen, comparison = select_traces(stored, n, settings)
    write_examples(stored.traces.iloc[chosen], path)
    return comparison
