"""An adjacency matrix cut into squares, so that a decoder's memory does not grow with the graph."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from cotgraph.arrays import Integers
from cotgraph.ddgae.data.batches import Batch
from cotgraph.ddgae.data.graph import Graph

LARGEST_SIDE = 64
SIDE_MULTIPLE = 8  # the UNet halves a tile three times
TILES_PER_STACK = 32
CELLS_WORTH_A_STACK = 8192  # one more pass through the UNet costs about as much as these


class Tile(NamedTuple):
    owner: int  # which graph of the batch
    rows: range
    columns: range
    weight: float = 1.0  # how many tiles this one stands for


def all_tiles(graph: Graph, owner: int = 0) -> list[Tile]:
    """Tiles that cover the matrix; for an undirected graph, its upper triangle."""
    side = _side(graph)
    spans = [range(start, min(start + side, graph.size)) for start in range(0, graph.size, side)]
    return [
        Tile(owner, rows, columns)
        for rows in spans
        for columns in spans
        if graph.directed or rows.start <= columns.start
    ]


def draw_tiles(graph: Graph, owner: int, random: np.random.Generator) -> list[Tile]:
    """A few tiles, weighted so that a sum over them is an unbiased estimate of the sum over all.

    Their number grows with the nodes and not with the cells. Half of the probability follows the
    edges, since most tiles of a large graph are empty and teach little.
    """
    tiles = all_tiles(graph, owner)
    if len(tiles) == 1:
        return tiles
    side = _side(graph)
    across = math.ceil(graph.size / side)
    edge_counts = np.zeros((across, across))
    np.add.at(edge_counts, tuple((graph.edges // side).T), 1)
    chances = np.array([edge_counts[t.rows.start // side, t.columns.start // side] for t in tiles])
    chances += max(chances.mean(), 1e-9)
    chances /= chances.sum()
    drawn = random.choice(len(tiles), size=across, p=chances)
    return [tiles[index]._replace(weight=1 / (across * chances[index])) for index in drawn]


def _side(graph: Graph) -> int:
    """Equal parts, so that 70 nodes make tiles of 35 and not one of 64 and slivers."""
    return math.ceil(graph.size / math.ceil(graph.size / LARGEST_SIDE))


class TileStack:
    """K tiles of a batch's matrices, padded to one side S."""

    def __init__(self, batch: Batch, tiles: Sequence[Tile]) -> None:
        self.side = max(map(_padded_side, tiles))
        self.batch = batch
        self.tiles = tiles
        self.owners = batch.tensor(np.array([tile.owner for tile in tiles]))  # [K]
        self.weights = batch.tensor(np.array([tile.weight for tile in tiles], np.float32))  # [K]
        # Which nodes of the batch each row and column is, [K, S]; -1 for padding.
        self.rows = self._nodes(batch, [tile.rows for tile in tiles])
        self.columns = self._nodes(batch, [tile.columns for tile in tiles])
        self.inside = (self.rows >= 0)[:, :, None] & (self.columns >= 0)[:, None, :]  # [K, S, S]
        self.offsets = self.columns[:, None, :] - self.rows[:, :, None]  # from the diagonal
        self.adjacency = self.cut_from(batch)

    def cut_from(self, batch: Batch) -> Tensor:
        """These tiles of another version of the same graphs, [K, S, S]."""
        cells = np.zeros((len(self.tiles), self.side, self.side), bool)
        for square, tile in zip(cells, self.tiles, strict=True):
            edges = batch.graphs[tile.owner].edges
            first, last = np.searchsorted(edges[:, 0], [tile.rows.start, tile.rows.stop])
            rows, columns = (edges[first:last] - (tile.rows.start, tile.columns.start)).T
            within = (columns >= 0) & (columns < len(tile.columns))
            square[rows[within], columns[within]] = True
        return batch.tensor(cells)

    def open_cells(self, loops: bool) -> Tensor:
        """Where an edge could be added, counting an undirected pair once, [K, S, S]."""
        below = (self.offsets < 0) & self.batch.graphs[0].directed
        above = self.offsets >= (0 if loops else 1)
        return self.inside & (above | below) & ~self.adjacency

    def pairs(self, cells: np.ndarray) -> Integers:
        """The cells that are true in [K, S, S], as pairs of the batch's nodes, [P, 2]."""
        tile, row, column = cells.nonzero()
        rows, columns = self.rows.numpy(force=True), self.columns.numpy(force=True)
        return np.stack([rows[tile, row], columns[tile, column]], axis=1, dtype=np.int64)

    def _nodes(self, batch: Batch, spans: Sequence[range]) -> Tensor:
        nodes = np.full((len(spans), self.side), -1, np.int32)
        for line, tile, span in zip(nodes, self.tiles, spans, strict=True):
            line[: len(span)] = np.arange(span.start, span.stop) + batch.starts[tile.owner]
        return batch.tensor(nodes)


def stacks(batch: Batch, tiles: Sequence[Tile] | None = None) -> Iterator[TileStack]:
    """The given tiles, or all of the batch's, in stacks of bounded size and little padding."""
    if tiles is None:
        tiles = [tile for owner, g in enumerate(batch.graphs) for tile in all_tiles(g, owner)]
    first, *rest = sorted(tiles, key=_padded_side)
    stack = [first]
    for tile in rest:
        padding = len(stack) * (_padded_side(tile) ** 2 - _padded_side(stack[-1]) ** 2)
        if len(stack) == TILES_PER_STACK or padding > CELLS_WORTH_A_STACK:
            yield TileStack(batch, stack)
            stack = []
        stack.append(tile)
    yield TileStack(batch, stack)


def _padded_side(tile: Tile) -> int:
    return math.ceil(max(len(tile.rows), len(tile.columns)) / SIDE_MULTIPLE) * SIDE_MULTIPLE
