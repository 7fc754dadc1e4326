"""The stored embedding of a run's graphs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from cotgraph.arrays import Vectors
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.saving import write_file

FOLDER = "embedding"
EMBEDDER = f"{FOLDER}/model"
EMBEDDINGS = f"{FOLDER}/traces.safetensors"
NEIGHBOURS = 5
# By field, its stored name.
_ARRAYS = {"vectors": "vectors", "unusualness": "unusualness", "node_features": "meanings"}


@dataclass(frozen=True)
class Embedding:
    codebook: Codebook
    vectors: Vectors
    """A row for each trace."""
    unusualness: NDArray[np.float32]
    """Each trace's mean distance to its `NEIGHBOURS` nearest."""
    node_features: Vectors
    """A row for each node: its centroid, as the embedder was shown it."""
    length_share: float
    """The share of the vectors' variance that the number of steps explains."""


def write_embedding(run: RunFolder, embedding: Embedding) -> None:
    """Store it in a run whose lock is held."""
    facts = {
        "traces": run.traces_hash,
        "codebook": embedding.codebook.hash,
        "length_share": repr(embedding.length_share),
    }
    arrays = {key: np.ascontiguousarray(getattr(embedding, name)) for name, key in _ARRAYS.items()}
    write_file(run.folder / EMBEDDINGS, save(arrays, facts))


def find_embedding(run: RunFolder) -> Embedding | None:
    """None if there is none, or if it was made for other traces or another codebook."""

    def read(path: Path) -> Embedding | None:
        with safe_open(path, framework="numpy") as file:
            facts = file.metadata()
            codebook = run.codebook_with(facts["codebook"])
            if not codebook or facts["traces"] != run.traces_hash:
                return None
            arrays = {name: file.get_tensor(key) for name, key in _ARRAYS.items()}
        return Embedding(codebook, **arrays, length_share=float(facts["length_share"]))

    return run.load(EMBEDDINGS, read, "Run embed again.") if run.has(EMBEDDINGS) else None
