"""The absorbing diffusion (section 3.1): the forward process, the loss and the reverse process.

What is present vanishes, one step at a time, and never returns. For one edge, with x_t = 1 while it
is present and T = `STEPS`:

    q(x_t = 1 | x_0 = 1)                  = 1 - t / T      `survival`
    q(x_{t-1} = 1 | x_t = 0, x_0 = 1)     = 1 / t          `revival`

So only what is missing at step t is uncertain. A node's label vanishes by the same law, into the
label `UNKNOWN`. An edge's goes with it.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cotgraph.arrays import Integers, Vectors
from cotgraph.ddgae.data.batches import Batch, batches_of_like_size
from cotgraph.ddgae.data.graph import STEPS, UNKNOWN, Graph, sorted_edges
from cotgraph.ddgae.data.tiles import TileStack, stacks
from cotgraph.ddgae.networks.autoencoder import Autoencoder
from cotgraph.ddgae.networks.decoders import Context, PairDecoder

CROSS_ENTROPY_WEIGHT = 1.0  # equation 3's lambda

Steps = TypeVar("Steps", float, Tensor)


def survival(step: Steps) -> Steps:
    """The probability that an edge of the clean graph is still there at `step`."""
    return 1 - step / STEPS


def revival(step: Steps) -> Steps:
    """The probability that a clean edge missing at `step` was still there one step earlier."""
    return 1 / step


def corrupt(graph: Graph, step: int, random: np.random.Generator) -> Graph:
    """Draw from q(x_step | x_0). An undirected edge vanishes in both directions at once."""
    edge_stays = random.random(graph.edge_ids.max(initial=-1) + 1) < survival(step)
    label_stays = random.random(graph.size) < survival(step)
    stays = edge_stays[graph.edge_ids]
    labels = np.where(label_stays, graph.labels, UNKNOWN)
    edges = graph.edges.compress(stays, axis=0)
    return Graph(edges, graph.edge_labels[stays], labels, graph.features, graph.directed)


def edge_bound(logits: Tensor, clean: Tensor, steps: Tensor) -> Tensor:
    """Equation 2's term L_{t-1} for each missing edge, in nats. The arguments broadcast together.

    Let x be 1 if the clean graph has the edge, and p the decoder's probability of that. One step
    earlier it was present with probability x / t, and the model says p / t, so

        L_{t-1} = KL( Bernoulli(x / t) || Bernoulli(p / t) )

    At t = 1 that is L_0. L_T is zero, since nothing survives to T.
    """
    rate = revival(steps)
    true = clean * rate
    log_present = functional.logsigmoid(logits) + rate.log()
    # 1 - rate * p as (1 - rate) + rate * (1 - p), which stays finite for a confident decoder.
    log_absent = torch.logaddexp((-rate).log1p(), rate.log() + functional.logsigmoid(-logits))
    negative_entropy = torch.xlogy(true, true) + torch.xlogy(1 - true, 1 - true)
    return negative_entropy - true * log_present - (1 - true) * log_absent


def edge_loss(logits: Tensor, clean: Tensor, steps: Tensor) -> Tensor:
    """Equation 3, the hybrid loss, for each missing edge.

    With t drawn uniformly, T * L_{t-1} is an unbiased estimate of the whole bound of equation 1.
    """
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, clean, reduction="none")
    return STEPS * edge_bound(logits, clean, steps) + CROSS_ENTROPY_WEIGHT * cross_entropy


def label_loss(logits: Tensor, clean: Tensor, steps: Tensor) -> Tensor:
    """Equation 3 for each missing label, of a node or of an edge that did exist.

    Unlike an edge, a missing label is known to have existed. Both distributions keep it missing
    with the same probability, and the KL divergence reduces to the cross-entropy over t.
    """
    cross_entropy = functional.cross_entropy(logits, clean, reduction="none")
    return (STEPS * revival(steps) + CROSS_ENTROPY_WEIGHT) * cross_entropy


@torch.inference_mode()
def generate(
    network: Autoencoder,
    encodings: Vectors,
    sizes: Sequence[int],
    random: np.random.Generator,
    on_step: Callable[[int], None],
) -> list[Graph]:
    """A graph for each encoding and size, by the reverse process.

    `on_step` is told how many graphs took a step.
    """
    finished: dict[int, Graph] = {}
    for indices in batches_of_like_size(sizes):
        graphs = [_empty(sizes[index], network.schema.directed) for index in indices]
        conditions = torch.as_tensor(encodings[indices], device=network.device)
        for step in range(STEPS, 0, -1):
            graphs = _step_back(network, graphs, conditions, step, random)
            on_step(len(graphs))
        finished.update(zip(indices, graphs, strict=True))
    return [finished[index] for index in range(len(sizes))]


def _empty(size: int, directed: bool) -> Graph:
    no_features = np.zeros((size, 0), np.float32)
    no_edges = np.zeros((0, 2), np.int64)
    return Graph(no_edges, no_edges[:, 0], np.full(size, UNKNOWN), no_features, directed)


def _step_back(
    network: Autoencoder,
    graphs: list[Graph],
    encodings: Tensor,
    step: int,
    random: np.random.Generator,
) -> list[Graph]:
    """Draw from p(A_{t-1} | A_t, z_enc), the decoder of section 3.2."""
    batch = Batch(graphs, network.device)
    context = network.decoder.context(batch, torch.full_like(batch.sizes, step), encodings)
    edges = np.concatenate([_new_edges(network, context, s, step, random) for s in stacks(batch)])
    labels, edge_labels = batch.node_labels, np.full(len(edges), UNKNOWN)
    if network.denoises_labels:
        due = (labels == UNKNOWN) & (random.random(len(labels)) < revival(step))
        labels = np.where(due, _draw_labels(network.decoder.label_logits(context), random), labels)
    if network.schema.edge_labels and isinstance(decoder := network.decoder, PairDecoder):
        states = decoder.pair_states(context, batch, edges)
        edge_labels = _draw_labels(decoder.edge_labels(states), random)

    earlier = []
    for graph, start in zip(graphs, batch.starts, strict=True):
        inside = (edges[:, 0] >= start) & (edges[:, 0] < start + graph.size)
        joined = sorted_edges(
            np.vstack([graph.edges, edges[inside] - start]),
            np.concatenate([graph.edge_labels, edge_labels[inside]]),
            directed=graph.directed,
        )
        node_labels = labels[start : start + graph.size]
        earlier.append(Graph(*joined, node_labels, graph.features, graph.directed))
    return earlier


def _new_edges(
    network: Autoencoder,
    context: Context,
    tiles: TileStack,
    step: int,
    random: np.random.Generator,
) -> Integers:
    """The edges that return at this step, as pairs of the batch's nodes."""
    chances = network.decoder.edge_logits(context, tiles).sigmoid() * revival(step)
    chances = chances * tiles.open_cells(network.schema.loops)
    return tiles.pairs(random.random(chances.shape) < chances.numpy(force=True))


def _draw_labels(logits: Tensor, random: np.random.Generator) -> Integers:
    """A known label for every row, by the Gumbel-max trick."""
    known = logits.numpy(force=True)[:, UNKNOWN + 1 :]
    return np.asarray((known + random.gumbel(size=known.shape)).argmax(axis=1) + UNKNOWN + 1)
