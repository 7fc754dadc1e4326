"""Which edges of a question's graph to draw, and where its nodes stand, so that few edges cross.

Each node has a row to itself, which is its number. Only its place across is free.
"""

import networkx as nx
import numpy as np

from cotgraph.arrays import Floats, Integers

# A graph with more edges than this is drawn with its main ones.
FEW_EDGES = 40
BUSY_SHARE = 1 / 3
PLACES = np.linspace(0, 1, 11)
# Against one crossing: an edge through a node, and a node the whole width from where it is wanted.
HIDDEN_COST, STRAY_COST = 2, 3


def lay_out(graph: nx.DiGraph, wanted: Floats) -> None:
    """Give each node an `x` near the `wanted` one, and each edge its `main` and `bend`."""
    main, xs, rows = _main_edges(graph), wanted.copy(), np.arange(len(graph))
    ends = np.sort(sorted(main), axis=1)
    for node in np.tile(rows, 2):
        tried = np.where(rows == node, PLACES[:, None], xs)
        costs = _tangle(tried, ends, node) + STRAY_COST * (PLACES - wanted[node]) ** 2
        xs[node] = PLACES[costs.argmin()]
    nx.set_node_attributes(graph, dict(enumerate(xs.tolist())), "x")
    hides = _lines(xs[None], np.sort(list(graph.edges), axis=1))[1][0]
    for (source, target, edge), hidden in zip(graph.edges(data=True), hides, strict=True):
        # An edge bends if it would run through a node between its ends, or over its own way back.
        bend = 0.05 * np.sign(target - source) * abs(target - source) ** 0.5
        edge.update(
            main=(source, target) in main, bend=float(bend * (target < source or hidden > 0))
        )


def _main_edges(graph: nx.DiGraph) -> set[tuple[int, int]]:
    """The busy ones, each node's best way in and out, and what it takes to join all those."""
    counts = nx.get_edge_attributes(graph, "attempts")
    if len(counts) <= FEW_EDGES:
        return set(counts)
    busy = max(2, BUSY_SHARE * graph.nodes[0]["attempts"])
    main = {edge for edge, count in counts.items() if count >= busy and edge[0] < edge[1]}
    # One that goes on is better than one that goes back, and a long one crosses more.
    best = sorted(counts, key=lambda e: (e[1] < e[0], -counts[e] / abs(e[1] - e[0]) ** 0.5))
    for end in (0, 1):
        main.update({edge[end]: edge for edge in reversed(best)}.values())
    joined = nx.utils.UnionFind()
    for source, target in [*main, *best]:
        if joined[source] != joined[target]:
            joined.union(source, target)
            main.add((source, target))
    return main


def _lines(xs: Floats, ends: Integers) -> tuple[Floats, Integers]:
    """For each layout and edge: where its line meets each row, and how many nodes it hides."""
    upper, lower = ends.T
    along = (np.arange(xs.shape[1]) - upper[:, None]) / (lower - upper)[:, None]
    lines = xs[:, upper, None] + (xs[:, lower] - xs[:, upper])[..., None] * along
    hidden = (np.abs(lines - xs[:, None]) < PLACES[1] / 2) & (along > 0) & (along < 1)
    return lines, hidden.sum(axis=2)


def _tangle(xs: Floats, ends: Integers, node: int) -> Floats:
    """For each layout, the cost of hidden nodes, of slant, and of this node's edges' crossings."""
    (lines, hidden), (upper, lower) = _lines(xs, ends), ends.T
    own = np.flatnonzero((ends == node).any(axis=1))[:, None]
    # Two edges cross if they swap sides between the first row that they share and the last.
    first, last = np.maximum(upper[own], upper), np.minimum(lower[own], lower)
    above, below = (lines[:, own, at] - lines[:, np.arange(len(ends)), at] for at in (first, last))
    crossings = ((above * below < -1e-9) & (first < last)).sum(axis=(1, 2))
    slant = ((xs[:, upper] - xs[:, lower]) ** 2).sum(axis=1)
    return np.asarray(crossings + slant + HIDDEN_COST * hidden.sum(axis=1))
