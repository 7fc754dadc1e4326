"""The steps of one question's attempts to a few nodes, each with a real sentence as its label.

Nothing here is random, so a question has one graph. Nor does it use the codebooks' k-means, which
needs torch and a fixed k: four short attempts need fewer nodes than forty long ones.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cotgraph.arrays import Floats, Integers, Vectors
from cotgraph.text.sentences import split_sentences

MOST_NODES = 30
# A node is added only if it brings the steps this much nearer to their nodes, in summed cosines.
LEAST_GAIN = 0.55
# The nodes are chosen among this many steps, spread over all the attempts.
MOST_CANDIDATES = 1000
NUMBER_WEIGHT = 2.0
# Steps at opposite ends of their attempts keep this share of their likeness.
FAR_APART = 0.4
# A label is from this many of a node's steps, and is better if it has so many words.
TYPICAL_STEPS, SHORTEST_LABEL = 10, 10

_TERM = re.compile(r"\d+(?:\.\d+)?|[\u3040-\u9fff]|(?<![\\a-z])[^\W\d_]{2,}|\([a-j]\)")
_MARKUP = re.compile(r"</?\w+>|<<[^<>]*>>")
_BULLET = re.compile(r"^(?:[-*#]+\s+)+")
# It announces work and does none: it ends in a colon, is a title, is all bold, or names a step.
HEADING = (
    r"^[^=]{0,80}:\W*$|^#+ [^=]{1,80}$|^[-\d. ]*\*\*[^=*]{1,80}\*\*\W*$|^Step \d+:[^=\d]{1,80}$"
)
_ANSWER = r"^[^=]{0,60}(?:[Aa]nswer|boxed)[^=]{0,40}$"

# A scipy array in compressed rows.
Sparse = Any


def find_nodes(steps: pd.DataFrame, vectors: Vectors | None) -> tuple[pd.DataFrame, list[str]]:
    """The steps that say something, each with its `node`, and the nodes' labels.

    `steps` has a `trace` and a `text` for each. Nodes are numbered by their place in the attempts.
    """
    words = word_vectors(steps["text"].tolist())
    # A heading or a bare final answer would take a node, and say nothing of the route.
    is_last, says = ~steps["trace"].duplicated(keep="last"), steps["text"].str.contains
    worded = (np.diff(words.indptr) > 1) & ~(says(HEADING) | is_last & says(_ANSWER)).to_numpy()
    steps, words = steps[worded], words[worded]
    if steps.empty:
        return steps.assign(node=0), []
    by_trace = steps.groupby("trace")["trace"]
    lengths = by_trace.transform("size").to_numpy()
    places = (by_trace.cumcount().to_numpy() + 0.5) / lengths
    # A passage is a step with its neighbours. In a long attempt a node is a stretch of work: by
    # single lines, every attempt would visit every node again and again.
    passages = _passages(steps["trace"].to_numpy(), lengths)
    # The words that tell routes apart are those that some attempts use and others don't.
    usage = (_means(words, by_trace.ngroup().to_numpy()) > 0).mean(axis=0)
    points = _unit(passages @ (words * (1 + 4 * usage * (1 - usage))).tocsr())
    if vectors is not None:
        observed = _unit(passages @ _unit(vectors[worded] - vectors[worded].mean(axis=0)))

    def likeness(rows: Any, columns: Integers) -> Floats:
        cosines = points[rows] @ points[columns].T.toarray()
        if vectors is not None:  # An observer hardly tells 13 from 31, so the words count too.
            cosines = (cosines + observed[rows] @ observed[columns].T) / 2
        nearness = FAR_APART ** np.abs(places[rows, None] - places[columns])
        return np.asarray(cosines * nearness, np.float32)

    candidates = np.unique(np.linspace(0, len(steps) - 1, MOST_CANDIDATES).astype(int))
    centres = candidates[_choose_centres(likeness(candidates, candidates))]
    nodes = likeness(slice(None), centres).argmax(axis=1)
    order = pd.Series(places).groupby(nodes).median().sort_values(kind="stable").index
    nodes = order.get_indexer(pd.Index(nodes))
    return steps.assign(node=nodes), _labels(steps, words, nodes)


def word_vectors(texts: list[str]) -> Sparse:
    """A row of unit length for each text, in which numbers and rare words weigh most."""
    terms = [list(dict.fromkeys(_TERM.findall(_MARKUP.sub("", text).lower()))) for text in texts]
    columns, names = pd.factorize(np.array([term for some in terms for term in some], object))
    weights = np.log1p(len(texts) / np.bincount(columns))
    weights *= [NUMBER_WEIGHT if name[0].isdigit() else 1 for name in names]
    starts = np.cumsum([0, *map(len, terms)])
    shape = len(texts), len(names)
    return _unit(sparse.csr_array((weights[columns], columns, starts), shape, np.float32))


def _unit(rows: Any) -> Any:
    return sparse.diags_array(1 / np.sqrt((rows * rows).sum(axis=1)).clip(1e-9)).tocsr() @ rows


def _means(rows: Sparse, owners: Integers) -> Floats:
    """For each owner, the mean of its rows."""
    shares = sparse.csr_array((1 / np.bincount(owners)[owners], (owners, np.arange(len(owners)))))
    return np.asarray((shares @ rows).toarray())


def _passages(traces: Integers, lengths: Integers) -> Sparse:
    """(steps, steps): the weight of each step in each one's passage."""
    reach = np.minimum(lengths / MOST_NODES, 8) + 0.01
    shifts = [shift for shift in range(-8, 9) if abs(shift) < min(reach.max(), len(traces))]
    weights = [
        (np.roll(traces, shift) == traces) * (1 - abs(shift) / reach).clip(0) for shift in shifts
    ]
    return sparse.dia_array((weights, shifts), (len(traces), len(traces)), np.float32).tocsr()


def _choose_centres(likeness: Floats) -> list[int]:
    """Steps that between them are like all the others: greedy facility location."""
    centres: list[int] = []
    nearest = np.zeros((len(likeness), 1), likeness.dtype)
    while len(centres) < MOST_NODES:
        gains = np.maximum(likeness, nearest).sum(axis=0) - nearest.sum()
        if centres and gains.max() < LEAST_GAIN:
            break
        centres.append(int(gains.argmax()))
        nearest = np.maximum(nearest, likeness[:, centres[-1:]])
    return centres


def _labels(steps: pd.DataFrame, words: Sparse, nodes: Integers) -> list[str]:
    """For each node, the sentence that best says what sets its steps apart from the others."""
    fits = _fits(words, words, nodes)[np.arange(len(nodes)), nodes]
    typical = steps.assign(node=nodes).iloc[np.argsort(-fits, kind="stable")]
    typical = typical.groupby("node").head(TYPICAL_STEPS)
    sentences = typical.assign(text=typical["text"].map(_sentences)).explode("text")
    said = word_vectors([*typical["text"], *sentences["text"]])
    fits = _fits(said[len(typical) :], said[: len(typical)], typical["node"].to_numpy())
    sentences["fit"] = fits[np.arange(len(sentences)), sentences["node"]]
    labels: list[str] = []
    for _, texts in sentences.sort_values("fit", kind="stable").groupby("node")["text"]:
        labels.append(next((text for text in texts[::-1] if text not in labels), texts.iloc[-1]))
    return labels


def _fits(texts: Sparse, steps: Sparse, nodes: Integers) -> Floats:
    """(texts, nodes): how much a text has of the words that are common in a node alone."""
    means = _means(steps, nodes)
    fullness = np.minimum(np.diff(texts.indptr) / SHORTEST_LABEL, 1)
    return np.asarray(texts @ (means**2 / means.sum(axis=0).clip(1e-9)).T * fullness[:, None])


def _sentences(step: str) -> list[str]:
    spans = split_sentences(step, np.array([[0, len(step)]], np.int32))
    return [_BULLET.sub("", step[start:end]) for _, start, end in spans] or [step]
