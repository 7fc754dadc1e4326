"""Places on a map for nodes, traces or graphs."""

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from cotgraph.arrays import Floats, Vectors


def tsne(points: Vectors, dimensions: int, seed: int) -> Floats:
    """Places between -1 and 1."""
    if len(np.unique(points, axis=0)) <= dimensions + 1 or points.shape[1] < dimensions:
        return np.random.default_rng(seed).uniform(-1, 1, (len(points), dimensions))
    model = TSNE(
        dimensions,
        perplexity=min(15, len(points) / 4),
        # The defaults suit many thousands of points, and fling a few hundred far apart.
        early_exaggeration=2,
        learning_rate=max(2, len(points) / 10),
        max_iter=300,
        angle=0.8,
        random_state=seed,
    )
    with threadpool_limits(1):  # Threads gain little at this size, and add up in no fixed order.
        places: Floats = model.fit_transform(points).astype(float)
    places -= places.mean(axis=0)
    return np.asarray(np.round(places / np.abs(places).max(), 3))
