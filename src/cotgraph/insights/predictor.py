"""A fitted `text+graph` predictor as a folder of JSON and safetensors, to score other runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import expit

from cotgraph.atomic import replacing, writing
from cotgraph.errors import CotgraphError
from cotgraph.insights.classifiers import Linear, fit_kinds, stacked_logits
from cotgraph.insights.embedding import embed_paths
from cotgraph.insights.features import TEXT_AND_GRAPH, portable_features
from cotgraph.insights.prediction import Labelled
from cotgraph.runs.embedding import EMBEDDER, Embedding
from cotgraph.runs.stored import StoredRun

FORMAT = 1
DESCRIPTION = "predictor.json"
WEIGHTS = "predictor.safetensors"
TRACES_AT_ONCE = 5000


def check_predictor_destination(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise CotgraphError(f"{folder} exists already. Delete it, or choose another --save.")


def save_predictor(
    run: StoredRun, embedding: Embedding, data: Labelled, seed: int, folder: Path
) -> None:
    """Fitted on all the labelled traces."""
    groups = run.analysis.groups
    features = portable_features(
        run, embedding.codebook, data.rows, groups, embedding.vectors[data.rows]
    )
    fitted = fit_kinds(features, data.labels, data.questions, seed)
    models = fitted.models | {"stack": fitted.stack(TEXT_AND_GRAPH)}
    arrays = {
        f"{name}.{part}": array
        for name, model in models.items()
        for part, array in vars(model).items()
    }
    with writing(folder / WEIGHTS):
        shutil.copytree(run.folder / EMBEDDER, folder / "embedder")
        (folder / WEIGHTS).write_bytes(save(arrays | {"meanings": embedding.meanings}))
    with replacing(folder / DESCRIPTION) as draft:
        draft.write_text(
            json.dumps(
                {"format": FORMAT, "codebook": embedding.codebook.hash, "groups": groups}, indent=2
            )
        )


def score_run(run: StoredRun, folder: Path) -> pd.DataFrame:
    """Each trace's estimated chance of being right."""
    from cotgraph.ddgae.embedder import GraphEmbedder

    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if description["format"] > FORMAT:
            raise CotgraphError(f"{folder} is a predictor of a newer format. Upgrade cotgraph.")
        arrays = load_file(folder / WEIGHTS)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise CotgraphError(
            f"{folder} is not a whole predictor. Make one with `predict --save`."
        ) from error
    codebook = next(
        (book for book in run.analysis.codebooks if book.hash == description["codebook"]), None
    )
    if codebook is None:
        raise CotgraphError(
            f"{run.folder} does not use the codebook that this predictor was fitted on. Analyze "
            "its traces with --codebook and the predictor's run."
        )
    models = {
        name: Linear(*(arrays[f"{name}.{part}"] for part in ("scale", "weights", "bias")))
        for name in (*TEXT_AND_GRAPH, "stack")
    }
    embedded = embed_paths(
        GraphEmbedder.load(folder / "embedder"), run.paths(codebook), arrays["meanings"]
    )
    logits = []
    for rows in np.array_split(np.arange(len(embedded)), 1 + len(embedded) // TRACES_AT_ONCE):
        features = portable_features(run, codebook, rows, description["groups"], embedded[rows])
        # A group that the predictor never saw counts as the average of those that it did.
        features["group"][~features["group"].any(axis=1)] = 1 / len(description["groups"])
        logits.append(stacked_logits(models, models["stack"], TEXT_AND_GRAPH, features))
    return run.traces[["trace_id", "group", "question_id", "correct"]].assign(
        score=expit(np.concatenate(logits))
    )
