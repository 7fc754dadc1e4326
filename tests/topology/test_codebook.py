import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans

from cotgraph import CotgraphError, fit_codebook
from cotgraph.topology.codebook import assign_nodes, sample_rows

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def blobs(count, centres, spread, offset=0.0):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(centres, 16))
    labels = rng.integers(centres, size=count)
    points = means[labels] + spread * rng.normal(size=(count, 16)) + offset
    return points.astype(np.float32), labels


@pytest.mark.parametrize("device", DEVICES)
def test_clusters_are_found_despite_a_large_shared_offset(device):
    points, labels = blobs(2000, 12, spread=0.05, offset=5000)
    nodes, _ = assign_nodes(points, fit_codebook(points, 12, device=device))
    assert len(set(zip(labels, nodes, strict=True))) == len(set(nodes)) == 12


def test_inertia_is_as_low_as_scikit_learns():
    points, _ = blobs(4000, 100, spread=0.8)
    ours = [
        np.square(assign_nodes(points, fit_codebook(points, 40, seed))[1]).sum()
        for seed in range(4)
    ]
    theirs = [KMeans(40, random_state=seed).fit(points).inertia_ for seed in range(4)]
    assert np.mean(ours) < 1.005 * np.mean(theirs)


@pytest.mark.parametrize("device", DEVICES)
def test_the_seed_settles_the_result_and_the_input_is_untouched(device):
    points, _ = blobs(500, 20, spread=1)
    before = points.copy()
    first, again, other = (fit_codebook(points, 10, seed, device) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first, again)
    np.testing.assert_array_equal(points, before)
    assert not np.array_equal(first, other)


def test_fewer_distinct_vectors_than_nodes():
    points = np.repeat(np.eye(3, dtype=np.float32), 20, axis=0)
    nodes, distances = assign_nodes(points, fit_codebook(points, 5))
    assert len(set(nodes)) == 3
    assert distances.max() < 1e-3


def test_nodes_are_the_nearest_centroids():
    points, _ = blobs(5000, 10, spread=1)
    gaps = np.linalg.norm(points[:, None] - points[None, 100:107], axis=2)
    nodes, distances = assign_nodes(points, points[100:107])
    np.testing.assert_array_equal(nodes, gaps.argmin(axis=1))
    np.testing.assert_allclose(distances, gaps.min(axis=1), atol=1e-2)


def test_the_sample_is_bounded_and_spans_the_input():
    rows = sample_rows(1_000_000, 10, seed=0)
    assert len(set(rows)) == 2560
    assert rows[0] < 10_000 < 990_000 < rows[-1]


@pytest.mark.parametrize(
    ("vectors", "k", "words"),
    [([1.0, 2.0], 1, "table"), ([[1.0], [2.0]], 3, "between 1 and 2"), ([[np.nan], [1]], 1, "NaN")],
)
def test_bad_vectors_are_refused(vectors, k, words):
    with pytest.raises(CotgraphError, match=words):
        fit_codebook(vectors, k)
