"""One learned vector for each trace's graph, from the graph autoencoder."""

import logging
from collections import Counter
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np

from cotgraph.arrays import Nodes, Vectors
from cotgraph.ddgae.embedder import GraphEmbedder
from cotgraph.ddgae.formats import GRAPH_MODEL
from cotgraph.ddgae.neighbours import nearest
from cotgraph.ddgae.options import GraphTrainOptions
from cotgraph.embedding import stored
from cotgraph.embedding.options import EmbedOptions
from cotgraph.embedding.stored import Embedding
from cotgraph.hashing import digest
from cotgraph.metrics.length import length_share
from cotgraph.progress import progress_bar
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.folder import locked
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.topology.paths import Paths

logger = logging.getLogger(__name__)

# A centroid has thousands of numbers in a large observer. Its leading components stand for it.
FEATURE_WIDTH = 32
MOST_TO_TRAIN_ON = 2000
GRAPHS_AT_ONCE = 200
MOST_TO_MEASURE_AGAINST = 10_000


def add_embedding(run: RunFolder, options: EmbedOptions) -> Embedding:
    """Train the autoencoder on the run's graphs, embed them all, and store that in the run."""
    codebook, folder = chosen_codebook(run, options.depth, options.k), run.folder / stored.FOLDER
    name = digest(run.analysis.id, GRAPH_MODEL.number, codebook, options)
    with locked(run.folder):
        embedder, features = train_embedder(run, codebook, options, folder / f"{name}.checkpoint")
        vectors = embed_paths(embedder, paths := run.paths(codebook), features)
        unusualness = _unusualness(vectors, options.seed)
        share = length_share(vectors, paths.lengths)
        embedding = Embedding(codebook, vectors, unusualness, features, share)
        # No crash may pair the old vectors with the new model.
        (run.folder / stored.EMBEDDINGS).unlink(missing_ok=True)
        embedder.save(run.folder / stored.EMBEDDER)
        stored.write_embedding(run, embedding)
        for finished in folder.glob(f"{'[0-9a-f]' * 16}.checkpoint"):
            finished.unlink()
    return embedding


def ensure_embedding(run: RunFolder, options: EmbedOptions) -> Embedding:
    """The run's embedding, which is learned and stored first if it has none."""
    if embedding := stored.find_embedding(run):
        return embedding
    logger.info("This run has no embedding yet, so one is learned first.")
    return add_embedding(run, options)


def trace_vectors(
    run: RunFolder, codebook: Codebook, paths: Paths, options: EmbedOptions
) -> Vectors:
    """A vector for each of these paths on this codebook, from the run's embedder if that fits."""
    embedding = ensure_embedding(run, options)
    if embedding.codebook == codebook:
        embedder = GraphEmbedder.load(run.locate(stored.EMBEDDER), device=options.device)
        return embed_paths(embedder, paths, embedding.node_features)
    logger.info(
        "The run's embedding is of another codebook, and stays. One is learned for this choice "
        "alone; `cotgraph embed` would keep it."
    )
    embedder, features = train_embedder(run, codebook, options)
    return embed_paths(embedder, paths, features)


def train_embedder(
    run: RunFolder, codebook: Codebook, options: EmbedOptions, checkpoint: Path | None = None
) -> tuple[GraphEmbedder, Vectors]:
    """The autoencoder, trained on a sample of the run's graphs, and each node's features."""
    paths, centroids = run.paths(codebook), run.arrays(codebook)["centroids"][0]
    scores, strengths, _ = np.linalg.svd(centroids - centroids.mean(axis=0), full_matrices=False)
    features = np.asarray((scores * strengths)[:, :FEATURE_WIDTH], np.float32)
    chosen = np.random.default_rng(options.seed).permutation(len(paths))[:MOST_TO_TRAIN_ON]
    graphs = [reasoning_graph(paths[index], features) for index in np.sort(chosen)]
    embedder = GraphEmbedder(**options.share_of(GraphTrainOptions))
    return embedder.fit(graphs, checkpoint=checkpoint), features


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


def _unusualness(vectors: Vectors, seed: int) -> Vectors:
    """The mean distance to the nearest other traces."""
    places = np.random.default_rng(seed).permutation(len(vectors))
    sample = vectors[places.argsort()[:MOST_TO_MEASURE_AGAINST]]
    _, distances = nearest(vectors, sample, stored.NEIGHBOURS, excluding=places)
    return np.asarray(distances.sum(axis=1) / max(distances.shape[1], 1), np.float32)
