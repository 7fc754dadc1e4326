"""The encoders, z_enc = E(G): from a batch of graphs to an encoding of each, [B, 64]."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cotgraph.ddgae.data.batches import Batch
from cotgraph.ddgae.data.graph import HOPS
from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.networks.layers import Convolutions, EdgeInputs, NodeInputs

ENCODING_WIDTH = 64
ROUNDS = 3
HIDDEN_WIDTH = 256
MOST_SHARED = 31  # edges whose ends share more neighbours have this one's vector
KINDS = 256


class MeanEncoder(nn.Module):
    """The paper's (section 4.3): Kipf and Welling's GCN, then the mean over nodes."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        bare = not (schema.labels or schema.feature_means)
        self.inputs = NodeInputs(schema, ENCODING_WIDTH, degrees=bare)
        self.layers = nn.ModuleList(nn.Linear(ENCODING_WIDTH, ENCODING_WIDTH) for _ in range(3))

    def forward(self, batch: Batch) -> Tensor:
        out_scale, in_scale = (batch.degrees + 1).rsqrt().split(1, dim=1)
        states = self.inputs(batch)
        for depth, layer in enumerate(self.layers):
            messages = (functional.relu(states) if depth else states) * in_scale
            states = layer((messages + batch.successors(messages)) * out_scale)
        return batch.sum_by_graph(states) / batch.sizes[:, None]


class CountingEncoder(nn.Module):
    """Learns kinds of neighbourhood, and encodes a graph by the logarithm of how many it has.

    A node starts from its edges and from counts that reach four hops, and every round is pooled.
    """

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.inputs = NodeInputs(schema, ENCODING_WIDTH)
        self.edges = EdgeInputs(schema, ENCODING_WIDTH)
        self.shared = nn.Embedding(MOST_SHARED + 1, ENCODING_WIDTH)
        self.rings = nn.Linear(HOPS, ENCODING_WIDTH)
        self.convolutions = Convolutions(ENCODING_WIDTH, ROUNDS, schema.directed)
        width = self.convolutions.output_width
        self.output = nn.Linear(width, ENCODING_WIDTH)
        # Layers after the pooling cost next to nothing, since they run once for a graph.
        self.hidden = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, HIDDEN_WIDTH), nn.GELU())
        self.correction = nn.Linear(HIDDEN_WIDTH, ENCODING_WIDTH)
        nn.init.zeros_(self.correction.weight)

    def forward(self, batch: Batch) -> Tensor:
        rounds = self.convolutions.rounds(batch, self._node_states(batch))
        rounds[0] = rounds[0].relu()
        counts = torch.cat([batch.sum_by_graph(states) for states in rounds], dim=1).log1p()
        encodings: Tensor = self.output(counts) + self.correction(self.hidden(counts))
        return encodings

    def _node_states(self, batch: Batch) -> Tensor:
        shared = np.concatenate([graph.shared_neighbours for graph in batch.graphs])
        triangles = np.concatenate([graph.triangles for graph in batch.graphs])
        reach = np.concatenate([graph.reach for graph in batch.graphs])
        rings = np.log1p(np.column_stack([triangles, reach]), dtype=np.float32)
        by_edge = batch.sum_by_node(self.shared.weight, shared.clip(max=MOST_SHARED))
        states: Tensor = self.inputs(batch) + self.edges(batch) + self.rings(batch.tensor(rings))
        return states.addcmul(by_edge, batch.degree_scales[0])


class TwoHopEncoder(nn.Module):
    """Counts kinds of neighbourhood within two hops. Saved models have it; none is trained."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.inputs = NodeInputs(schema, ENCODING_WIDTH)
        self.convolutions = Convolutions(ENCODING_WIDTH, rounds=2, directed=schema.directed)
        self.kinds = nn.Linear(self.convolutions.output_width, KINDS)
        self.output = nn.Linear(KINDS, ENCODING_WIDTH)

    def forward(self, batch: Batch) -> Tensor:
        states = self.convolutions(batch, self.inputs(batch))
        counts = batch.sum_by_graph(functional.relu(self.kinds(states)))
        encodings: Tensor = self.output(counts.log1p())
        return encodings
