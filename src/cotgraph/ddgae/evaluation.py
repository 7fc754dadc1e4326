"""How well vectors tell a collection's classes apart (section 4.4), and two baselines of counts."""

from collections import Counter
from collections.abc import Iterator, Sequence

import networkx as nx
import numpy as np
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from cotgraph.arrays import Floats, Integers
from cotgraph.ddgae.data.graph import degrees_of, hashed
from cotgraph.ddgae.data.inputs import describe
from cotgraph.ddgae.data.patterns import count_table, refined_colours
from cotgraph.ddgae.data.schema import Schema
from cotgraph.errors import CotgraphError

FOLDS = 10
INNER_FOLDS = 5
C_VALUES = (0.001, 0.01, 0.1, 1, 10)
MAX_GRAPHS = 10_000  # the kernel matrix is held whole
WEISFEILER_LEHMAN_ROUNDS = 4
COMPONENTS = 128


def classes_of(graphs: Sequence[nx.Graph], key: str) -> np.ndarray:
    """Each graph's class as text, once it is clear that the folds can be made."""
    if len(graphs) > MAX_GRAPHS:
        raise CotgraphError(
            f"Scoring takes up to {MAX_GRAPHS:,} graphs, not {len(graphs):,}. Pass a sample."
        )
    classes = [_required_class(graph, index, key) for index, graph in enumerate(graphs)]
    rarest, count = Counter(classes).most_common()[-1]
    if count < FOLDS or count == len(classes):
        raise CotgraphError(
            f"Scoring needs two or more classes of at least {FOLDS} graphs each, and the class "
            f"{rarest!r:.40} has {count:,} of the {len(classes):,}. Merge or leave out rare ones."
        )
    return np.array(classes)


def class_of(graph: nx.Graph, key: str) -> str | None:
    value = graph.graph.get(key)
    return None if value in (None, "") or value != value else str(value).removesuffix(".0")


def _required_class(graph: nx.Graph, index: int, key: str) -> str:
    if (name := class_of(graph, key)) is not None:
        return name
    remedy = "Name the right one with --graph-label; in the TU format, add NAME_graph_labels.txt"
    if "targets" in graph.graph:
        remedy = "Its regression targets are not scored, but `graphs embed` writes them out"
    raise CotgraphError(
        f"{describe(graph, index)} has no class in the graph attribute {key!r}. {remedy}. A map "
        "needs no classes: see --plot."
    )


def folds(
    classes: np.ndarray, seed: int, count: int = FOLDS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shuffled, since files are often sorted by class."""
    yield from StratifiedKFold(count, shuffle=True, random_state=seed).split(classes, classes)


def accuracy(vectors: np.ndarray, classes: np.ndarray, seed: int) -> float:
    """The mean over the folds of an RBF SVC's test accuracy, in percent.

    C is chosen inside the training part, and the kernel's width is scikit-learn's default.
    Computing the kernel once for a fold's 26 fits is several times faster than a `GridSearchCV`.
    """
    vectors, classes = vectors.astype(np.float64), np.unique(classes, return_inverse=True)[1]
    distances = euclidean_distances(vectors, squared=True)
    scores = []
    for train, test in folds(classes, seed):
        kernel = np.exp(distances / -(vectors.shape[1] * vectors[train].var() or 1.0))
        inner = folds(classes[train], seed, INNER_FOLDS)
        validation = [_hit_rates(kernel, classes, train[a], train[b], C_VALUES) for a, b in inner]
        best = C_VALUES[np.mean(validation, axis=0).argmax()]
        scores += _hit_rates(kernel, classes, train, test, [best])
    return 100 * float(np.mean(scores))


def _hit_rates(
    kernel: Floats, classes: Integers, train: Integers, test: Integers, c_values: Sequence[float]
) -> list[float]:
    columns = kernel.take(train, axis=1)
    seen, unseen = columns[train], columns[test]
    # Checking a large kernel again for each fit would take a good part of the time.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        models = (SVC(C=c, kernel="precomputed").fit(seen, classes[train]) for c in c_values)
        return [np.mean(model.predict(unseen) == classes[test]) for model in models]


def histogram(graphs: Sequence[nx.Graph], node_label: str | None) -> np.ndarray:
    """log(1 + count) of each degree and each node label."""
    counts = []
    for graph in graphs:
        count = Counter(f"degree {degree}" for _, degree in graph.degree)
        if node_label:
            labels = nx.get_node_attributes(graph, node_label).values()
            count.update(f"label {label}" for label in labels)
        counts.append(count)
    vectors = np.log1p(DictVectorizer().fit_transform(counts).toarray())
    # Centred like an embedding. Otherwise the columns' means would count as variance in the
    # kernel's width, which costs the baseline accuracy that it deserves.
    return np.asarray(vectors - vectors.mean(axis=0))


def weisfeiler_lehman(
    graphs: Sequence[nx.Graph], node_label: str | None, fitted_on: slice = slice(None)
) -> np.ndarray:
    """The principal components of log(1 + count) of each Weisfeiler-Lehman colour.

    The colours start from the node labels, or else from the degrees.
    """
    schema = Schema.infer(graphs, node_label, None)
    colours = []
    for graph in schema.encode(graphs):
        start = [graph.labels] if schema.labels else degrees_of(graph.edges, graph.size).T
        rounds = refined_colours(graph, first := hashed(*start), WEISFEILER_LEHMAN_ROUNDS)
        colours.append(np.concatenate([first, *rounds]))
    counts = count_table(colours).log1p()
    known = counts[fitted_on]
    if min(known.shape) > COMPONENTS:
        components = PCA(COMPONENTS, svd_solver="arpack", random_state=0).fit(known)
        return np.asarray(components.transform(counts))
    mean = known.mean(axis=0)
    directions = np.linalg.svd(known.toarray() - mean, full_matrices=False)[2].T
    return np.asarray(counts @ directions - mean @ directions)
