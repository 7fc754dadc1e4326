"""The metrics written plainly with networkx: the tests' oracle and the benchmark's baseline."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import fmean

import networkx as nx
import numpy as np


def networkx_metrics(path: Sequence[int], centroids: np.ndarray) -> dict[str, float]:
    stalls = [(int(node), len(list(repeats))) for node, repeats in groupby(path)]
    walk = [node for node, _ in stalls]
    graph = nx.DiGraph()
    graph.add_nodes_from(walk)
    for source, target in pairwise(walk):
        graph.add_edge(
            source, target, weight=float(np.linalg.norm(centroids[source] - centroids[target]))
        )

    undirected = graph.to_undirected()
    local = [
        value for node, value in nx.clustering(undirected).items() if undirected.degree(node) >= 2
    ]
    clustering = fmean(local) if local else math.nan
    size, degree = len(graph), 2 * undirected.number_of_edges() / len(graph)
    cycles = max(Counter(walk).values()) - 1
    metrics = {
        "steps": len(path),
        "nodes": size,
        "edges": graph.number_of_edges(),
        "cycle_count": cycles,
        "has_cycle": cycles > 0,
        "longest_stall": max(length for _, length in stalls),
        "clustering": clustering,
    }
    for prefix, search in (
        ("", nx.all_pairs_dijkstra_path_length),
        ("hop_", nx.all_pairs_shortest_path_length),
    ):
        found = [
            gap
            for source, gaps in search(graph)
            for target, gap in gaps.items()
            if target != source
        ]
        length = fmean(found) if found else math.nan
        metrics[f"{prefix}diameter"] = max(found, default=0)
        metrics[f"{prefix}path_length"] = length
        metrics[f"{prefix}small_world"] = (
            (clustering / (degree / (size - 1))) / (length / (math.log(size) / math.log(degree)))
            if local
            else math.nan
        )
    return metrics
