"""Many traces' paths, with the centroids that their nodes stand for, and their graph metrics."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from cotgraph.arrays import Floats, Integers, Nodes, Vectors
from cotgraph.topology.compiled import MEASURES, measure_paths
from cotgraph.topology.paths import Paths

NODES_PER_THREAD_JOB = 10_000


@dataclass(frozen=True)
class Graphs:
    paths: Paths
    centroids: list[Vectors]
    """One set where all traces share a codebook, else several."""
    centroid_sets: Integers
    """For each trace, which of `centroids` its nodes refer to."""
    _distances: dict[int, Floats] = field(default_factory=dict, repr=False)

    @cached_property
    def walks(self) -> Paths:
        return self.paths.walks()

    def with_nodes(self, nodes: Nodes) -> Self:
        """The same steps on other nodes of the same centroids."""
        return replace(self, paths=Paths(nodes, self.paths.offsets))

    def measure(self, paths: Paths, traces: Integers) -> Floats:
        """(paths, MEASURES), for paths that were cut from these traces'. Empty ones get NaN."""
        values = np.full((len(paths), len(MEASURES)), np.nan)
        sets = np.where(paths.lengths > 0, self.centroid_sets[traces], -1)
        for number in np.unique(sets[sets >= 0]):
            if number not in self._distances:
                self._distances[number] = node_distances(self.centroids[number])
            rows = np.flatnonzero(sets == number)
            chosen = paths if len(rows) == len(paths) else paths.take(rows)
            values[rows] = measure_all(chosen, self._distances[number])
        return values


def node_distances(centroids: Vectors) -> Floats:
    """The weight of an edge between any two nodes."""
    centred = centroids - centroids.mean(axis=0, dtype=np.float64)
    products = centred @ centred.T
    norms = products.diagonal()
    distances: Floats = np.sqrt((norms[:, None] + norms - 2 * products).clip(min=0))
    return distances


def measure_all(paths: Paths, distances: Floats) -> Floats:
    """(paths, MEASURES). No path may be empty."""
    values = np.empty((len(paths), len(MEASURES)))

    def fill(job: tuple[int, int]) -> None:
        start, stop = job
        measure_paths(paths.nodes, paths.offsets[start : stop + 1], distances, values[start:stop])

    # Plain threads, since numba's own pool compiles slowly and can clash with torch's OpenMP.
    bounds = np.searchsorted(paths.offsets, np.arange(0, len(paths.nodes), NODES_PER_THREAD_JOB))
    jobs = list(pairwise([*bounds.tolist(), len(paths)]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, jobs) if len(jobs) > 1 else map(fill, jobs))
    return values
