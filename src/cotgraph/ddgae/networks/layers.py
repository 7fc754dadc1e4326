"""The layers that encoders and decoders share: what a node carries, and message passing."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cotgraph.ddgae.data.batches import Batch
from cotgraph.ddgae.data.graph import UNKNOWN, hashed
from cotgraph.ddgae.data.schema import Schema

EDGE_ROWS = 512  # pairs of labels are hashed, so that the table does not grow with their square
LARGEST_DEGREE = 64  # larger degrees share this one's vector, and differ by their logarithm


class NodeInputs(nn.Module):
    """A node's label, features and degrees as one vector, [N, width]."""

    def __init__(
        self,
        schema: Schema,
        width: int,
        *,
        labels: bool = True,
        features: bool = True,
        degrees: bool = True,
    ) -> None:
        super().__init__()
        label_count = len(schema.labels) if labels else 0
        feature_count = len(schema.feature_means) if features else 0
        self.labels = nn.Embedding(label_count + 1, width, UNKNOWN) if label_count else None
        self.features = nn.Linear(feature_count, width) if feature_count else None
        self.degrees = _Degrees(width, schema.directed) if degrees else None
        if self.features:
            # As loud as a label and a degree together, however many features there are.
            nn.init.normal_(self.features.weight, std=(2 / feature_count) ** 0.5)

    def forward(self, batch: Batch) -> Tensor:
        inputs = (
            (self.labels, batch.labels),
            (self.features, batch.features),
            (self.degrees, batch.degrees),
        )
        states: Tensor = reduce(torch.add, [layer(values) for layer, values in inputs if layer])
        return states


class _Degrees(nn.Module):
    def __init__(self, width: int, directed: bool) -> None:
        super().__init__()
        self.tables = nn.ModuleList(
            nn.Embedding(LARGEST_DEGREE + 1, width) for _ in range(2 if directed else 1)
        )
        self.magnitude = nn.Linear(2, width)

    def forward(self, degrees: Tensor) -> Tensor:
        states: Tensor = self.magnitude(degrees.float().log1p())
        for table, column in zip(self.tables, degrees.clamp(max=LARGEST_DEGREE).T, strict=False):
            states = states + table(column)
        return states


class EdgeInputs(nn.Module):
    """Each node's edges as one vector, [N, width]: their labels, with those of their far ends."""

    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        self.directed = schema.directed
        self.table = nn.Embedding(EDGE_ROWS, width)

    def forward(self, batch: Batch) -> Tensor:
        kinds = hashed(batch.edge_labels, batch.node_labels[batch.edges[:, 1]]) % EDGE_ROWS
        out_scale, in_scale = batch.degree_scales
        states: Tensor = batch.sum_by_node(self.table.weight, kinds.astype(np.int64)) * out_scale
        if self.directed:
            kinds = hashed(batch.edge_labels, ~batch.node_labels[batch.edges[:, 0]]) % EDGE_ROWS
            states += batch.sum_by_node(self.table.weight, kinds.astype(np.int64), end=1) * in_scale
        return states


class Convolutions(nn.Module):
    """Message passing that keeps a node apart from its neighbours.

    Every round's output is kept: [N, width] to [N, (rounds + 1) * width].
    """

    def __init__(self, width: int, rounds: int, directed: bool) -> None:
        super().__init__()
        self.directed = directed
        self.output_width = (rounds + 1) * width
        parts = 3 if directed else 2
        self.layers = nn.ModuleList(nn.Linear(parts * width, width) for _ in range(rounds))

    def forward(self, batch: Batch, inputs: Tensor) -> Tensor:
        return torch.cat(self.rounds(batch, inputs), dim=1)

    def rounds(self, batch: Batch, inputs: Tensor) -> list[Tensor]:
        out_scale, in_scale = batch.degree_scales
        rounds = [_normalised(inputs)]
        for layer in self.layers:
            parts = [rounds[-1], batch.successors(rounds[-1]) * out_scale]
            if self.directed:
                parts.append(batch.successors.transposed(rounds[-1]) * in_scale)
            rounds.append(functional.relu(_normalised(layer(torch.cat(parts, dim=1)))))
        return rounds


def _normalised(states: Tensor) -> Tensor:
    return functional.layer_norm(states, states.shape[1:])
