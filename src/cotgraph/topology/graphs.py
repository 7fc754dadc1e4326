"""Many traces' paths, with the centroids that their nodes stand for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import networkx as nx
import numpy as np

from cotgraph.arrays import Floats, Integers, Nodes, Vectors
from cotgraph.topology.compiled import MEASURES
from cotgraph.topology.metrics import measure_all, node_distances
from cotgraph.topology.paths import Paths


@dataclass(frozen=True)
class Graphs:
    paths: Paths
    centroids: list[Vectors]
    """One set where all traces share a codebook, else several."""
    centroid_sets: Integers
    """For each trace, which of `centroids` its nodes refer to."""
    _distances: dict[int, Floats] = field(default_factory=dict, repr=False)

    @cached_property
    def walks(self) -> Paths:
        return self.paths.walks()

    def with_nodes(self, nodes: Nodes) -> Self:
        """The same steps on other nodes of the same centroids."""
        return replace(self, paths=Paths(nodes, self.paths.offsets))

    def measure(self, paths: Paths, traces: Integers) -> Floats:
        """(paths, MEASURES), for paths that were cut from these traces' own. Empty ones get NaN."""
        values = np.full((len(paths), len(MEASURES)), np.nan)
        sets = np.where(paths.lengths > 0, self.centroid_sets[traces], -1)
        for number in np.unique(sets[sets >= 0]):
            if number not in self._distances:
                self._distances[number] = node_distances(self.centroids[number])
            own = np.flatnonzero(sets == number)
            chosen = paths if len(own) == len(paths) else paths.take(own)
            values[own] = measure_all(chosen, self._distances[number])
        return values


def graph_of(path: list[int], centroids: Vectors) -> nx.DiGraph:
    """Nodes have `steps`, their places in the path. Edges have a `weight` and a `count`."""
    graph = nx.DiGraph()
    for step, node in enumerate(path):
        graph.add_node(node)
        graph.nodes[node].setdefault("steps", []).append(step)
    for source, target in pairwise(path):
        if graph.has_edge(source, target):
            graph.edges[source, target]["count"] += 1
        elif source != target:
            weight = np.linalg.norm(centroids[source].astype(float) - centroids[target])
            graph.add_edge(source, target, weight=float(weight), count=1)
    return graph
