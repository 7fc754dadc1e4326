"""How well the reverse process rebuilds unseen graphs, and how like them its new graphs are.

    python -m benchmarks.ddgae_generation DATA/MUTAG DATA/ENZYMES

The model is trained on four fifths of a collection, and every figure is about the other fifth.
"""

from collections import defaultdict
from pathlib import Path

import cyclopts
import networkx as nx
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.model_selection import train_test_split

from cotgraph import GraphEmbedder, read_graphs
from cotgraph.ddgae.data.graph import Graph
from cotgraph.ddgae.options import Variant

CLUSTERING_BINS = 100


def reconstruction(model: GraphEmbedder, graphs: list[nx.Graph], seed: int) -> dict[str, float]:
    """Edge F1 in canonical order, on the graphs that share their size with another."""
    by_size = defaultdict(list)
    for graph in graphs:
        by_size[len(graph)].append(graph)
    groups = [group for group in by_size.values() if len(group) > 1]
    targets = [graph for group in groups for graph in group]
    others = [graph for group in groups for graph in group[1:] + group[:1]]
    truths, sizes = model.schema_.encode(targets), [len(graph) for graph in targets]

    def scores(sources: list[nx.Graph]) -> np.ndarray:
        rebuilt = model.reconstruct(model.transform(sources), sizes, seed=seed)
        return np.array([edge_f1(*pair) for pair in zip(truths, rebuilt, strict=True)])

    own, other = scores(targets), scores(others)
    return {
        "graphs rebuilt": len(targets),
        "F1, own encoding": own.mean(),
        "F1, another's": other.mean(),
        "standard error of the difference": (own - other).std(ddof=1) / len(own) ** 0.5,
    }


def edge_f1(truth: Graph, rebuilt: nx.Graph) -> float:
    edges = truth.edges[truth.is_distinct].tolist()
    hits = sum(rebuilt.has_edge(*edge) for edge in edges)
    total = len(edges) + rebuilt.number_of_edges()
    return 2 * hits / total if total else 1.0


def sampling(
    model: GraphEmbedder, seen: list[nx.Graph], unseen: list[nx.Graph], seed: int
) -> dict[str, float]:
    """Each Erdős-Rényi graph has the very nodes and edge count of one unseen graph."""
    random = np.random.default_rng(seed)
    candidates = {
        "samples": model.sample(len(unseen), seed=seed),
        "Erdős-Rényi": [nx.gnm_random_graph(len(g), g.number_of_edges(), random) for g in unseen],
        "training graphs": seen[: len(unseen)],
    }
    return {
        f"{name} MMD, {source}": mmd(unseen, graphs)
        for name, mmd in (("degree", degree_mmd), ("clustering", clustering_mmd))
        for source, graphs in candidates.items()
    }


def degree_mmd(first: list[nx.Graph], second: list[nx.Graph]) -> float:
    counts = [nx.degree_histogram(graph) for graph in first + second]
    width = max(map(len, counts))
    histograms = np.array([np.pad(count, (0, width - len(count))) for count in counts])
    return squared_mmd(histograms, len(first), bins_per_sigma=1)


def clustering_mmd(first: list[nx.Graph], second: list[nx.Graph]) -> float:
    values = [list(nx.clustering(graph).values()) for graph in first + second]
    histograms = np.array([np.histogram(v, CLUSTERING_BINS, (0, 1))[0] for v in values])
    return squared_mmd(histograms, len(first), bins_per_sigma=CLUSTERING_BINS / 10)


def squared_mmd(histograms: np.ndarray, split: int, bins_per_sigma: float) -> float:
    """Between the rows before and after `split`, with a Gaussian of the earth mover's distance."""
    cumulative = (histograms / histograms.sum(axis=1, keepdims=True)).cumsum(axis=1)
    kernel = np.exp(-((cdist(cumulative, cumulative, "cityblock") / bins_per_sigma) ** 2) / 2)
    within = kernel[:split, :split].mean() + kernel[split:, split:].mean()
    return within - 2 * kernel[:split, split:].mean()


def main(
    *collections: Path,
    epochs: int = GraphEmbedder.epochs,
    variant: Variant = "default",
    seed: int = 0,
) -> None:
    for collection in collections:
        seen, unseen = train_test_split(read_graphs(collection), test_size=0.2, random_state=seed)
        model = GraphEmbedder(epochs=epochs, seed=seed, variant=variant, node_features=None)
        model.fit(seen)
        figures = reconstruction(model, unseen, seed) | sampling(model, seen, unseen, seed)
        print(pd.DataFrame({collection.name: figures}).round(4).to_string(), flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
