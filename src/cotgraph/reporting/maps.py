"""Places on a map for nodes, traces or graphs, and the map of a collection of graphs."""

from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.spatial import KDTree
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from cotgraph.arrays import Floats, Vectors
from cotgraph.reporting.charts import Chart, Points
from cotgraph.saving import write_file

ROUNDS_OF_PUSHING = 40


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
    return np.asarray(places / np.abs(places).max())


def spread_out(places: Floats) -> Floats:
    """The same places, with those that would hide each other pushed a little apart."""
    gap = min(0.075, 0.9 / np.sqrt(len(places)))
    places = places + np.random.default_rng(0).normal(0, gap / 100, places.shape)
    for _ in range(ROUNDS_OF_PUSHING):
        ones, others = KDTree(places).query_pairs(gap, output_type="ndarray").T
        apart = places[ones] - places[others]
        pushes = apart * (gap / np.linalg.norm(apart, axis=1, keepdims=True) - 1) / 2
        np.add.at(places, ones, pushes)
        np.subtract.at(places, others, pushes)
    return np.round(places, 3)


def write_collection_map(
    graphs: Sequence[nx.Graph],
    embeddings: Vectors,
    classes: np.ndarray,
    title: str,
    seed: int,
    path: Path,
) -> None:
    """Write the embeddings as a scatter plot, coloured by class, in a file that works offline."""
    points, series = tsne(embeddings, 2, seed).round(3), []
    for number, name in enumerate(np.unique(classes)):
        members = np.flatnonzero(classes == name).tolist()
        xs, ys = points[members].T.tolist()
        labels = [_caption(graphs[index], index) for index in members]
        series.append(Points(f"{name} ({len(members):,})", number, xs, ys, labels=labels))
    chart = Chart("", f"Embeddings of {title}", "scatter", series)
    figure = chart.figure("t-SNE: near points are alike; long distances mean little.")
    figure.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")
    write_file(path, figure.to_html(config={"showSendToCloud": False, "displaylogo": False}))


def _caption(graph: nx.Graph, index: int) -> str:
    name = graph.name or f"graph {index}"
    return f"{name}: {len(graph)} nodes, {graph.number_of_edges()} edges"
