from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from cotgraph import CotgraphError
from cotgraph.ddgae import evaluation
from cotgraph.ddgae.neighbours import nearest


def test_accuracy_is_scikit_learns_nested_cross_validation():
    classes = np.repeat([-1, 1], 40)
    vectors = np.random.default_rng(0).normal(size=(80, 6)) + 0.3 * classes[:, None]
    inner, outer = (StratifiedKFold(n, shuffle=True, random_state=3) for n in (5, 10))
    search = GridSearchCV(SVC(), {"C": [0.001, 0.01, 0.1, 1, 10]}, cv=inner)
    expected = 100 * cross_val_score(search, vectors, classes, cv=outer).mean()
    assert 60 < expected < 90
    assert evaluation.accuracy(vectors, classes, seed=3) == pytest.approx(expected)


def test_histogram_counts_degrees_and_labels():
    star, pair = nx.star_graph(3), nx.path_graph(2)
    nx.set_node_attributes(star, "C", "label")
    first, second = evaluation.histogram([star, pair], "label")
    # degree 1, degree 3, label C
    np.testing.assert_allclose(first - second, np.log1p([3, 1, 4]) - np.log1p([2, 0, 0]))


@pytest.mark.parametrize("count", [20, 300])
def test_the_weisfeiler_lehman_embedding_counts_networkxs_colours(count):
    graphs = [nx.gnp_random_graph(7, 0.4, seed) for seed in range(count)]
    counts = []
    for graph in graphs:
        nx.set_node_attributes(graph, {node: f"<{d}>" for node, d in graph.degree}, "degree")
        colours = nx.weisfeiler_lehman_subgraph_hashes(
            graph, node_attr="degree", iterations=4, include_initial_labels=True
        )
        counts.append(Counter(str(colour) for own in colours.values() for colour in enumerate(own)))
    logs = np.log1p(DictVectorizer(sparse=False).fit_transform(counts))
    expected = PCA(min(count, 128), svd_solver="full").fit_transform(logs)
    np.testing.assert_allclose(
        pdist(evaluation.weisfeiler_lehman(graphs, "label")), pdist(expected), atol=1e-4
    )


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([0] * 10 + [None], "index 10 has no class"),
        ([0] * 10 + [1] * 9, "class '1' has 9 of the 19"),
        ([0] * 20, "two or more classes"),
    ],
)
def test_classes_that_cannot_be_folded_are_refused(classes, message):
    with pytest.raises(CotgraphError, match=message):
        evaluation.classes_of([nx.Graph(label=label) for label in classes], "label")


@pytest.mark.parametrize("seed", range(5))
def test_nearest_neighbours_are_exact_and_never_the_query_itself(seed):
    vectors = np.random.default_rng(seed).normal(50, size=(20, 16)).astype(np.float32).repeat(2, 0)
    # Only the first 30 are searched, and each has an exact copy.
    rows, distances = nearest(vectors, vectors[:30], 3, excluding=np.arange(40))
    expected = cdist(vectors, vectors[:30])
    np.fill_diagonal(expected, np.inf)
    np.testing.assert_allclose(distances, np.sort(expected)[:, :3])
    assert (rows != np.arange(40)[:, None]).all()
