"""The search for nearest neighbours among embeddings."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cotgraph.arrays import Floats, Integers, Vectors


def nearest(
    queries: Vectors, among: Vectors, n: int, *, excluding: Integers | None = None
) -> tuple[Integers, Floats]:
    """The rows of `among` that lie nearest to each query, and their distances, nearest first.

    Both are [queries, n], or narrower if `among` is short. `excluding` gives each query's row
    in `among`, or any number outside it, so that nothing is its own neighbour.
    """
    spare = int(excluding is not None)
    n = max(0, min(n, len(among) - spare))
    if not n or not len(queries):
        return np.zeros((len(queries), n), np.int64), np.zeros((len(queries), n))
    search = NearestNeighbors(n_neighbors=n + spare, algorithm="brute").fit(among)
    rows = search.kneighbors(queries, return_distance=False)
    if excluding is not None:
        others_first = (rows == excluding[:, None]).argsort(axis=1, kind="stable")
        rows = np.take_along_axis(rows, others_first[:, :n], axis=1)
    # The search expands the square, which leaves an exact copy at a small distance.
    distances = [np.linalg.norm(among[rank] - queries.astype(float), axis=1) for rank in rows.T]
    return rows, np.column_stack(distances)
