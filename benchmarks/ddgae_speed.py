"""Time and memory of the graph autoencoder.

python -m benchmarks.ddgae_speed whole DATA/PROTEINS
python -m benchmarks.ddgae_speed large 5000
python -m benchmarks.ddgae_speed renumbering DATA/PROTEINS
"""

from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from cyclopts import App

from benchmarks.timing import gflop_per_second, peak_gigabytes, seconds_of
from cotgraph import GraphEmbedder, read_graphs
from cotgraph.ddgae.training import Trainer

app = App(help=__doc__)


@app.command
def whole(*collections: Path, epochs: int = 5, device: str = "cpu") -> None:
    """Seconds for an epoch and for embedding a collection, beside the paper's configuration."""
    for collection in collections:
        graphs = read_graphs(collection)
        for variant in ("default", "paper"):
            model = GraphEmbedder(variant=variant, node_features=None, device=device, epochs=0)
            model.progress = False
            model.fit(graphs)
            embedding = seconds_of(partial(model.transform, graphs))
            count = epochs if variant == "default" else 1
            trainer = Trainer(model.model_.network, model.schema_.encode(graphs), count, seed=0)
            epoch = min(
                seconds_of(partial(trainer.run_epoch, lambda *_: None)) for _ in range(count)
            )
            print(f"{collection.name}, {variant}: epoch {epoch:.2f} s, embedding {embedding:.1f} s")
    print(f"{gflop_per_second():.0f} GFLOP/s, {torch.get_num_threads()} threads")


@app.command
def large(nodes: int, device: str = "cpu") -> None:
    """One epoch on one large graph, and its embedding."""
    graph = nx.barabasi_albert_graph(nodes, 5, seed=0)
    model = GraphEmbedder(epochs=1, device=device)
    fitting, embedding = (
        seconds_of(lambda: model.fit(graph)),
        seconds_of(lambda: model.transform(graph)),
    )
    print(
        f"{nodes:,} nodes, {graph.number_of_edges():,} edges: fit {fitting:.1f} s, embed "
        f"{embedding:.1f} s, {peak_gigabytes():.2f} GB ({gflop_per_second():.0f} GFLOP/s)"
    )


@app.command
def renumbering(*collections: Path) -> None:
    """How many graphs keep their embedding, bit for bit, when their nodes are shuffled."""
    random = np.random.default_rng(0)
    for collection in collections:
        graphs = read_graphs(collection)
        model = GraphEmbedder(epochs=0, node_features=None, device="cpu")
        before = model.fit_transform(graphs)
        after = model.transform([shuffled(graph, random) for graph in graphs])
        print(f"{collection.name}: {(before == after).all(axis=1).sum()} of {len(graphs)}")


def shuffled(graph: nx.Graph, random: np.random.Generator) -> nx.Graph:
    nodes = list(graph.nodes(data=True))
    random.shuffle(nodes)
    copy = type(graph)()
    copy.add_nodes_from(nodes)
    copy.add_edges_from(graph.edges(data=True))
    return copy


if __name__ == "__main__":
    app()
