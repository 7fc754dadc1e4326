"""A node order that depends on the graph and not on how its nodes were numbered.

The decoder reads the adjacency matrix as a picture, so the same graph must always give the same
picture, and near nodes should get near rows. Colour refinement ranks the nodes, ties are broken
by setting one candidate apart and refining again, and a breadth-first walk lays out the result.
There is no backtracking, so large graphs that are regular without being symmetric can still come
out differently after renumbering.
"""

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Integers
from cotgraph.ddgae.data.graph import UNKNOWN, Hashes, hashed

# Every candidate of a tie is tried while candidates x nodes stays below this.
LOOKAHEAD_BUDGET = 10_000


def canonical_order(edges: Integers, edge_labels: Integers, colours: Integers) -> Integers:
    """The nodes in canonical order, given distinct directed edges [m, 2] and a colour each [n]."""
    size = len(colours)
    is_loop = edges[:, 0] == edges[:, 1]
    loops = np.bincount(edges[is_loop, 0], edge_labels[is_loop] + 1, minlength=size)
    edges = edges[~is_loop]
    degrees = np.bincount(edges.ravel(), minlength=size)
    ranks = _Refiner(edges, edge_labels[~is_loop], size).break_ties(_ranks(degrees, colours, loops))
    by_rank = np.argsort(ranks, kind="stable")
    return by_rank[_breadth_first(np.argsort(by_rank)[edges], size)]


class _Refiner:
    def __init__(self, edges: Integers, edge_labels: Integers, size: int) -> None:
        self.size = size
        self.codes = hashed(np.arange(2 * size))
        # A node's successors and its predecessors are told apart by their codes.
        self.nodes = np.concatenate([edges[:, 0], edges[:, 1]])
        self.neighbours = np.concatenate([edges[:, 1], edges[:, 0] + size])
        weights = np.where(edge_labels == UNKNOWN, 1, hashed(edge_labels) | 1)
        self.weights = np.concatenate([weights, weights])

    def break_ties(self, colours: Integers) -> Integers:
        """Split the colours until only twins, whose order cannot show in the matrix, share one."""
        colours = self._refine(colours)
        twins = self._first_twins(colours)
        leaders = np.unique(twins)
        while colours.max() + 1 < len(leaders):
            tied_colour = np.argmax(np.bincount(colours[leaders]) > 1)
            tied = leaders[colours[leaders] == tied_colour]
            if len(tied) * self.size > LOOKAHEAD_BUDGET:
                tied = tied[:1]
            outcomes = [self._refine(_ranks(colours, twins != leader)) for leader in tied]
            colours = min(outcomes, key=self._fingerprint)
        return colours

    def _refine(self, colours: Integers) -> Integers:
        while True:
            finer = _ranks(colours, self._surroundings(colours))
            if finer.max() == colours.max():
                return finer
            colours = finer

    def _surroundings(self, colours: Integers) -> Hashes:
        """A hash of the multiset of colours around each node."""
        codes = self.codes[np.concatenate([colours, colours + self.size])]
        sums = np.zeros(self.size, np.uint64)
        np.add.at(sums, self.nodes, self.weights * codes[self.neighbours])
        return sums

    def _fingerprint(self, colours: Integers) -> int:
        return int(hashed(self._surroundings(colours) + self.codes[colours]).sum())

    def _first_twins(self, colours: Integers) -> Integers:
        """For each node, the first node with the same colour and the very same neighbours."""
        apart = self._surroundings(np.arange(self.size))
        adjacent = apart + self.codes[: self.size] + self.codes[self.size :]
        groupings = (_ranks(colours, apart), _ranks(colours, adjacent))
        firsts = [np.unique(groups, return_index=True)[1][groups] for groups in groupings]
        return np.minimum(firsts[0], firsts[1])


def _ranks(*keys: NDArray[np.generic]) -> Integers:
    """Dense ranks in lexicographic order of the keys, the first being the most significant."""
    order = np.lexsort(keys[::-1])
    differs = np.zeros(len(order), bool)
    for key in keys:
        ordered = key[order]
        differs[1:] |= ordered[1:] != ordered[:-1]
    ranks = np.empty_like(order)
    ranks[order] = differs.cumsum()
    return ranks


def _breadth_first(edges: Integers, size: int) -> list[int]:
    """Walk each component from its rim, lower numbers first, and put larger components first."""
    keys = np.sort(np.concatenate([edges @ (size, 1), edges @ (1, size)]))
    sources, targets = np.divmod(keys[np.diff(keys, prepend=-1) != 0], size)
    linked, starts = targets.tolist(), sources.searchsorted(np.arange(size + 1)).tolist()

    def walk(start: int) -> list[int]:
        queue, seen = [start], {start}
        for node in queue:
            fresh = [n for n in linked[starts[node] : starts[node + 1]] if n not in seen]
            queue.extend(fresh)
            seen.update(fresh)
            if len(queue) == size:
                break
        return queue

    components: list[list[int]] = []
    placed: set[int] = set()
    for node in range(size):
        if node not in placed:
            # Starting from the far end keeps the edges in a narrow band around the diagonal.
            components.append(walk(walk(node)[-1]))
            placed.update(components[-1])
    return [node for component in sorted(components, key=len, reverse=True) for node in component]
