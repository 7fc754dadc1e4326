"""What a collection's nodes and edges carry, and its networkx graphs as arrays and back."""

import logging
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import networkx as nx
import numpy as np
from sklearn.preprocessing import StandardScaler

from cotgraph.arrays import Integers, Vectors
from cotgraph.ddgae.data.graph import UNKNOWN, Graph, sorted_edges
from cotgraph.ddgae.data.inputs import describe
from cotgraph.ddgae.data.ordering import canonical_order
from cotgraph.errors import CotgraphError

logger = logging.getLogger(__name__)

MAX_LABELS = 1_000
MAX_FEATURES = 16_384
LARGEST_VALUE = 1e100  # so that a sum of squares stays finite
# A value far outside the training range would otherwise drown the rest of its graph.
MAX_STANDARD_SCORE = 10.0

LABEL, FEATURES = "label", "features"
COUNT = "count"  # the edge attribute of a reasoning graph: how often its walk takes the edge

Label = int | str
_LABEL_TYPES = (int, str, type(None))


@dataclass(frozen=True)
class Schema:
    label_key: str | None
    feature_key: str | None
    labels: list[Label]  # `labels[i]` has the index i + 1; 0 is UNKNOWN
    feature_means: list[float]
    feature_scales: list[float]
    directed: bool
    loops: bool
    edge_label_key: str | None
    edge_labels: list[Label]

    @classmethod
    def infer(
        cls,
        graphs: Sequence[nx.Graph],
        label_key: str | None,
        feature_key: str | None,
        edge_label_key: str | None = None,
    ) -> Self:
        _check_node_keys(graphs, {label_key, feature_key})
        labels, edge_labels = [], []
        if label_key:
            found = (_node_labels(g, index, label_key) for index, g in enumerate(graphs))
            labels = _vocabulary(chain.from_iterable(found), label_key, "node")
        if edge_label_key := edge_label_key and _edge_key(graphs, edge_label_key):
            found = (_edge_labels(graph, edge_label_key) for graph in graphs)
            edge_labels = _vocabulary(chain.from_iterable(found), edge_label_key, "edge")
        means, scales = _feature_moments(graphs, feature_key) if feature_key else ([], [])
        return cls(
            label_key=label_key if labels else None,
            feature_key=feature_key if means else None,
            labels=labels,
            feature_means=means,
            feature_scales=scales,
            directed=any(graph.is_directed() for graph in graphs),
            loops=any(nx.number_of_selfloops(graph) for graph in graphs),
            edge_label_key=edge_label_key if edge_labels else None,
            edge_labels=edge_labels,
        )

    def encode(self, graphs: Sequence[nx.Graph]) -> list[Graph]:
        """The graphs as arrays, each in its canonical order."""
        encoded = [self._encode(graph, index)[0] for index, graph in enumerate(graphs)]
        if not self.directed and any(graph.is_directed() for graph in graphs):
            logger.warning("The model was trained on undirected graphs, so it ignores direction.")
        _warn_of_unknown("Nodes", self.label_key, (graph.labels for graph in encoded))
        distinct_edge_labels = (graph.edge_labels[graph.is_distinct] for graph in encoded)
        _warn_of_unknown("Edges", self.edge_label_key, distinct_edge_labels)
        return encoded

    def ordered_nodes(self, graph: nx.Graph) -> list[Hashable]:
        """The graph's node ids, in the order that `encode` puts them."""
        nodes = list(graph)
        return [nodes[number] for number in self._encode(graph, 0)[1]]

    def decode(self, graph: Graph) -> nx.Graph:
        decoded = nx.empty_graph(graph.size, nx.DiGraph if graph.directed else nx.Graph)
        decoded.add_edges_from(graph.edges[graph.is_distinct].tolist())
        for node in np.flatnonzero(graph.labels != UNKNOWN).tolist():
            decoded.nodes[node][self.label_key] = self.labels[graph.labels[node] - 1]
        for row in np.flatnonzero(graph.edge_labels != UNKNOWN):
            edge = decoded.edges[graph.edges[row].tolist()]
            edge[self.edge_label_key] = self.edge_labels[graph.edge_labels[row] - 1]
        return decoded

    @cached_property
    def _indices(self) -> list[dict[str, int]]:
        """Of node labels and of edge labels, by text, so that 6 and "6" are one label."""
        vocabularies = (self.labels, self.edge_labels)
        return [{str(label): i for i, label in enumerate(v, start=1)} for v in vocabularies]

    def _encode(self, graph: nx.Graph, index: int) -> tuple[Graph, Integers]:
        labels = np.full(len(graph), UNKNOWN)
        if self.label_key:
            labels = _look_up(_node_labels(graph, index, self.label_key), self._indices[0])
        numbers = {node: number for number, node in enumerate(graph)}
        ends = np.array([numbers[end] for edge in graph.edges() for end in edge], np.int64)
        edge_labels = np.full(len(ends) // 2, UNKNOWN)
        if self.edge_label_key:
            edge_labels = _look_up(_edge_labels(graph, self.edge_label_key), self._indices[1])
        directed = self.directed and graph.is_directed()
        edges, edge_labels = sorted_edges(ends.reshape(-1, 2), edge_labels, directed=directed)
        features = self._features(graph, index)
        order = canonical_order(edges, edge_labels, _colours(labels, features))
        renumbered = sorted_edges(np.argsort(order)[edges], edge_labels, directed=True)
        return Graph(*renumbered, labels[order], features[order], self.directed), order

    def _features(self, graph: nx.Graph, index: int) -> Vectors:
        if not self.feature_key:
            return np.zeros((len(graph), 0), np.float32)
        features = _node_features(graph, index, self.feature_key, len(self.feature_means))
        scores = (features - self.feature_means) / self.feature_scales
        # Adding zero turns -0.0 into 0.0, so that equal rows are equal bytes.
        return np.asarray(scores.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE) + 0.0, np.float32)


def _look_up(labels: list[Label | None], indices: dict[str, int]) -> Integers:
    found = [UNKNOWN if label is None else indices.get(str(label), UNKNOWN) for label in labels]
    return np.array(found, np.int64)


def _warn_of_unknown(owners: str, key: str | None, labels: Iterable[Integers]) -> None:
    if key and (unknown := sum(int((array == UNKNOWN).sum()) for array in labels)):
        logger.warning(
            f"{owners} whose {key!r} is missing or new to the model: {unknown:,}. "
            "They are read as unlabelled."
        )


def _colours(labels: Integers, features: Vectors) -> Integers:
    """Equal numbers for nodes that carry the same, in an order that ignores their numbering."""
    if not features.size:
        return labels
    keys = [(label, row.tobytes()) for label, row in zip(labels.tolist(), features, strict=True)]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([ranks[key] for key in keys])


def _check_node_keys(graphs: Sequence[nx.Graph], wanted: set[str | None]) -> None:
    """Labels under another name, or a mistyped option, would otherwise be lost in silence."""
    present = {key for graph in graphs for _, data in graph.nodes(data=True) for key in data}
    names = sorted(map(str, present))[:20]
    if missing := wanted - present - {LABEL, FEATURES, None, ""}:
        raise CotgraphError(f"No node has the attribute {missing.pop()!r}. Choose from {names}.")
    if present and wanted == {LABEL, FEATURES} and not wanted & present:
        logger.warning(
            f"Only the edges are read, and not the node attributes {names}. "
            "To use one, name it with --node-label or --node-features."
        )


def _edge_key(graphs: Sequence[nx.Graph], wanted: str) -> str | None:
    """The attribute to read the edges' labels from. Their counts stand in for the usual one."""
    present = {key for graph in graphs for *_, data in graph.edges(data=True) for key in data}
    names = sorted(map(str, present - {"id"}))[:20]
    if wanted in present:
        return wanted
    if wanted != LABEL:
        raise CotgraphError(f"No edge has the attribute {wanted!r}. Choose from {names}.")
    if COUNT in present:
        return COUNT
    if names:
        logger.info(f"The edge attributes {names} are not read. --edge-label can name one.")
    return None


def _vocabulary(labels: Iterable[Label | None], key: str, owner: str) -> list[Label]:
    """The distinct labels of nodes or edges, commonest first."""
    given = [label for label in labels if label is not None]
    counts, spellings = Counter(map(str, given)), {str(label): label for label in given[::-1]}
    if len(counts) > MAX_LABELS:
        logger.warning(
            f"The {owner} attribute {key!r} has {len(counts):,} values, and the {MAX_LABELS:,} "
            f'most common are kept. If they are names and not kinds, pass --{owner}-label "".'
        )
    commonest = sorted(counts, key=lambda text: (-counts[text], text))[:MAX_LABELS]
    return [spellings[text] for text in commonest]


def _node_labels(graph: nx.Graph, index: int, key: str) -> list[Label | None]:
    labels = [_label(value) for _, value in graph.nodes(data=key)]
    for node, label in zip(graph, labels, strict=True):
        if not isinstance(label, _LABEL_TYPES):
            raise CotgraphError(
                f"{describe(graph, index)}: node {node!r} has the {key!r} {label!r:.40}, but a "
                "label is text or a whole number. For measurements or vectors, pass "
                f'--node-features {key} --node-label "".'
            )
    return labels


def _edge_labels(graph: nx.Graph, key: str) -> list[Label | None]:
    """In the order of `graph.edges`. A count is rounded down to 1, 2, 4, 8 and so on."""
    values = (_label(value) for *_, value in graph.edges(data=key))
    # A bond of order 1.5 is a kind like any other.
    labels = [value if isinstance(value, _LABEL_TYPES) else str(value) for value in values]
    if key != COUNT:
        return labels
    return [1 << x.bit_length() - 1 if isinstance(x, int) and x > 0 else x for x in labels]


def _label(value: Any) -> Any:
    """The value, with a whole number of any type as an int, and NaN, a gap in pandas, as None."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, bool | float) and value % 1 == 0:
        return int(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _feature_moments(graphs: Sequence[nx.Graph], key: str) -> tuple[list[float], list[float]]:
    """The mean and standard deviation of each feature over all nodes; empty if there are none."""
    values = (value for graph in graphs for _, value in graph.nodes(data=key) if value is not None)
    if (first := next(values, None)) is None:
        return [], []
    width = _vector(first).size
    if width > MAX_FEATURES:
        raise CotgraphError(f"Nodes have {width:,} features; the limit is {MAX_FEATURES:,}.")
    scaler = StandardScaler()
    for index, graph in enumerate(graphs):
        scaler.partial_fit(_node_features(graph, index, key, width))
    varies = scaler.scale_ > 1e-6 * np.abs(scaler.mean_)
    return scaler.mean_.tolist(), np.where(varies, scaler.scale_, 1).tolist()


def _node_features(graph: nx.Graph, index: int, key: str, width: int) -> np.ndarray:
    features = np.empty((len(graph), width))
    for row, (node, value) in zip(features, graph.nodes(data=key), strict=True):
        vector = _vector(value)
        if vector.size != width or not (np.abs(vector) < LARGEST_VALUE).all():
            raise CotgraphError(
                f"{describe(graph, index)}: node {node!r} has the {key!r} {value!r:.40}, where "
                f"a vector of {width} finite numbers is expected. Give every node one, or train "
                'with --node-features "" to ignore them.'
            )
        row[:] = vector
    return features


def _vector(value: Any) -> np.ndarray:
    """The value as a flat array; NaN if it is not numbers."""
    if isinstance(value, str):  # GraphML has no lists
        value = value.strip().strip("[]()").split("," if "," in value else None)
    try:
        return np.asarray(value, np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        return np.array([np.nan])
