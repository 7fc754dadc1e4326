"""The metrics of reasoning graphs: their names, and measuring many paths at once."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cotgraph import limits
from cotgraph.arrays import Floats, Integers
from cotgraph.errors import CotgraphError
from cotgraph.topology.compiled import METRICS, measure_paths
from cotgraph.topology.paths import Paths

COUNTS = ("steps", "nodes", "edges", "cycle_count", "longest_stall", "hop_diameter")
# These are in the observer's activation units, and each has a hop form that is not.
UNIT_BEARING = ("diameter", "path_length", "small_world")
# A walk has no stalls, and says nothing of how many steps its path had.
OF_THE_PATH_ONLY = ("steps", "longest_stall")
# A shuffle that puts no node beside itself leaves these as they are.
ORDER_FREE = (*OF_THE_PATH_ONLY, "nodes", "cycle_count", "has_cycle")

NODES_PER_THREAD_JOB = 10_000


def measure(paths: Iterable[ArrayLike], centroids: ArrayLike) -> pd.DataFrame:
    """Every metric of every path, one row a path. A value that is undefined is NaN.

    A path lists, for each step, the row of `centroids` that the step belongs to.
    """
    table = np.asarray(centroids)
    if table.ndim != 2 or table.dtype.kind not in "fiu" or not np.isfinite(table).all():
        raise CotgraphError("centroids must be a table of finite numbers, one row a node.")
    if len(table) > limits.K:
        raise CotgraphError(f"{len(table):,} centroids are past the limit of {limits.K:,}.")
    arrays = [np.asarray(path) for path in paths]
    for index, path in enumerate(arrays):
        if path.ndim != 1 or not path.size or path.dtype.kind not in "iu":
            raise CotgraphError(
                f"Path {index} is not a non-empty list of node numbers. Pass a list of paths, "
                "such as [[0, 1, 0], [2, 3]]."
            )
        if path.min() < 0 or path.max() >= len(table):
            raise CotgraphError(f"Path {index} has a node outside 0 to {len(table) - 1}.")
    return metric_table(metric_values(Paths.from_lists(arrays), node_distances(table)))


def node_distances(centroids: NDArray[np.floating]) -> Floats:
    """The weight of an edge between any two nodes."""
    centred = centroids - centroids.mean(axis=0, dtype=np.float64)
    products = centred @ centred.T
    norms = products.diagonal()
    distances: Floats = np.sqrt((norms[:, None] + norms - 2 * products).clip(min=0))
    return distances


def metric_table(values: Floats) -> pd.DataFrame:
    kinds = {"has_cycle": bool, **dict.fromkeys(COUNTS, np.int64)}
    columns = zip(METRICS, values.T, strict=True)
    return pd.DataFrame({name: column.astype(kinds.get(name, float)) for name, column in columns})


def metric_values(paths: Paths, distances: Floats) -> Floats:
    """(paths, metrics), in the order of METRICS."""
    values = np.empty((len(paths), len(METRICS)))

    def fill(job: tuple[int, int]) -> None:
        start, stop = job
        measure_paths(paths.nodes, paths.offsets[start : stop + 1], distances, values[start:stop])

    # Plain threads, since numba's own pool compiles slowly and can clash with torch's OpenMP.
    bounds = np.searchsorted(paths.offsets, np.arange(0, len(paths.nodes), NODES_PER_THREAD_JOB))
    jobs = list(pairwise([*bounds.tolist(), len(paths)]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, jobs) if len(jobs) > 1 else map(fill, jobs))
    return values


def metric_values_by_part(paths: Paths, parts: Integers, distances: Sequence[Floats]) -> Floats:
    """The same where paths come from several codebooks: path i uses `distances[parts[i]]`."""
    values = np.empty((len(paths), len(METRICS)))
    for part in np.unique(parts):
        own = np.flatnonzero(parts == part)
        values[own] = metric_values(paths.take(own), distances[part])
    return values
