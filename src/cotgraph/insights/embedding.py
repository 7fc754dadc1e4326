"""One learned vector for each trace's graph, from the graph autoencoder."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.insights.pool import chosen_codebook
from cotgraph.options import EmbedOptions
from cotgraph.progress import progress_bar
from cotgraph.runs.embedding import EMBEDDER, FOLDER, VECTORS, Embedding, write_embedding
from cotgraph.runs.stored import StoredRun
from cotgraph.topology.paths import Paths

if TYPE_CHECKING:
    import networkx as nx

    from cotgraph.ddgae.embedder import GraphEmbedder

Vectors = NDArray[np.float32]

# A centroid has thousands of numbers in a large observer. Its leading components stand for it.
MEANING_WIDTH = 32
MOST_TO_TRAIN_ON = 2000
GRAPHS_AT_ONCE = 200
MOST_TO_MEASURE_AGAINST = 10_000
NEIGHBOURS = 5


def require_shared_codebook(run: StoredRun, verb: str) -> None:
    if run.analysis.per_group:
        raise CotgraphError(
            f"{verb} needs nodes that mean the same in every group, and {run.folder} has a "
            "codebook for each. Analyze again with --codebook shared; no trace is read again."
        )


def embed_run(run: StoredRun, options: EmbedOptions) -> Embedding:
    """Train, embed and store. The caller holds the run's lock."""
    from cotgraph.ddgae.embedder import GraphEmbedder

    require_shared_codebook(run, "embed")
    codebook = chosen_codebook(run, options.depth, options.k)
    paths, meanings = run.paths(codebook), _meanings(run.arrays(codebook)["centroids"][0])
    rng = np.random.default_rng(options.seed)
    training = np.sort(rng.permutation(len(paths))[:MOST_TO_TRAIN_ON])
    checkpoint = run.folder / FOLDER / f"{digest(run.analysis.id, codebook, options)}.checkpoint"
    checkpoint.parent.mkdir(exist_ok=True)
    embedder = GraphEmbedder(epochs=options.epochs, seed=options.seed, device=options.device)
    embedder.fit(
        [reasoning_graph(paths[index], meanings) for index in training], checkpoint=checkpoint
    )

    vectors = embed_paths(embedder, paths, meanings)
    embedding = Embedding(
        codebook,
        vectors,
        _unusualness(vectors, rng),
        meanings,
        length_share(vectors, paths.lengths),
    )
    (run.folder / VECTORS).unlink(missing_ok=True)  # So that no crash pairs them with a new model.
    embedder.save(run.folder / EMBEDDER)
    write_embedding(run, embedding)
    for finished in checkpoint.parent.glob("*.checkpoint"):
        finished.unlink()
    return embedding


def _meanings(centroids: Vectors) -> Vectors:
    scores, strengths, _ = np.linalg.svd(centroids - centroids.mean(axis=0), full_matrices=False)
    return np.asarray((scores * strengths)[:, :MEANING_WIDTH], np.float32)


def reasoning_graph(path: NDArray[np.int32], meanings: Vectors) -> "nx.DiGraph":
    """A node's features are what it means, and the logs of its visits and of its steps."""
    import networkx as nx

    walk = path[np.diff(path, prepend=-1) != 0]
    nodes, steps = np.unique(path, return_counts=True)
    visits = np.unique(walk, return_counts=True)[1]
    features = np.column_stack([meanings[nodes], np.log(visits), np.log(steps)])
    graph = nx.DiGraph()
    graph.add_nodes_from(
        (node, {"features": row}) for node, row in zip(nodes.tolist(), features, strict=True)
    )
    graph.add_edges_from(pairwise(walk.tolist()))
    return graph


def embed_paths(embedder: "GraphEmbedder", paths: Paths, meanings: Vectors) -> Vectors:
    embedder.progress = False
    parts = []
    with progress_bar("Embedding", len(paths), "traces") as advance:
        for first in range(0, len(paths), GRAPHS_AT_ONCE):
            indices = range(first, min(first + GRAPHS_AT_ONCE, len(paths)))
            parts.append(
                embedder.transform([reasoning_graph(paths[index], meanings) for index in indices])
            )
            advance(len(indices))
    return np.concatenate(parts)


def by_length(values: NDArray[np.floating], steps: NDArray[np.int64]) -> NDArray[np.float64]:
    """The values as a cubic in the log of the number of steps predicts them."""
    powers = np.vander(np.log(steps) - np.log(steps).mean(), 4)
    return np.asarray(powers @ np.linalg.lstsq(powers, values)[0])


def length_share(vectors: Vectors, steps: NDArray[np.int64]) -> float:
    total = vectors.var(axis=0, dtype=float).sum()
    return float(by_length(vectors, steps).var(axis=0).sum() / total) if total else 0.0


def _unusualness(vectors: Vectors, rng: np.random.Generator) -> Vectors:
    """The mean distance to the nearest other traces."""
    sample = rng.permutation(len(vectors))[:MOST_TO_MEASURE_AGAINST]
    if len(sample) < 2:
        return np.zeros(len(vectors), np.float32)
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(sample))).fit(vectors[sample])
    distances = index.kneighbors(vectors)[0]
    # A trace of the sample finds itself first.
    is_sampled = np.isin(np.arange(len(vectors)), sample)[:, None]
    return np.asarray(
        np.where(is_sampled, distances[:, 1:], distances[:, :-1]).mean(axis=1), np.float32
    )
