"""The denoisers, p(A_0 | A_t, z_enc): a guess at the clean graph from a noisy one and its step."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cotgraph.arrays import Integers
from cotgraph.ddgae.data.batches import Batch, Sums
from cotgraph.ddgae.data.graph import STEPS
from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.data.tiles import SIDE_MULTIPLE, TileStack, stacks
from cotgraph.ddgae.networks.encoders import ENCODING_WIDTH
from cotgraph.ddgae.networks.layers import Convolutions, EdgeInputs, NodeInputs
from cotgraph.ddgae.networks.unet import UNet

CONDITION_WIDTH = 64
NODE_WIDTH = 32
WAVES = 6
PAIR_WIDTH = 32
MIXING_WIDTH = 128
# The distances from the diagonal and the numbers of shared neighbours that are told apart.
OFFSETS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 23, 32, 64, 128, 512, 2048])
SHARED = np.array([0, 1, 2, 3, 4, 6, 9, 16])


class Context(NamedTuple):
    """What every tile of a graph shares. It is computed on the whole graph, so tiles agree."""

    nodes: Tensor  # [N, NODE_WIDTH]
    conditions: Tensor  # [B, CONDITION_WIDTH]


class Decoder(nn.Module, ABC):
    """Gives each node a state, from the noisy graph, its place in the order, and the encoding."""

    def __init__(self) -> None:
        super().__init__()
        self.condition = nn.Sequential(
            nn.Linear(ENCODING_WIDTH + 2 * WAVES + 1, 2 * CONDITION_WIDTH),
            nn.SiLU(),
            nn.Linear(2 * CONDITION_WIDTH, CONDITION_WIDTH),
        )

    def _add_node_layers(self, schema: Schema) -> None:
        """Called by each decoder, since the order of the layers decides what a seed gives."""
        self.placement = nn.Linear(CONDITION_WIDTH + 4 * WAVES, NODE_WIDTH)
        self.convolutions = Convolutions(NODE_WIDTH, rounds=1, directed=schema.directed)
        self.nodes = nn.Linear(self.convolutions.output_width, NODE_WIDTH)
        self.labels = nn.Linear(NODE_WIDTH, len(schema.labels) + 1)

    def context(self, noisy: Batch, steps: Tensor, encodings: Tensor) -> Context:
        """Read B noisy graphs, given the step [B] and the encoding [B, 64] of each."""
        scalars = [_waves(steps / STEPS), noisy.sizes.log()[:, None] - 3]
        conditions = self.condition(torch.cat([encodings, *scalars], dim=1))
        places = [noisy.sum_by_graph.transposed(conditions), _places(noisy)]
        states = self.node_inputs(noisy) + self.placement(torch.cat(places, dim=1))
        return Context(self.nodes(self.convolutions(noisy, states)), conditions)

    def label_logits(self, context: Context) -> Tensor:
        """Each node's label in the clean graph, [N, labels + 1]."""
        logits: Tensor = self.labels(functional.silu(context.nodes))
        return logits

    @abstractmethod
    def node_inputs(self, noisy: Batch) -> Tensor:
        """What the noisy graph alone says of each node, [N, NODE_WIDTH]."""

    @abstractmethod
    def edge_logits(self, context: Context, tiles: TileStack) -> Tensor:
        """Whether each open cell holds an edge in the clean graph, [K, S, S]."""

    @abstractmethod
    def read(self, clean: Batch, encodings: Tensor) -> Tensor:
        """The decoder's half of the embedding of a batch of one graph, [1, 64]."""


class MatrixDecoder(Decoder):
    """The paper's (section 4.3): a UNet reads the adjacency matrix as a picture."""

    def __init__(self, schema: Schema, *, as_published: bool) -> None:
        super().__init__()
        self.as_published = as_published
        self.inputs = NodeInputs(schema, NODE_WIDTH, labels=not as_published, features=False)
        self._add_node_layers(schema)
        self.unet = UNet(NODE_WIDTH, CONDITION_WIDTH)

    def node_inputs(self, noisy: Batch) -> Tensor:
        states: Tensor = self.inputs(noisy)
        return states

    def edge_logits(self, context: Context, tiles: TileStack) -> Tensor:
        logits: Tensor = self.unet(tiles, *context)
        return logits

    def read(self, clean: Batch, encodings: Tensor) -> Tensor:
        """The UNet's middle block, pooled over the clean matrix at step 1."""
        context = self.context(clean, torch.ones_like(clean.sizes), encodings)
        total, cells = torch.zeros_like(encodings), 0
        for tiles in stacks(clean):
            middle = self.unet.descend(tiles, *context)[-1]
            total += (middle if self.as_published else middle.relu()).sum(dim=(0, 1, 2))
            cells += int(tiles.inside[:, ::SIDE_MULTIPLE, ::SIDE_MULTIPLE].sum())
        return total / cells if self.as_published else total.log1p()


class PairDecoder(Decoder):
    """The default, which scores one pair of nodes at a time.

    Unlike a UNet it needs no whole matrix, so training on a draw of the pairs costs time in
    proportion to the nodes and edges.
    """

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._add_node_layers(schema)
        self.loops = schema.loops
        self.inputs = NodeInputs(schema, NODE_WIDTH, features=False)
        self.edges = EdgeInputs(schema, NODE_WIDTH) if schema.edge_labels else None
        self.local = Convolutions(NODE_WIDTH, rounds=1, directed=schema.directed)
        self.narrow = nn.Linear(self.local.output_width, NODE_WIDTH)
        self.ends = nn.Linear(NODE_WIDTH, 2 * PAIR_WIDTH)
        self.relations = nn.Embedding(2 * len(OFFSETS) * len(SHARED), PAIR_WIDTH)
        self.presence = nn.Linear(PAIR_WIDTH, 1)
        self.edge_labels = nn.Linear(PAIR_WIDTH, len(schema.edge_labels) + 1)
        nn.init.normal_(self.relations.weight, std=0.3)
        self.mixing = _Mixing()
        self.factors = nn.Linear(NODE_WIDTH, 2 * PAIR_WIDTH)

    def context(self, noisy: Batch, steps: Tensor, encodings: Tensor) -> Context:
        nodes, conditions = context = super().context(noisy, steps, encodings)
        return Context(nodes + self.mixing(noisy, context), conditions)

    def node_inputs(self, noisy: Batch) -> Tensor:
        states: Tensor = self.narrow(self._neighbourhoods(noisy))
        return states

    def read(self, clean: Batch, encodings: Tensor) -> Tensor:
        """The logarithm of the sum of the first layers, which do not yet know the nodes' order."""
        return clean.sum_by_graph(self._neighbourhoods(clean).relu()).log1p()

    def pair_states(self, context: Context, noisy: Batch, pairs: Integers) -> Tensor:
        """For pairs of the batch's nodes [P, 2], what presence and label are read from."""
        offsets = pairs[:, 1] - pairs[:, 0]
        shared = noisy.neighbours.shared(pairs)
        relations = 2 * (OFFSETS.searchsorted(np.abs(offsets), "right") - 1) + (offsets < 0)
        relations = relations * len(SHARED) + SHARED.searchsorted(shared, "right") - 1
        # One table, in which a node has a row as a source and the next as a target.
        nodes = functional.silu(context.nodes)
        ends = self.ends(nodes).view(-1, PAIR_WIDTH)
        table = torch.cat([ends, self.relations.weight])
        rows = np.column_stack([2 * pairs + (0, 1), len(ends) + relations])
        owners = np.arange(len(pairs)).repeat(rows.shape[1])
        sums = Sums(owners, rows.ravel(), (len(pairs), len(table)), noisy.device)(table)
        # A sum cannot say that two nodes belong together, as in a clique. A product can.
        sides = zip(self.factors(nodes).chunk(2, dim=1), noisy.tensor(pairs).T, strict=True)
        return sums.addcmul(*(factors.index_select(0, side) for factors, side in sides)).relu()

    def edge_logits(self, context: Context, tiles: TileStack) -> Tensor:
        cells = tiles.open_cells(self.loops)
        states = self.pair_states(context, tiles.batch, tiles.pairs(cells.numpy(force=True)))
        return states.new_zeros(cells.shape).masked_scatter(cells, self.presence(states))

    def _neighbourhoods(self, batch: Batch) -> Tensor:
        inputs = self.inputs(batch)
        states: Tensor = self.local(batch, inputs + self.edges(batch) if self.edges else inputs)
        return states


class _Mixing(nn.Module):
    """What the encoding says of the node in each place, [N, NODE_WIDTH].

    The encoding scales the place's features. Merely added, it would say the same of every node.
    """

    def __init__(self) -> None:
        super().__init__()
        self.nodes = nn.Linear(NODE_WIDTH + 4 * WAVES, MIXING_WIDTH)
        self.graphs = nn.Linear(CONDITION_WIDTH, 2 * MIXING_WIDTH)
        self.output = nn.Linear(MIXING_WIDTH, NODE_WIDTH)
        nn.init.zeros_(self.output.weight)

    def forward(self, batch: Batch, context: Context) -> Tensor:
        scales, shifts = self.graphs(context.conditions).chunk(2, dim=1)
        spread = batch.sum_by_graph.transposed
        hidden = self.nodes(torch.cat([context.nodes, _places(batch)], dim=1))
        mixed: Tensor = self.output(spread(shifts).addcmul(hidden, spread(1 + scales)).relu())
        return mixed


def _places(batch: Batch) -> Tensor:
    """Each node's place in its graph's order. The second half tells the first few nodes apart."""
    shares = batch.positions / batch.sizes[batch.owners]
    return torch.cat([_waves(shares), _waves(1 / (1 + batch.positions))], dim=1)


def _waves(fractions: Tensor) -> Tensor:
    """Sines and cosines of doubling frequency, [n] to [n, 2 * WAVES]."""
    angles = fractions[:, None] * math.pi * 2 ** torch.arange(WAVES, device=fractions.device)
    return torch.cat([angles.sin(), angles.cos()], dim=1)
