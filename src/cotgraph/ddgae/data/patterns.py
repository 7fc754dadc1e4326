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
THRESHOLDS = np.unique(np.round(2 ** np.arange(0, 20, 0.5)))  # 1, 2, 3, 4, 6, 8, 11, ...
SPARE_COMPONENTS = 32
NEGLIGIBLE = 1e-9


def pattern_summaries(graphs: Sequence[Graph], width: int) -> Vectors:
    """A row of length 1 for each graph, or of zeros for one that is the collection's mean."""
    kinds = zip(*map(_patterns, graphs), strict=True)
    counts = hstack([_levels(count_table(hashes)) for hashes in kinds])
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


def _patterns(graph: Graph) -> list[Hashes]:
    """For each kind of pattern, a hash of each node or edge that ignores the nodes' numbering."""
    labels, degrees = graph.labels, degrees_of(graph.edges, graph.size).T
    ends = labels[graph.edges].T
    return [
        hashed(labels),
        hashed(*degrees),
        hashed(labels, *degrees),
        hashed(labels, graph.triangles),
        hashed(labels, *degrees, graph.triangles),
        hashed(labels, *graph.reach.T[:2]),
        *refined_colours(graph, labels, rounds=4),
        hashed(*ends, graph.edge_labels),
        hashed(*ends, graph.shared_neighbours),
    ]


def count_table(hashes: Sequence[Hashes]) -> csr_array:
    """A row for each graph, and a column for each distinct hash."""
    owners = np.repeat(np.arange(len(hashes)), [len(row) for row in hashes])
    distinct, columns = np.unique(np.concatenate(hashes), return_inverse=True)
    return csr_array((np.ones(len(owners)), (owners, columns)), (len(hashes), len(distinct)))
