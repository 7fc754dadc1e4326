"""What training minimises on one batch: noise is drawn, the networks run, the losses are added."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cotgraph.arrays import Floats, Integers
from cotgraph.ddgae.data.batches import (
    GRAPHS_PER_BATCH,
    Batch,
    batches_of_like_size,
    shuffled_batches,
)
from cotgraph.ddgae.data.graph import STEPS, UNKNOWN, Graph
from cotgraph.ddgae.data.patterns import pattern_summaries
from cotgraph.ddgae.data.tiles import TileStack, draw_tiles, stacks
from cotgraph.ddgae.diffusion import corrupt, edge_loss, label_loss
from cotgraph.ddgae.networks.autoencoder import Autoencoder
from cotgraph.ddgae.networks.decoders import Context, PairDecoder
from cotgraph.ddgae.networks.encoders import ENCODING_WIDTH

SIZE_JITTER = 0.05  # so that a graph meets other graphs in each epoch
PUBLISHED_RATE = 1e-3
PEAK_RATE = 1e-2
WARM_UP = 0.05  # of all steps
STEPS_PER_EPOCH = 16  # at most, until batches reach their largest size
LARGEST_BATCH = 128
PATTERN_WEIGHT = 20.0
DRAWS_PER_NODE = 4


class Objective:
    """The paper's: equation 3 on the edges, with the batches and the rate that suit it."""

    batch_size = GRAPHS_PER_BATCH

    def __init__(self, network: Autoencoder, graphs: Sequence[Graph]) -> None:
        self.network = network
        self.graphs = graphs
        self.sizes = [graph.size for graph in graphs]

    def loss(self, indices: list[int], random: np.random.Generator) -> Tensor:
        """In nats per node, as a mean over these graphs."""
        clean = Batch([self.graphs[index] for index in indices], self.network.device)
        noisy, steps = _noised(clean, random)
        context = self.network.decoder.context(noisy, steps, self.network.encoder(clean))
        drawn = [
            tile for i, graph in enumerate(clean.graphs) for tile in draw_tiles(graph, i, random)
        ]
        losses = [self._tile_loss(clean, tiles, context, steps) for tiles in stacks(noisy, drawn)]
        return torch.stack(losses).sum() / len(indices)

    def batches(self, random: np.random.Generator) -> list[list[int]]:
        """One epoch's batches, as indices into the graphs."""
        jitter = random.lognormal(0, SIZE_JITTER, len(self.sizes))
        batches = batches_of_like_size(self.sizes * jitter)
        random.shuffle(batches)
        return batches

    def rate(self, progress: float) -> float:
        """The learning rate when this share of training is done."""
        return PUBLISHED_RATE

    def _tile_loss(self, clean: Batch, tiles: TileStack, context: Context, steps: Tensor) -> Tensor:
        (cells,) = tiles.open_cells(self.network.schema.loops).flatten().nonzero(as_tuple=True)
        logits = self.network.decoder.edge_logits(context, tiles).flatten().index_select(0, cells)
        truths = tiles.cut_from(clean).flatten().index_select(0, cells).float()
        tile_of = cells // tiles.side**2
        weights = tiles.weights / clean.sizes[tiles.owners]
        return edge_loss(logits, truths, steps[tiles.owners][tile_of]) @ weights[tile_of]


class GuidedObjective(Objective):
    """The default: equation 3 on edges and all labels, and a term that guides the encoding."""

    def __init__(self, network: Autoencoder, graphs: Sequence[Graph]) -> None:
        super().__init__(network, graphs)
        assert isinstance(network.decoder, PairDecoder)
        self.decoder = network.decoder
        self.batch_size = int(
            np.clip(len(graphs) // STEPS_PER_EPOCH, GRAPHS_PER_BATCH, LARGEST_BATCH)
        )
        summaries = pattern_summaries(graphs, ENCODING_WIDTH) * ENCODING_WIDTH**0.5
        self.targets = torch.as_tensor(summaries, device=network.device)

    def loss(self, indices: list[int], random: np.random.Generator) -> Tensor:
        clean = Batch([self.graphs[index] for index in indices], self.network.device)
        encodings = self.network.encoder(clean)
        return self.hybrid_loss(clean, encodings, random) + self.pattern_loss(indices, encodings)

    def pattern_loss(self, indices: list[int], encodings: Tensor) -> Tensor:
        return PATTERN_WEIGHT * (encodings - self.targets[indices]).square().mean()

    def hybrid_loss(self, clean: Batch, encodings: Tensor, random: np.random.Generator) -> Tensor:
        """Exact over the missing edges and labels, and estimated over the absent edges."""
        decoder, schema = self.decoder, self.network.schema
        noisy, steps = _noised(clean, random)
        context = decoder.context(noisy, steps, encodings)
        steps, shares = steps[clean.owners], 1 / clean.sizes[clean.owners]  # by node
        missing = missing_edges(clean, noisy)
        absent, weights = absent_pairs(clean, schema.loops, random)
        pairs, count = np.concatenate([clean.edges[missing], absent]), len(missing)
        sources = clean.tensor(pairs[:, 0])
        truths = clean.tensor(np.arange(len(pairs)) < count).float()
        scales = shares[sources] * clean.tensor(np.r_[np.ones(count), weights].astype(np.float32))

        states = decoder.pair_states(context, noisy, pairs)
        total = edge_loss(decoder.presence(states)[:, 0], truths, steps[sources]) @ scales
        if schema.edge_labels:
            labels = clean.tensor(clean.edge_labels[missing])
            losses = label_loss(decoder.edge_labels(states[:count]), labels, steps[sources[:count]])
            total = total + losses @ scales[:count]
        if schema.labels:
            losses = label_loss(decoder.label_logits(context), clean.labels, steps)
            total = total + losses @ (shares * (noisy.labels == UNKNOWN))
        return total / len(clean.graphs)

    def batches(self, random: np.random.Generator) -> list[list[int]]:
        return shuffled_batches(self.sizes, self.batch_size, random)

    def rate(self, progress: float) -> float:
        """Up and then down to zero, so that the last epoch is a steady one."""
        return PEAK_RATE * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


def _noised(clean: Batch, random: np.random.Generator) -> tuple[Batch, Tensor]:
    """Each graph at a random step, and those steps."""
    steps = random.integers(1, STEPS, len(clean.graphs), endpoint=True)
    graphs = [
        corrupt(g, step, random) for g, step in zip(clean.graphs, steps.tolist(), strict=True)
    ]
    return Batch(graphs, clean.device), clean.tensor(steps).float()


def missing_edges(clean: Batch, noisy: Batch) -> Integers:
    """The rows of `clean.edges` that the noise took, with an undirected edge listed once."""
    sources, targets = clean.edges.T
    is_missing = ~noisy.neighbours.contain(sources, clean.places[targets])
    return np.flatnonzero(is_missing & (clean.graphs[0].directed | (sources <= targets)))


def absent_pairs(clean: Batch, loops: bool, random: np.random.Generator) -> tuple[Integers, Floats]:
    """A few pairs that are no edge, weighted so that a sum over them estimates the sum over all.

    The canonical order puts edges near the diagonal, so the doubtful pairs lie there too. A
    distance d from it is drawn with a probability in proportion to log((d + 1) / d).
    """
    directed, nodes = clean.graphs[0].directed, np.arange(len(clean.graph_of))
    sources = nodes.repeat(DRAWS_PER_NODE)
    sizes = clean.node_counts[clean.graph_of[sources]]
    distances = (sizes ** random.random(len(sources))).astype(np.int64)
    offsets = distances * random.choice([-1, 1], len(sources))
    places = clean.places[sources] + offsets
    pairs = np.column_stack([sources, sources + offsets])
    # Without direction, a pair can be drawn from either end.
    weights = (2 if directed else 1) * np.log(sizes) / np.log1p(1 / distances) / DRAWS_PER_NODE
    inside = (places >= 0) & (places < sizes)
    pairs, weights = pairs[inside] if directed else np.sort(pairs[inside], axis=1), weights[inside]
    if loops:
        pairs = np.concatenate([pairs, np.column_stack([nodes, nodes])])
        weights = np.concatenate([weights, np.ones(len(nodes))])
    is_absent = ~clean.neighbours.contain(pairs[:, 0], clean.places[pairs[:, 1]])
    return pairs[is_absent], weights[is_absent]
