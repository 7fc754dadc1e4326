"""What training minimises on one batch: noise is drawn, the networks run, the losses are added."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cotgraph.ddgae import loss
from cotgraph.ddgae.autoencoder import Autoencoder
from cotgraph.ddgae.batches import Batch, TileStack, stacks
from cotgraph.ddgae.census import Census
from cotgraph.ddgae.decoder import Context
from cotgraph.ddgae.encoder import ENCODING_WIDTH
from cotgraph.ddgae.graph import UNKNOWN, Graph
from cotgraph.ddgae.noise import STEPS, corrupt
from cotgraph.ddgae.tiles import draw_tiles

CENSUS_WEIGHT = 3.0
MATCHING_WEIGHT = 1.0
MATCHING_STEP = 4  # an eighth of the edges and labels are gone


class Denoising(nn.Module):
    """The paper's objective: the hybrid loss, in nats per node, as a mean over graphs."""

    def __init__(self, network: Autoencoder, graphs: Sequence[Graph]) -> None:
        super().__init__()
        self.network = network
        self.graphs = graphs

    def forward(self, indices: list[int], random: np.random.Generator) -> Tensor:
        clean = self.batch(indices)
        return self.hybrid_loss(clean, self.network.encoder(clean), random)

    def batch(self, indices: list[int]) -> Batch:
        return Batch([self.graphs[index] for index in indices], self.network.device)

    def hybrid_loss(self, clean: Batch, encodings: Tensor, random: np.random.Generator) -> Tensor:
        drawn = random.integers(1, STEPS, len(clean.graphs), endpoint=True)
        noisy = _corrupted(clean, drawn.tolist(), random)
        steps = clean.tensor(drawn).float()
        context = self.network.decoder.context(noisy, steps, encodings)

        drawn_tiles = [t for i, g in enumerate(clean.graphs) for t in draw_tiles(g, i, random)]
        total = torch.stack(
            [self._edge_loss(clean, tiles, context, steps) for tiles in stacks(noisy, drawn_tiles)]
        ).sum()
        if self.network.denoises_labels:
            logits = self.network.decoder.label_logits(context)
            by_node = loss.label_loss(logits, clean.labels, steps[clean.owners])
            total = total + (by_node * (noisy.labels == UNKNOWN) / clean.sizes[clean.owners]).sum()
        return total / len(clean.graphs)

    def _edge_loss(self, clean: Batch, tiles: TileStack, context: Context, steps: Tensor) -> Tensor:
        (cells,) = tiles.open_cells(self.network.schema.loops).flatten().nonzero(as_tuple=True)
        logits = self.network.decoder.edge_logits(context, tiles).flatten().index_select(0, cells)
        truths = tiles.cut_from(clean).flatten().index_select(0, cells).float()
        homes = cells // tiles.side**2
        weights = tiles.weights / clean.sizes[tiles.owners]
        return loss.edge_loss(logits, truths, steps[tiles.owners][homes]) @ weights[homes]


class DenoisingWithGuidedEncoder(Denoising):
    """Adds two terms on the encoding, which the decoder alone asks too little of.

    It must predict the graph's census, and a lightly noised copy of the graph must find it among
    the other graphs of the batch. Those are of like size, so size alone will not do.
    """

    def __init__(self, network: Autoencoder, graphs: Sequence[Graph]) -> None:
        super().__init__(network, graphs)
        self.census = Census(graphs)
        self.head = nn.Linear(ENCODING_WIDTH, self.census.width)
        nn.init.zeros_(self.head.weight)

    def forward(self, indices: list[int], random: np.random.Generator) -> Tensor:
        clean = self.batch(indices)
        encodings = self.network.encoder(clean)
        copies = self.network.encoder(_corrupted(clean, [MATCHING_STEP] * len(indices), random))
        guesses = self.head(encodings) / self.census.width**0.5
        census_error = torch.square(guesses - clean.tensor(self.census.rows(indices))).sum(dim=1)
        return (
            self.hybrid_loss(clean, encodings, random)
            + CENSUS_WEIGHT * census_error.mean()
            + MATCHING_WEIGHT * loss.matching_loss(copies, encodings)
        )


def objective_for(network: Autoencoder, graphs: Sequence[Graph]) -> Denoising:
    kind = Denoising if network.as_published else DenoisingWithGuidedEncoder
    return kind(network, graphs).to(network.device)


def _corrupted(clean: Batch, steps: list[int], random: np.random.Generator) -> Batch:
    graphs = [corrupt(g, step, random) for g, step in zip(clean.graphs, steps, strict=True)]
    return Batch(graphs, clean.device)
