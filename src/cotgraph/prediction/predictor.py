"""The fitted model `all` as a folder of JSON and safetensors, to score other runs."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.special import expit

from cotgraph.arrays import Vectors
from cotgraph.ddgae.embedder import GraphEmbedder
from cotgraph.embedding.learning import embed_paths
from cotgraph.embedding.stored import EMBEDDER, Embedding, find_embedding
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.prediction.agreement import ballots_of
from cotgraph.prediction.classifiers import Linear, fit_evidence, stacked_logits
from cotgraph.prediction.evaluation import Labelled
from cotgraph.prediction.features import FeatureSet
from cotgraph.runs import upgrade
from cotgraph.runs.folder import LOCK
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.saving import exclusive, finish_swap, locate, require_empty, swapping, writing

logger = logging.getLogger(__name__)

DESCRIPTION = "predictor.json"
WEIGHTS = "predictor.safetensors"
TRACES_AT_ONCE = 5000
_REMEDY = "Make a predictor with `predict --save`."


@dataclass(frozen=True)
class Predictor:
    codebook_hash: str
    features: FeatureSet
    evidence: Sequence[str]
    models: dict[str, Linear]
    """One for each sort of evidence, and their `stack`."""
    node_features: Vectors
    embedder: GraphEmbedder

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = upgrade.PREDICTOR.read(folder / DESCRIPTION, _REMEDY)
        try:
            arrays = load_file(folder / WEIGHTS)
            models = {
                name: Linear(*(arrays[f"{name}.{part.name}"] for part in fields(Linear)))
                for name in (*record["evidence"], "stack")
            }
            features = FeatureSet(*(record[part.name] for part in fields(FeatureSet)))
            found = record["codebook"], features, record["evidence"], models, arrays["meanings"]
        except (OSError, SafetensorError, KeyError) as error:
            raise CotgraphError(f"{folder} is incomplete or damaged. {_REMEDY}") from error
        return cls(*found, GraphEmbedder.load(folder / "embedder"))

    def codebook_in(self, run: RunFolder) -> Codebook:
        """Refuses a run that lacks it, or one of the predictor's metrics."""
        codebook = run.codebook_with(self.codebook_hash)
        if codebook is None:
            raise CotgraphError(
                f"{run.folder} does not use the codebook that this predictor was fitted on. "
                "Analyze its traces with --codebook and the predictor's run."
            )
        needed = (name for names in self.features.metrics.values() for name in names)
        if lacking := [name for name in needed if name not in run.metric_table]:
            raise CotgraphError(
                f"This predictor needs {', '.join(lacking)}, which {run.folder} lacks. Analyze "
                "its traces with the same kinds and version of cotgraph as the predictor's run."
            )
        return codebook


def require_free(folder: Path, run: RunFolder, seed: int) -> None:
    """It must be empty, or hold what the same command wrote, which may have been stopped."""
    description = locate(folder, DESCRIPTION)
    if not description.is_file():
        require_empty(folder, "empty")
        return
    remedy = "Choose a new or empty folder."
    source, embedding = (
        upgrade.PREDICTOR.read(description, remedy).get("source"),
        find_embedding(run),
    )
    if not embedding or source != _source(run, embedding, seed):
        raise CotgraphError(f"{folder} holds another predictor, so it was left alone. {remedy}")


def save_predictor(
    run: RunFolder, embedding: Embedding, data: Labelled, seed: int, folder: Path
) -> None:
    """Fit `all` on all the labelled traces, and store it."""
    features = FeatureSet.of(run, data.ballots)
    matrices = features.matrices(
        run, embedding.codebook, embedding.vectors, data.ballots, data.rows
    )
    fitted = fit_evidence(matrices, data.labels, data.questions, seed)
    models = fitted.models | {"stack": fitted.stack(list(matrices))}
    arrays = {
        f"{name}.{part}": array
        for name, model in models.items()
        for part, array in vars(model).items()
    }
    description = asdict(features) | {
        "evidence": list(matrices),
        "codebook": embedding.codebook.hash,
        "source": _source(run, embedding, seed),
    }
    with exclusive(folder / LOCK, folder):
        require_free(folder, run, seed)
        finish_swap(folder)
        with swapping(folder) as draft, writing(draft / WEIGHTS):
            shutil.copytree(run.folder / EMBEDDER, draft / "embedder")
            (draft / WEIGHTS).write_bytes(save(arrays | {"meanings": embedding.node_features}))
            upgrade.PREDICTOR.write(draft / DESCRIPTION, description)


def _source(run: RunFolder, embedding: Embedding, seed: int) -> str:
    """The same only if the predictor would come out the same."""
    return digest(run.analysis.id, embedding.vectors.tobytes(), seed, *run.metric_table)


def score_run(run: RunFolder, folder: Path) -> pd.DataFrame:
    """Each trace's estimated chance of being right, and whether it is its question's best."""
    predictor = Predictor.load(folder)
    codebook, features, models = predictor.codebook_in(run), predictor.features, predictor.models
    if new := [group for group in run.analysis.groups if group not in features.groups]:
        logger.warning(
            f"The predictor never saw {', '.join(new)}. Its scores there may rank traces well, "
            "but are no fair chances."
        )
    embedded = embed_paths(predictor.embedder, run.paths(codebook), predictor.node_features)
    ballots, logits = ballots_of(run.traces), []
    for rows in np.array_split(np.arange(len(embedded)), 1 + len(embedded) // TRACES_AT_ONCE):
        matrices = features.matrices(run, codebook, embedded, ballots, rows)
        logits.append(stacked_logits(models, models["stack"], predictor.evidence, matrices))
    table = run.traces[["trace_id", "group", "question_id", "question", "correct"]].assign(
        final_answer=ballots["final_answer"], score=expit(np.concatenate(logits))
    )
    return table.assign(best=table.index.isin(table["score"].groupby(ballots["contest"]).idxmax()))
