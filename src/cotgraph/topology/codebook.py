"""k-means in torch: greedy k-means++ starts, then Lloyd's iterations."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from cotgraph import limits
from cotgraph.arrays import Integers, Vectors
from cotgraph.errors import CotgraphError
from cotgraph.models.devices import choose_device

SAMPLE_PER_NODE = 256
LARGEST_SAMPLE = 131_072
MOST_ITERATIONS = 100
# Stop once an iteration lowers the inertia by less than this share.
TOLERANCE = 1e-4
CANDIDATES_PER_PRODUCT = 128
ROWS_PER_PRODUCT = 4096


def sample_rows(count: int, k: int, seed: int) -> Integers:
    """The rows that a codebook is fitted on, in order: all of them, up to a bound."""
    size = min(SAMPLE_PER_NODE * k, LARGEST_SAMPLE)
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, size, replace=False))


def fit_codebook(
    vectors: ArrayLike, k: int = 200, seed: int = 0, device: str = "auto"
) -> NDArray[np.float32]:
    """Cluster vectors, one a row, and return the k centroids.

    Where there are more than 256 vectors a node, a seeded sample of them is used.
    """
    table = np.asarray(vectors)
    if table.ndim != 2 or table.dtype.kind not in "fiu" or not table.size:
        raise CotgraphError(f"vectors must be a table of numbers, not {table.dtype} {table.shape}.")
    if not 1 <= k <= min(len(table), limits.K):
        raise CotgraphError(
            f"k must lie between 1 and {min(len(table), limits.K):,} for {len(table):,} vectors."
        )
    sample = table[sample_rows(len(table), k, seed)].astype(np.float32, copy=False)
    points = torch.from_numpy(sample).to(choose_device(device))
    mean = points.mean(dim=0)
    if not mean.isfinite().all():
        raise CotgraphError("vectors holds NaN or infinite values. Drop those rows first.")
    # Hidden states share a large offset, which would drown their differences in float32.
    points -= mean
    centroids = _lloyd(points, _starts(points, k, np.random.default_rng(seed)))
    return (centroids + mean).cpu().numpy()


def assign_nodes(
    vectors: Vectors, centroids: Vectors
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Each vector's nearest centroid, and the distance to it."""
    mean = centroids.mean(axis=0)
    points = torch.from_numpy(vectors - mean)
    scores, nodes = _nearest(points, torch.from_numpy(centroids - mean))
    distances = (scores + _squared_norms(points)).clamp_(min=0).sqrt_()
    return nodes.int().numpy(), distances.numpy()


def _squared_norms(points: torch.Tensor) -> torch.Tensor:
    return torch.square(torch.linalg.vector_norm(points, dim=1))


def _nearest(points: torch.Tensor, centroids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each point's least |c|² - 2 x·c, and the centroid that has it."""
    norms = _squared_norms(centroids)
    scores, nodes = zip(
        *(
            torch.addmm(norms, rows, centroids.T, alpha=-2).min(dim=1)
            for rows in points.split(ROWS_PER_PRODUCT)
        ),
        strict=True,
    )
    return torch.cat(scores), torch.cat(nodes)


def _starts(points: torch.Tensor, k: int, rng: np.random.Generator) -> torch.Tensor:
    """Greedy k-means++: draw a few candidates by squared distance, and keep the best."""
    norms = _squared_norms(points)

    def distances_from(rows: Integers) -> torch.Tensor:
        return torch.addmm(norms, points[rows], points.T, alpha=-2).add_(norms[rows, None]).relu_()

    chosen = [int(rng.integers(len(points)))]
    closest = distances_from(np.array(chosen))[0]

    def candidates() -> Iterator[tuple[int, torch.Tensor]]:
        # One product for many rounds' candidates is several times faster than one a round. The
        # weights go stale meanwhile, but they only fall, so rejection keeps the draw exact.
        while True:
            weights = closest.cpu().numpy().astype(np.float64) + np.finfo(np.float32).tiny
            rows = rng.choice(len(points), CANDIDATES_PER_PRODUCT, p=weights / weights.sum())
            for row, distances in zip(rows.tolist(), distances_from(rows), strict=True):
                if rng.random() * weights[row] <= float(closest[row]) + np.finfo(np.float32).tiny:
                    yield row, distances

    drawn = candidates()
    while len(chosen) < k:
        rows, distances = zip(*(next(drawn) for _ in range(2 + int(math.log(k)))), strict=True)
        outcomes = torch.minimum(torch.stack(distances), closest)
        best = int(outcomes.sum(dim=1).argmin())
        chosen.append(rows[best])
        closest = outcomes[best]
    return points[chosen]


def _lloyd(points: torch.Tensor, centroids: torch.Tensor) -> torch.Tensor:
    total_norm = float(_squared_norms(points).sum())
    previous = math.inf
    for _ in range(MOST_ITERATIONS):
        scores, nodes = _nearest(points, centroids)
        sizes = torch.bincount(nodes, minlength=len(centroids))
        # Unlike index_add, embedding_bag sums in a fixed order on a GPU.
        means = torch.nn.functional.embedding_bag(
            nodes.argsort(stable=True), points, sizes.cumsum(dim=0) - sizes, mode="sum"
        ) / sizes[:, None].clamp(min=1)
        centroids = torch.where(sizes[:, None] > 0, means, centroids)
        inertia = total_norm + float(scores.sum())
        if previous - inertia <= TOLERANCE * abs(inertia):
            break
        previous = inertia
    return centroids
