"""A graph as the networks take it: a few arrays, with the nodes numbered from 0."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Integers, Vectors

Hashes = NDArray[np.uint64]

# The label of a node or edge that has none, one new to the model, or lost it to the noise.
UNKNOWN = 0
# The paper's T: how many steps of noise lead from a graph to an empty one.
STEPS = 32
HOPS = 4
WORD = 64


@dataclass(frozen=True, eq=False)
class Graph:
    edges: Integers  # [m, 2], sorted; an undirected edge is listed in both directions
    edge_labels: Integers  # [m]
    labels: Integers  # [n]
    features: Vectors  # [n, f], where f may be 0
    directed: bool

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def is_distinct(self) -> NDArray[np.bool_]:
        """Marks one row of `edges` for each edge."""
        return np.asarray(self.directed | (self.edges[:, 0] <= self.edges[:, 1]))

    @cached_property
    def edge_ids(self) -> Integers:
        """For each row of `edges`, a number that only its reverse shares, if undirected."""
        pairs = self.edges if self.directed else np.sort(self.edges, axis=1)
        return np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_inverse=True)[1]

    @cached_property
    def shared_neighbours(self) -> Integers:
        """For each edge, how many successors its ends share, [m]."""
        return NodeSets.of(self.edges[:, 0], self.edges[:, 1], self.size).shared(self.edges)

    @cached_property
    def triangles(self) -> Integers:
        """How many edges join two of each node's successors, [n]."""
        return np.bincount(self.edges[:, 0], self.shared_neighbours, self.size).astype(np.int64)

    @cached_property
    def reach(self) -> Integers:
        """How many nodes lie exactly 2, 3 and up to `HOPS` edges from each node, [n, HOPS - 1].

        Where a node is on a ring, two ways meet, and it reaches fewer than its degrees promise.
        """
        nodes = np.arange(self.size)
        firsts = np.flatnonzero(np.diff(self.edges[:, 0], prepend=-1))
        sources, targets = self.edges[firsts, 0], self.edges[:, 1]
        within = np.zeros((HOPS, self.size), np.int64)
        for word in NodeSets.of(nodes, nodes, self.size).words:
            for count in within:
                word[sources] |= np.bitwise_or.reduceat(word[targets], firsts)
                count += np.bitwise_count(word)
        return (within[1:] - within[:-1]).T


@dataclass(frozen=True)
class NodeSets:
    """A set of numbers for each node, as bits.

    Going through them a word at a time takes memory for the edges, and not for edges times nodes.
    """

    words: Hashes  # [words, nodes]

    @classmethod
    def of(cls, nodes: Integers, members: Integers, size: int, limit: int | None = None) -> Self:
        """The sets of `size` nodes. The members are below `limit`, or else below `size`."""
        words = np.zeros((-(-(limit or size) // WORD), size), np.uint64)
        np.bitwise_or.at(words, (members // WORD, nodes), _bit(members))
        return cls(words)

    def contain(self, nodes: Integers, members: Integers) -> NDArray[np.bool_]:
        return np.asarray(self.words[members // WORD, nodes] & _bit(members) != 0)

    def shared(self, pairs: Integers) -> Integers:
        """How many members the two nodes of each pair [p, 2] have in common."""
        counts = np.zeros(len(pairs), np.int64)
        for word in self.words:
            counts += np.bitwise_count(word[pairs[:, 0]] & word[pairs[:, 1]])
        return counts


def _bit(members: Integers) -> Hashes:
    return np.uint64(1) << (members % WORD).astype(np.uint64)


def degrees_of(edges: Integers, size: int) -> Integers:
    """Out-degree and in-degree, [n, 2]."""
    return np.stack([np.bincount(ends, minlength=size) for ends in edges.T], axis=1)


def sorted_edges(edges: Integers, labels: Integers, *, directed: bool) -> tuple[Integers, Integers]:
    """Edges and their labels as a `Graph` holds them. Of parallel edges, the rarest label stays."""
    if not directed:
        edges, labels = np.concatenate([edges, edges[:, ::-1]]), np.concatenate([labels, labels])
    keys = edges[:, 0] << 32 | edges[:, 1]
    order = np.lexsort((labels, keys))
    lasts = order[np.diff(keys[order], append=-1) != 0]
    return edges[lasts], labels[lasts]


def hashed(*columns: Integers | Hashes) -> Hashes:
    """A hash of each row of the columns, the same on every platform and in every release."""
    bits = columns[0].astype(np.uint64)
    for column in columns[1:]:
        bits = (bits + np.uint64(1)) * np.uint64(0xD6E8FEB86659FD93) + column.astype(np.uint64)
    bits += np.uint64(0x9E3779B97F4A7C15)  # SplitMix64, from here on
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ bits >> np.uint64(31))
