import networkx as nx
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.svm import SVC

from cotgraph import CotgraphError
from cotgraph.ddgae import scoring


def test_accuracy_is_scikit_learns_nested_cross_validation():
    classes = np.repeat([-1, 1], 40)
    vectors = np.random.default_rng(0).normal(size=(80, 6)) + 0.3 * classes[:, None]
    inner, outer = (StratifiedKFold(n, shuffle=True, random_state=3) for n in (5, 10))
    search = GridSearchCV(SVC(), {"C": [0.001, 0.01, 0.1, 1, 10]}, cv=inner)
    expected = 100 * cross_val_score(search, vectors, classes, cv=outer).mean()
    assert 60 < expected < 90
    assert scoring.accuracy(vectors, classes, seed=3) == pytest.approx(expected)


def test_histogram_counts_degrees_and_labels():
    star, pair = nx.star_graph(3), nx.path_graph(2)
    nx.set_node_attributes(star, "C", "label")
    first, second = scoring.histogram([star, pair], "label")
    # degree 1, degree 3, label C
    np.testing.assert_allclose(first - second, np.log1p([3, 1, 4]) - np.log1p([2, 0, 0]))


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
        scoring.classes_of([nx.Graph(label=label) for label in classes], "label")
