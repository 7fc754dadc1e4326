"""The embedding's share of the page: a map of traces, their neighbours, and the unusual ones."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cotgraph.embedding.stored import NEIGHBOURS, Embedding
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.projection import tsne

UNUSUAL = 25


def most_unusual(embedding: Embedding) -> list[int]:
    return list(np.argsort(-embedding.unusualness, kind="stable")[:UNUSUAL].tolist())


def embedding_content(embedding: Embedding, rows: list[int], ids: list[str], seed: int) -> Content:
    """`rows` are the traces in the page. Their neighbours are the nearest in the whole run."""
    vectors = embedding.vectors
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(vectors))).fit(vectors)
    nearest = search.kneighbors(vectors[rows], return_distance=False)
    return {
        "depth": embedding.codebook.depth,
        "k": embedding.codebook.k,
        "lengthShare": embedding.length_share,
        "places": [numbers(place) for place in tsne(vectors[rows], 2, seed)],
        "neighbours": [
            [ids[other] for other in others if other != row][:NEIGHBOURS]
            for row, others in zip(rows, nearest, strict=True)
        ],
        "unusual": [ids[row] for row in most_unusual(embedding)],
    }
