"""The fitted model `all` as a folder of JSON and safetensors, to score other runs."""

import logging
import shutil
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import expit

from cotgraph.arrays import Integers
from cotgraph.ddgae.embedder import GraphEmbedder
from cotgraph.embedding.learning import embed_paths
from cotgraph.embedding.stored import EMBEDDER, find_embedding
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.prediction.classifiers import Linear, fit_evidence, fit_stack
from cotgraph.prediction.features import Evidence, FeatureSet
from cotgraph.runs import upgrade
from cotgraph.runs.folder import LOCK
from cotgraph.runs.stored import RunFolder
from cotgraph.saving import exclusive, finish_swap, locate, require_empty, swapping, writing

logger = logging.getLogger(__name__)

DESCRIPTION = "predictor.json"
WEIGHTS = "predictor.safetensors"
TRACES_AT_ONCE = 5000
_REMEDY = "Make a predictor with `predict --save`."


def require_free(folder: Path, run: RunFolder, seed: int) -> None:
    """It must be empty, or hold what the same command wrote, which may have been stopped."""
    description = locate(folder, DESCRIPTION)
    if not description.is_file():
        require_empty(folder, "empty")
        return
    remedy = "Choose a new or empty folder."
    if upgrade.PREDICTOR.read(description, remedy).get("source") != _source(run, seed):
        raise CotgraphError(f"{folder} holds another predictor, so it was left alone. {remedy}")


def save_predictor(evidence: Evidence, rows: Integers, seed: int, folder: Path) -> None:
    """Fit `all` on these labelled traces, and store it."""
    run, features = evidence.run, FeatureSet.of(evidence)
    traces, matrices = run.traces.iloc[rows], features.matrices(evidence, rows)
    labels, questions = traces["correct"].to_numpy(bool), pd.factorize(traces["question_id"])[0]
    models, held_out = fit_evidence(matrices, labels, questions, seed)
    models["stack"] = fit_stack(list(held_out.values()), labels)
    arrays = {f"{name}.{part}": x for name in models for part, x in vars(models[name]).items()}
    description = asdict(features) | {
        "evidence": list(matrices),
        "codebook": evidence.codebook.hash,
        "source": _source(run, seed),
    }
    with exclusive(folder / LOCK, folder):
        require_free(folder, run, seed)
        finish_swap(folder)
        with swapping(folder) as draft, writing(draft / WEIGHTS):
            if embedding := find_embedding(run):
                shutil.copytree(run.folder / EMBEDDER, draft / "embedder")
                arrays["meanings"] = embedding.node_features
            (draft / WEIGHTS).write_bytes(save(arrays))
            upgrade.PREDICTOR.write(draft / DESCRIPTION, description)


def _source(run: RunFolder, seed: int) -> str:
    """The same only if the predictor would come out the same."""
    embedding = find_embedding(run)
    return digest(run.analysis.id, embedding and embedding.vectors.tobytes(), seed, *run.metrics)


def _load(folder: Path, run: RunFolder) -> tuple[FeatureSet, dict[str, Linear], Evidence]:
    """A predictor's features, its model of each sort and their `stack`, and the run's evidence."""
    record = upgrade.PREDICTOR.read(folder / DESCRIPTION, _REMEDY)
    try:
        arrays = load_file(folder / WEIGHTS)
        models = {
            name: Linear(*(arrays[f"{name}.{part.name}"] for part in fields(Linear)))
            for name in (*record["evidence"], "stack")
        }
        features = FeatureSet(*(record[part.name] for part in fields(FeatureSet)))
        node_features = arrays["meanings"] if "graph_embedding" in models else None
        codebook = run.codebook_with(record["codebook"])
    except (OSError, SafetensorError, KeyError) as error:
        raise CotgraphError(f"{folder} is incomplete or damaged. {_REMEDY}") from error
    if codebook is None:
        raise CotgraphError(
            f"{run.folder} does not use the codebook that this predictor was fitted on. "
            "Analyze its traces with --codebook and the predictor's run."
        )
    needed = (name for names in features.metrics.values() for name in names)
    if lacking := [name for name in needed if name not in run.metrics]:
        raise CotgraphError(
            f"This predictor needs {', '.join(lacking)}, which {run.folder} lacks. Analyze "
            "its traces with the same kinds and version of cotgraph as the predictor's run."
        )
    embedded = None
    if node_features is not None:
        embedder = GraphEmbedder.load(folder / "embedder")
        embedded = embed_paths(embedder, run.paths(codebook), node_features)
    return features, models, Evidence(run, codebook, embedded)


def score_run(run: RunFolder, folder: Path) -> pd.DataFrame:
    """Each trace's estimated chance of being right, and whether it is its question's best."""
    features, models, evidence = _load(folder, run)
    stack = models.pop("stack")
    if new := [group for group in run.analysis.groups if group not in features.groups]:
        logger.warning(
            f"The predictor never saw {', '.join(new)}. Its scores there may rank traces well, "
            "but are no fair chances."
        )
    answers, logits = evidence.answers, []
    for rows in np.array_split(np.arange(len(answers)), 1 + len(answers) // TRACES_AT_ONCE):
        matrices = features.matrices(evidence, rows)
        by_sort = [model.logits(matrices[sort]) for sort, model in models.items()]
        logits.append(stack.logits(np.column_stack(by_sort)))
    table = run.traces[["trace_id", "group", "question_id", "question", "correct"]].assign(
        final_answer=answers["final_answer"], score=expit(np.concatenate(logits))
    )
    return table.assign(best=table.index.isin(table["score"].groupby(answers["attempts"]).idxmax()))
