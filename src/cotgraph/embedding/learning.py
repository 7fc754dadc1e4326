"""One learned vector for each trace's graph, from the graph autoencoder."""

import logging
from collections import Counter
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.neighbors import NearestNeighbors

from cotgraph.arrays import Nodes, Vectors
from cotgraph.ddgae.embedder import GraphEmbedder
from cotgraph.ddgae.options import GraphTrainOptions
from cotgraph.embedding.options import EmbedOptions
from cotgraph.embedding.stored import (
    NEIGHBOURS,
    Embedding,
    checkpoint_for,
    find_embedding,
    write_embedding,
)
from cotgraph.errors import CotgraphError
from cotgraph.metrics.length import length_share
from cotgraph.progress import progress_bar
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.folder import locked
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.topology.paths import Paths

# A centroid has thousands of numbers in a large observer. Its leading components stand for it.
FEATURE_WIDTH = 32
MOST_TO_TRAIN_ON = 2000
GRAPHS_AT_ONCE = 200
MOST_TO_MEASURE_AGAINST = 10_000


def require_shared_codebook(run: RunFolder, verb: str) -> None:
    if run.analysis.per_group:
        raise CotgraphError(
            f"{verb} needs nodes that mean the same in every group, and {run.folder} has a "
            "codebook for each. Analyze again with --codebook shared; no trace is read again."
        )


def learn_embedding(
    run: RunFolder, codebook: Codebook, options: EmbedOptions, checkpoint: Path
) -> tuple[Embedding, GraphEmbedder]:
    """Train the autoencoder on the run's graphs, and embed them all."""
    paths, features = run.paths(codebook), _node_features(run.arrays(codebook)["centroids"][0])
    rng = np.random.default_rng(options.seed)
    embedder = GraphEmbedder(**options.share_of(GraphTrainOptions))
    embedder.fit(_training_graphs(paths, features, rng), checkpoint=checkpoint)
    vectors = embed_paths(embedder, paths, features)
    share = length_share(vectors, paths.lengths)
    return Embedding(codebook, vectors, _unusualness(vectors, rng), features, share), embedder


def untrained_vectors(paths: Paths, node_features: Vectors, seed: int) -> Vectors:
    """What the same networks give with no training: the baseline for an embedding."""
    graphs = _training_graphs(paths, node_features, np.random.default_rng(seed))
    return embed_paths(GraphEmbedder(epochs=0, seed=seed).fit(graphs), paths, node_features)


def _training_graphs(
    paths: Paths, node_features: Vectors, rng: np.random.Generator
) -> list[nx.DiGraph]:
    chosen = np.sort(rng.permutation(len(paths))[:MOST_TO_TRAIN_ON])
    return [reasoning_graph(paths[index], node_features) for index in chosen]


def _node_features(centroids: Vectors) -> Vectors:
    scores, strengths, _ = np.linalg.svd(centroids - centroids.mean(axis=0), full_matrices=False)
    return np.asarray((scores * strengths)[:, :FEATURE_WIDTH], np.float32)


def reasoning_graph(path: Nodes, node_features: Vectors) -> nx.DiGraph:
    """A node's features are what it means, and the logs of its visits and of its steps.

    An edge has the `count` of the times that the walk takes it.
    """
    walk = path[np.diff(path, prepend=-1) != 0]
    nodes, steps = np.unique(path, return_counts=True)
    visits = np.unique(walk, return_counts=True)[1]
    features = np.column_stack([node_features[nodes], np.log(visits), np.log(steps)])
    graph = nx.DiGraph()
    graph.add_nodes_from(
        (node, {"features": row}) for node, row in zip(nodes.tolist(), features, strict=True)
    )
    counts = Counter(pairwise(walk.tolist()))
    graph.add_edges_from((*edge, {"count": count}) for edge, count in counts.items())
    return graph


def embed_paths(embedder: GraphEmbedder, paths: Paths, node_features: Vectors) -> Vectors:
    embedder.progress = False
    parts = []
    with progress_bar("Embedding", len(paths), "traces") as advance:
        for first in range(0, len(paths), GRAPHS_AT_ONCE):
            indices = range(first, min(first + GRAPHS_AT_ONCE, len(paths)))
            graphs = [reasoning_graph(paths[index], node_features) for index in indices]
            parts.append(embedder.transform(graphs))
            advance(len(indices))
    return np.concatenate(parts)


def _unusualness(vectors: Vectors, rng: np.random.Generator) -> Vectors:
    """The mean distance to the nearest other traces."""
    sample = rng.permutation(len(vectors))[:MOST_TO_MEASURE_AGAINST]
    if len(sample) < 2:
        return np.zeros(len(vectors), np.float32)
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(sample))).fit(vectors[sample])
    distances = index.kneighbors(vectors)[0]
    # A trace of the sample finds itself first.
    is_sampled = np.isin(np.arange(len(vectors)), sample)[:, None]
    to_others = np.where(is_sampled, distances[:, 1:], distances[:, :-1])
    return np.asarray(to_others.mean(axis=1), np.float32)


logger = logging.getLogger(__name__)


def ensure_embedding(run: RunFolder, seed: int) -> Embedding:
    if embedding := find_embedding(run):
        return embedding
    logger.info("This run has no embedding yet, so one is learned first.")
    return add_embedding(run, EmbedOptions(seed=seed))


def add_embedding(run: RunFolder, options: EmbedOptions) -> Embedding:
    """Learn an embedding, and store it in the run."""
    require_shared_codebook(run, "embed")
    codebook = chosen_codebook(run, options.depth, options.k)
    with locked(run.folder):
        checkpoint = checkpoint_for(run, codebook, options)
        embedding, embedder = learn_embedding(run, codebook, options, checkpoint)
        write_embedding(run, embedding, embedder.save)
    return embedding
