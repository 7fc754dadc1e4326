"""Fitting a run's codebooks, and giving every step its node, a shard at a time."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Integers
from cotgraph.hashing import digest
from cotgraph.progress import progress_bar
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.vectors.shards import Arrays, VectorStore, nodes_names, vectors_name
from cotgraph.topology.codebook import assign_nodes, fit_codebook, sample_rows
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths

logger = logging.getLogger(__name__)

STEPS_PER_NODE = 10

# (1, k, width) where all groups share a codebook, else (groups, k, width).
Centroids = NDArray[np.float32]


@dataclass(frozen=True)
class StoredSteps:
    """A run's step vectors, and for each trace which set of centroids it belongs to."""

    store: VectorStore
    centroid_sets: Integers

    @cached_property
    def sets_by_step(self) -> Integers:
        return np.repeat(self.centroid_sets, np.diff(self.store.offsets))


def affordable_ks(ks: Sequence[int], steps: int) -> list[int]:
    most = max(1, steps // STEPS_PER_NODE)
    for k in ks:
        if k > most:
            logger.warning(
                f"k is lowered from {k} to {most}, so that {steps:,} steps give at least "
                f"{STEPS_PER_NODE} a node."
            )
    return sorted({min(k, most) for k in ks})


def fit_codebooks(
    steps: StoredSteps, depths: Mapping[int, float], ks: Sequence[int], seed: int, device: str
) -> dict[Codebook, Centroids]:
    """One codebook for each layer and k."""
    ks = affordable_ks(ks, int(np.bincount(steps.sets_by_step).min()))
    codebooks = {}
    with progress_bar("Clustering", len(depths) * len(ks), "codebooks") as advance:
        for layer, depth in depths.items():
            for k in ks:
                centroids = fit_centroids([steps], layer, k, seed, device)
                codebook = Codebook(depth=depth, layer=layer, k=k, hash=digest(centroids.tobytes()))
                codebooks[codebook] = centroids
                advance()
    return codebooks


def fit_centroids(
    runs: Sequence[StoredSteps], layer: int, k: int, seed: int, device: str
) -> Centroids:
    """Each set of centroids, from a sample of its steps in all of these runs."""
    sets = np.concatenate([run.sets_by_step for run in runs])
    firsts = np.cumsum([0, *(len(run.sets_by_step) for run in runs)])
    fitted = []
    for number in range(sets.max() + 1):
        rows = np.flatnonzero(sets == number)
        rows = rows[sample_rows(len(rows), k, seed)]
        by_run = np.split(rows, np.searchsorted(rows, firsts[1:-1]))
        sample = [
            run.store.gather(vectors_name(layer), some - first)
            for run, some, first in zip(runs, by_run, firsts, strict=False)
        ]
        whole = np.concatenate(sample) if len(sample) > 1 else sample[0]
        fitted.append(fit_codebook(whole, k, seed, device))
    return np.stack(fitted)


@dataclass(frozen=True)
class CodebookOnDisk:
    """A codebook for traces whose vectors are stored, so that no observer is needed."""

    steps: StoredSteps
    layer: int
    centroids: Centroids

    def graphs(self) -> Graphs:
        paths = Paths(self.arrays["nodes"], self.steps.store.offsets)
        return Graphs(paths, list(self.centroids), self.steps.centroid_sets)

    @cached_property
    def arrays(self) -> Arrays:
        """The `centroids`, and for each step its `nodes` and `distances` from them."""
        store, sets = self.steps.store, self.steps.sets_by_step
        nodes, distances = np.empty(len(sets), np.int32), np.empty(len(sets), np.float32)
        done = np.zeros(len(store.offsets) - 1, bool)
        name = vectors_name(self.layer)
        for rows, arrays in store.stream([name], done):
            for number in np.unique(sets[rows]):
                inside = sets[rows] == number
                placed = assign_nodes(arrays[name][inside], self.centroids[number])
                nodes[rows[inside]], distances[rows[inside]] = placed
        for rows, arrays in store.stream(nodes_names(digest(self.centroids.tobytes())), done):
            nodes[rows], distances[rows] = arrays.values()
        store.require(done, name)
        return {"centroids": self.centroids, "nodes": nodes, "distances": distances}
