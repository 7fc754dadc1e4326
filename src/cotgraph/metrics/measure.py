"""The graph metrics, for people who have their own vectors."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.metrics.measuring import typed_table
from cotgraph.metrics.table import METRICS
from cotgraph.topology.compiled import MEASURES
from cotgraph.topology.graphs import measure_all, node_distances
from cotgraph.topology.paths import Paths


def measure(paths: Iterable[ArrayLike], centroids: ArrayLike) -> pd.DataFrame:
    """Every graph metric of every path, one row a path. A value that is undefined is NaN.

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
    values = measure_all(Paths.from_lists(arrays), node_distances(table))
    return typed_table(values, [METRICS[name] for name in MEASURES])
