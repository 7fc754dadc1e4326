"""The nodes of a codebook for the page: names, places on the map, and who uses them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from cotgraph.insights.nodes import NodeDescriber
from cotgraph.insights.pool import Pool, Setting
from cotgraph.insights.themes import Themes, theme_key
from cotgraph.reporting.charts import numbers
from cotgraph.topology.paths import Paths

EXAMPLES = 3
TRANSITIONS = 400


def atlases(
    pool: Pool, setting: Setting, describer: NodeDescriber, themes: Themes, seed: int
) -> Iterator[dict[str, Any]]:
    """One for each set of centroids. Groups that do not share one are never shown together."""
    graphs = pool.graphs(setting)
    names = pool.traces["group"].to_numpy()
    for part, nodes in enumerate(describer.describe(setting, EXAMPLES)):
        traces = np.flatnonzero(graphs.parts == part)
        groups = list(dict.fromkeys(names[traces]))
        members = [traces[names[traces] == name] for name in groups]
        walks = [graphs.walks.take(own) for own in members]
        flat, solid = (tsne(graphs.centroids[part], dimensions, seed) for dimensions in (2, 3))
        yield {
            "groups": [pool.groups.index(name) for name in groups],
            "nodes": [
                vars(node)
                | themes.get(theme_key(*graphs.origins[part], number), {})
                | {"flat": numbers(flat[number]), "solid": numbers(solid[number])}
                for number, node in enumerate(nodes)
            ],
            "steps": [
                np.bincount(graphs.paths.take(own).nodes, minlength=setting.k).tolist()
                for own in members
            ],
            "revisits": [revisits(own, setting.k).tolist() for own in walks],
            "transitions": _transitions(walks, setting.k),
        }


def tsne(points: NDArray[np.float32], dimensions: int, seed: int) -> NDArray[np.float64]:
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
        places: NDArray[np.float64] = model.fit_transform(points).astype(float)
    places -= places.mean(axis=0)
    return np.asarray(np.round(places / np.abs(places).max(), 3))


def revisits(walks: Paths, k: int) -> NDArray[np.int64]:
    """For each node, the arrivals of walks that had been there before."""
    first_visits = np.unique(walks.owners * k + walks.nodes) % k
    return np.bincount(walks.nodes, minlength=k) - np.bincount(first_visits, minlength=k)


def _transitions(walks_by_group: list[Paths], k: int) -> list[dict[str, Any]]:
    """The moves that take the largest share of any group's, with each group's share."""
    moves = [
        (walks.nodes[:-1].astype(np.int64) * k + walks.nodes[1:])[np.diff(walks.owners) == 0]
        for walks in walks_by_group
    ]
    kinds = np.unique(np.concatenate(moves))
    shares = np.array(
        [
            np.bincount(np.searchsorted(kinds, own), minlength=len(kinds)) / max(len(own), 1)
            for own in moves
        ]
    )
    return [
        {"from": int(kinds[at] // k), "to": int(kinds[at] % k), "shares": numbers(shares[:, at])}
        for at in np.argsort(-shares.max(axis=0), kind="stable")[:TRANSITIONS]
    ]
