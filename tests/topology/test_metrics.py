import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from benchmarks.reference import networkx_metrics
from cotgraph import CotgraphError, measure
from cotgraph.topology.compiled import shuffle_walks
from cotgraph.topology.paths import Paths

NAN = float("nan")
CORNERS = [(0, 0), (3, 0), (3, 4), (0, 4)]
WORKED = [
    "cycle_count",
    "diameter",
    "path_length",
    "clustering",
    "small_world",
    "hop_diameter",
    "hop_small_world",
]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ([0], [0, 0, NAN, NAN, NAN, 0, NAN]),
        ([0, 0, 1], [0, 3, 3, NAN, NAN, 1, NAN]),
        ([0, 1, 2, 3], [0, 10, 5.6667, 0, 0, 3, 0]),
        ([0, 1, 2, 0, 3], [1, 13, 6.8889, 0.7778, 0.3387, 3, 1.4]),
        ([0, 1, 0, 2, 3, 2, 3, 2, 3, 2], [3, 11, 5.5, 0, 0, 3, 0]),
    ],
)
def test_worked_examples(path, expected):
    np.testing.assert_allclose(measure([path], CORNERS)[WORKED].iloc[0], expected, atol=1e-4)


def assert_agrees_with_networkx(paths, centroids):
    for path, row in zip(paths, measure(paths, centroids).to_dict("records"), strict=True):
        assert row == pytest.approx(networkx_metrics(path, centroids), rel=1e-7, nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.integers(1, 15).flatmap(
        lambda k: st.lists(
            st.lists(st.integers(0, k - 1), min_size=1, max_size=40), min_size=1, max_size=4
        )
    ),
    st.integers(0, 100),
)
def test_short_paths_agree_with_networkx(paths, seed):
    assert_agrees_with_networkx(paths, np.random.default_rng(seed).normal(size=(15, 3)))


def test_long_paths_agree_with_networkx():
    rng = np.random.default_rng(0)
    there_and_back = [*range(150), *range(150, 0, -1)]
    paths = [rng.integers(k, size=300) for k in (63, 64, 65, 129, 200)] + [there_and_back]
    assert_agrees_with_networkx(paths, rng.normal(size=(200, 8)) + 1000)


def test_paths_split_over_threads_keep_their_order():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 60, size=3000)
    table = measure([rng.integers(4, size=length) for length in lengths], CORNERS)
    assert table["steps"].tolist() == lengths.tolist()


@pytest.mark.parametrize("paths", [[[0, 4]], [[-1]], [[]], [0, 1], [[0.5]]])
def test_bad_paths_are_refused(paths):
    with pytest.raises(CotgraphError, match="Path 0"):
        measure(paths, CORNERS)


def test_walks_collapse_repeats_within_each_path_only():
    walks = Paths.from_lists([[1, 1, 2], [2, 2], [2, 1, 1, 2]]).walks()
    assert [walks[index].tolist() for index in range(3)] == [[1, 2], [2], [2, 1, 2]]


@pytest.mark.parametrize("walk", [(0, 1) * 4, (0, 1, 0, 2, 0, 3), (0, 1, 2, 0, 1, 2), (0, 1, 2, 3)])
def test_shuffles_are_uniform_over_the_valid_orders(walk):
    valid = {
        order
        for order in itertools.permutations(walk)
        if all(one != other for one, other in itertools.pairwise(order))
    }
    copies = Paths.from_lists([walk] * 6000)
    shuffle_walks(copies.nodes, copies.offsets, 0)
    counts = Counter(map(tuple, copies.nodes.reshape(6000, -1).tolist()))
    assert set(counts) == valid
    assert chisquare(list(counts.values())).pvalue > 0.001
