"""Graphs as tensors: the nodes of a batch side by side in one list, and sums along its edges."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cotgraph.arrays import Integers
from cotgraph.ddgae.data.graph import Graph, NodeSets, degrees_of

GRAPHS_PER_BATCH = 16
NODES_PER_BATCH = 2048
NODES_PER_SHUFFLED_BATCH = 8192


def batches_of_like_size(sizes: Sequence[int] | NDArray[np.floating]) -> list[list[int]]:
    """Indices into `sizes`, grouped so that little of a batch is padding."""
    batches: list[list[int]] = []
    for index in np.argsort(sizes, kind="stable").tolist():
        room = min(GRAPHS_PER_BATCH, NODES_PER_BATCH // sizes[index])
        if not batches or len(batches[-1]) >= room:
            batches.append([])
        batches[-1].append(index)
    return batches


def shuffled_batches(
    sizes: Sequence[int], count: int, random: np.random.Generator
) -> list[list[int]]:
    """Indices into `sizes` in random order, `count` at a time, or fewer where graphs are large."""
    batches: list[list[int]] = []
    nodes = 0
    for index in random.permutation(len(sizes)).tolist():
        nodes += sizes[index]
        if not batches or len(batches[-1]) == count or nodes > NODES_PER_SHUFFLED_BATCH:
            batches.append([])
            nodes = sizes[index]
        batches[-1].append(index)
    return batches


class Batch:
    """B graphs as one disconnected graph of N nodes and M edges."""

    def __init__(self, graphs: Sequence[Graph], device: torch.device) -> None:
        self.graphs = graphs
        self.device = device
        self.node_counts = np.array([graph.size for graph in graphs])
        self.starts = self.node_counts.cumsum() - self.node_counts
        self.graph_of = np.arange(len(graphs)).repeat(self.node_counts)  # [N]
        size = len(self.graph_of)
        self.places = np.arange(size) - self.starts[self.graph_of]  # [N], within the graph
        shifts = self.starts.repeat([len(graph.edges) for graph in graphs])
        self.edges = np.concatenate([graph.edges for graph in graphs]) + shifts[:, None]  # [M, 2]
        self.edge_labels = np.concatenate([graph.edge_labels for graph in graphs])  # [M]
        self.node_labels = np.concatenate([graph.labels for graph in graphs])  # [N]

        self.sizes = self.tensor(self.node_counts).float()
        self.owners, self.positions = self.tensor(self.graph_of), self.tensor(self.places)
        self.labels = self.tensor(self.node_labels)
        self.features = self.tensor(np.concatenate([graph.features for graph in graphs]))  # [N, f]
        self.degrees = self.tensor(degrees_of(self.edges, size))  # [N, 2]
        # The root of the degree is between a sum, which can count, and a mean, which is stable.
        self.degree_scales = self.degrees.clamp(min=1).rsqrt().split(1, dim=1)
        self.successors = Sums(self.edges[:, 0], self.edges[:, 1], (size, size), device)
        self.sum_by_graph = Sums(self.graph_of, np.arange(size), (len(graphs), size), device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def sum_by_node(self, table: Tensor, rows: Integers, end: int = 0) -> Tensor:
        """Each edge picks a row of the table, and its source (end 0) or its target adds them up."""
        nodes = self.edges[:, end]
        order = nodes.argsort(kind="stable")
        return Sums(nodes[order], rows[order], (len(self.places), len(table)), self.device)(table)

    @cached_property
    def neighbours(self) -> NodeSets:
        """Each node's successors, by their places."""
        sources, places = self.edges[:, 0], self.places[self.edges[:, 1]]
        return NodeSets.of(sources, places, len(self.graph_of), self.node_counts.max())


class Sums:
    """A sparse matrix of ones: row i of its product adds the input rows `columns[rows == i]`.

    `rows` is sorted. An embedding bag does this several times as fast as torch's sparse product,
    if its gradient is taken by the bag of the transposed matrix.
    """

    def __init__(
        self, rows: Integers, columns: Integers, shape: tuple[int, int], device: torch.device
    ) -> None:
        self.rows, self.columns, self.shape, self.device = rows, columns, shape, device
        self._indices = torch.as_tensor(np.ascontiguousarray(columns), device=device)
        self._offsets = torch.as_tensor(rows.searchsorted(np.arange(shape[0])), device=device)

    def __call__(self, values: Tensor) -> Tensor:
        return _Product.apply(values, self) if values.requires_grad else self.add_up(values)  # type: ignore[no-untyped-call]

    def add_up(self, values: Tensor) -> Tensor:
        values = values.detach().contiguous()
        return functional.embedding_bag(self._indices, values, self._offsets, mode="sum")

    @cached_property
    def transposed(self) -> "Sums":
        # numpy sorts 16-bit keys by radix, in linear time.
        keys = self.columns.astype(np.uint16) if self.shape[1] <= 2**16 else self.columns
        order = keys.argsort(kind="stable")
        return Sums(self.columns[order], self.rows[order], self.shape[::-1], self.device)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, sums: Sums) -> Tensor:
        context.sums = sums
        return sums.add_up(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.sums.transposed.add_up(gradient), None
