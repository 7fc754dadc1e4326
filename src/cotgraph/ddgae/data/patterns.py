"""Counts of the small patterns that a graph is made of, and the summary that guides its encoding.

Rebuilding edges alone lets the encoder forget what the nodes are. The summary is the principal
components of how often the graph has each pattern, together with the mean of its node features.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.utils.extmath import randomized_svd

from cotgraph.arrays import Integers, Vectors
from cotgraph.ddgae.data.graph import Graph, Hashes, degrees_of, hashed

_BACKWARD = np.uint64(0xD6E8FEB86659FD93)
# Shallow neighbourhoods recur, and so say most about which graphs are alike. The others weigh 1.
VARIANCE_WEIGHTS = {"round 1": 3, "round 2": 2, "round 4": 0.5}
VARIANCE_WEIGHTS |= {"degree and triangles": 2, "edge and triangles": 2}
THRESHOLDS = np.unique(np.round(2 ** np.arange(0, 20, 0.5)))  # 1, 2, 3, 4, 6, 8, 11, ...
SPARE_COMPONENTS = 32
NEGLIGIBLE = 1e-9


def pattern_summaries(graphs: Sequence[Graph], width: int) -> Vectors:
    """A row of length 1 for each graph, or of zeros for one that is the collection's mean."""
    patterns = [node_patterns(graph) | edge_patterns(graph) for graph in graphs]
    levels = {kind: _levels(count_table([row[kind] for row in patterns])) for kind in patterns[0]}
    counts = hstack([part * VARIANCE_WEIGHTS.get(kind, 1) ** 0.5 for kind, part in levels.items()])
    features = np.array([graph.features.mean(axis=0, dtype=np.float64) for graph in graphs])
    parts = [_with_unit_variance(part) for part in (counts.tocsr(), csr_array(features))]
    scores = _principal_components(hstack(parts).tocsr(), width)
    lengths = np.linalg.norm(scores, axis=1, keepdims=True)
    return np.asarray(scores / np.where(lengths > NEGLIGIBLE**0.5, lengths, np.inf), np.float32)


def _principal_components(rows: csr_array, width: int) -> np.ndarray:
    """[n, width], with zeros where the rows have fewer directions."""
    scores = np.zeros((rows.shape[0], width))
    if min(rows.shape):
        # Centring would fill the matrix, so it is done after a projection with room to spare.
        left, strengths, _ = randomized_svd(
            rows, width + SPARE_COMPONENTS, n_iter=4, random_state=0
        )
        projected = left * strengths
        left, strengths, _ = np.linalg.svd(projected - projected.mean(axis=0), full_matrices=False)
        scores[:, : len(strengths)] = (left * strengths)[:, :width]
    return scores


def _levels(counts: csr_array) -> csr_array:
    """A column for each pattern and threshold, which says whether a graph has it that often.

    The product of two rows then grows with the smaller of their counts, and not with the larger.
    A column weighs more the rarer it is, unless one graph alone has it and is made like no other.
    """
    steps = np.diff(np.log1p(THRESHOLDS), prepend=0)
    reached = counts.data.max(initial=1) >= THRESHOLDS
    levels = hstack([counts >= threshold for threshold in THRESHOLDS[reached]], format="csr")
    holders = np.bincount(levels.indices, minlength=levels.shape[1])
    shared = np.flatnonzero(holders > 1)
    rarity = np.log1p(counts.shape[0] / holders[shared])
    weights = np.sqrt(steps[shared // max(counts.shape[1], 1)] * rarity)
    return csr_array(levels[:, shared] * weights)


def _with_unit_variance(part: csr_array) -> csr_array:
    variance = (part.power(2).mean(axis=0) - part.mean(axis=0) ** 2).sum()
    return part * (variance**-0.5 if variance > NEGLIGIBLE else 0.0)


def refined_colours(graph: Graph, colours: Integers | Hashes, rounds: int) -> Iterator[Hashes]:
    """Weisfeiler-Lehman: in each round, a node's colour takes in its edges' labels and ends."""
    sources, targets = graph.edges.T
    for _ in range(rounds):
        around = np.zeros(graph.size, np.uint64)
        np.add.at(around, sources, hashed(colours[targets], graph.edge_labels))
        if graph.directed:
            np.add.at(around, targets, hashed(colours[sources], graph.edge_labels) * _BACKWARD)
        colours = hashed(colours, around)
        yield colours


def node_patterns(graph: Graph) -> dict[str, Hashes]:
    """By kind of pattern, a hash for each node."""
    labels, degrees = graph.labels, degrees_of(graph.edges, graph.size).T
    rounds = enumerate(refined_colours(graph, labels, rounds=4), start=1)
    return {
        "label": hashed(labels),
        "degree": hashed(*degrees),
        "label and degree": hashed(labels, *degrees),
        "triangles": hashed(labels, graph.triangles),
        "degree and triangles": hashed(labels, *degrees, graph.triangles),
        "reach": hashed(labels, *graph.reach.T[:2]),
    } | {f"round {number}": colours for number, colours in rounds}


def edge_patterns(graph: Graph) -> dict[str, Hashes]:
    """By kind of pattern, a hash for each edge."""
    ends = graph.labels[graph.edges].T
    return {
        "edge": hashed(*ends, graph.edge_labels),
        "edge and triangles": hashed(*ends, graph.shared_neighbours),
    }


def count_table(hashes: Sequence[Hashes]) -> csr_array:
    """A row for each graph, and a column for each distinct hash."""
    owners = np.repeat(np.arange(len(hashes)), [len(row) for row in hashes])
    distinct, columns = np.unique(np.concatenate(hashes), return_inverse=True)
    return csr_array((np.ones(len(owners)), (owners, columns)), (len(hashes), len(distinct)))
