"""Predicting which traces are right."""

from typing import Any

import pandas as pd

from cotgraph.embedding.learning import ensure_embedding, require_shared_codebook
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.prediction.evaluation import evaluate, labelled_traces
from cotgraph.prediction.options import PredictOptions
from cotgraph.prediction.predictor import require_free, save_predictor, score_run
from cotgraph.runs.stored import RunFolder
from cotgraph.saving import FilePath, as_path


@takes(PredictOptions)
def predict(run: FilePath, **keywords: Any) -> pd.DataFrame:
    """Cross-validated AUROC for `correct`, a row for each sort of evidence.

    With a `predictor`, the run needs no labels. The result is then a row for each trace, with its
    `score`, its `final_answer`, and whether it is the `best` of its question.
    """
    options, stored = PredictOptions.check(keywords), RunFolder(run)
    require_shared_codebook(stored, "predict")
    if options.predictor and options.save:
        raise CotgraphError("--save fits a predictor and --predictor uses one. Give only one.")
    if options.predictor:
        return score_run(stored, as_path(options.predictor, "predictor"))
    folder = as_path(options.save, "save") if options.save else None
    if folder:
        require_free(folder, stored, options.seed)
    data = labelled_traces(stored, options.seed)
    embedding = ensure_embedding(stored, options.seed)
    table = evaluate(stored, embedding, data, options.seed)
    if folder:
        save_predictor(stored, embedding, data, options.seed, folder)
    return table
