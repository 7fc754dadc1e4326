"""A collection's embeddings as a map in one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np
import plotly.graph_objects as go

from cotgraph.arrays import Vectors
from cotgraph.reporting.encoding import inert
from cotgraph.reporting.projection import tsne
from cotgraph.saving import write_file


def write_collection_map(
    graphs: Sequence[nx.Graph],
    embeddings: Vectors,
    classes: np.ndarray,
    title: str,
    seed: int,
    path: Path,
) -> None:
    """A scatter plot, coloured by class, with a caption for each point on hover."""
    points = tsne(embeddings, 2, seed)
    figure = go.Figure()
    for name in np.unique(classes):
        members = np.flatnonzero(classes == name).tolist()
        figure.add_scatter(
            x=points[members, 0],
            y=points[members, 1],
            name=inert(f"{name} ({len(members):,})"),
            hovertext=[inert(_caption(graphs[index], index)) for index in members],
            hoverinfo="text+name",
            mode="markers",
            marker={"size": 7, "opacity": 0.7},
        )
    figure.update_layout(
        title={
            "text": inert(f"Embeddings of {title}"),
            "subtitle": {"text": "t-SNE: near points are alike; long distances mean little"},
        },
        legend_title_text="class (graphs)",
        template="plotly_white",
        xaxis={"visible": False},
        yaxis={"visible": False, "scaleanchor": "x"},
    )
    write_file(path, figure.to_html(config={"showSendToCloud": False, "displaylogo": False}))


def _caption(graph: nx.Graph, index: int) -> str:
    name = graph.name or f"graph {index}"
    return f"{name}: {len(graph)} nodes, {graph.number_of_edges()} edges"
