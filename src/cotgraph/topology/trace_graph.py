"""One trace's graph, for networkx."""

from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from cotgraph.arrays import Vectors

_LISTS = ("steps", "path")


class _Attributes(dict[str, Any]):
    """`steps` and `path` are set and read as lists, but held as text such as "0 3 5".

    networkx's writers take what is held, and GraphML and GEXF have no type for a list.
    """

    def __setitem__(self, name: str, value: Any) -> None:
        as_text = name in _LISTS and isinstance(value, list)
        super().__setitem__(name, " ".join(map(str, value)) if as_text else value)

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        as_list = name in _LISTS and isinstance(value, str)
        return list(map(int, value.split())) if as_list else value

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401  (this is `get`)

    def update(self, *others: Any, **named: Any) -> None:
        for name, value in dict(*others, **named).items():
            self[name] = value


class TraceGraph(nx.DiGraph):  # type: ignore[misc]  # networkx has no types.
    """A `DiGraph` whose copies and subgraphs keep those attributes."""

    graph_attr_dict_factory = node_attr_dict_factory = _Attributes


def graph_of(path: list[int], centroids: Vectors) -> nx.DiGraph:
    """The graph with its `path`. Nodes have `steps`, and edges a `weight` and a `count`."""
    steps: dict[int, list[int]] = {}
    for step, node in enumerate(path):
        steps.setdefault(node, []).append(step)
    graph = TraceGraph(path=path)
    graph.add_nodes_from((node, {"steps": places}) for node, places in steps.items())
    for source, target in pairwise(path):
        if graph.has_edge(source, target):
            graph.edges[source, target]["count"] += 1
        elif source != target:
            weight = np.linalg.norm(centroids[source].astype(float) - centroids[target])
            graph.add_edge(source, target, weight=float(weight), count=1)
    return graph
