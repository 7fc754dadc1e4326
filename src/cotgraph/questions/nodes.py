"""The steps of one question's attempts to a few nodes, each with a real sentence as its label.

Nothing here is random, so a question has one graph. Nor does it use the codebooks' k-means, which
needs torch and a fixed k: four short attempts need fewer nodes than forty long ones.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cotgraph.arrays import Floats, Vectors

MOST_NODES = 30
# A node is added only if it brings the steps this much nearer to their nodes, in summed cosines.
LEAST_GAIN = 0.55
MOST_CANDIDATES = 1200
NUMBER_WEIGHT = 2.0

_TERM = re.compile(r"\d+(?:\.\d+)?|[\u3040-\u9fff]|(?<![\\\w])[^\W\d_]{2,}|\b[A-Z]\b")
_MARKUP = re.compile(r"</?\w+>|<<[^>]*>>|(?<=\d),(?=\d{3})")


def find_nodes(steps: pd.DataFrame, vectors: Vectors | None) -> tuple[pd.DataFrame, list[str]]:
    """The steps that say something, each with its `node`, and the nodes' labels.

    `steps` has a `trace` and a `text` for each. Nodes are numbered by their place in the attempts.
    """
    words = word_vectors(steps["text"].tolist())
    worded = np.diff(words.indptr) > 0
    steps, words = steps[worded], words[worded]
    if steps.empty:
        return steps.assign(node=0), []
    by_trace = steps.groupby("trace")
    lengths = by_trace["trace"].transform("size").to_numpy()
    places = (by_trace.cumcount().to_numpy() + 0.5) / lengths
    sample = np.unique(np.linspace(0, len(steps) - 1, MOST_CANDIDATES).astype(int))
    likeness = (words @ words[sample].T).toarray()
    centres = _choose_centres(likeness[sample])
    nodes = likeness[:, centres].argmax(axis=1)
    order = pd.Series(places).groupby(nodes).median().sort_values().index
    labels = [steps["text"].iloc[sample[centres[node]]].strip() for node in order]
    return steps.assign(node=order.get_indexer(nodes)), labels


def word_vectors(texts: list[str]) -> Any:
    """A sparse row of unit length for each text, in which numbers and rare words weigh most."""
    terms = [list(dict.fromkeys(_TERM.findall(_MARKUP.sub("", text).lower()))) for text in texts]
    columns, names = pd.factorize(np.array([term for some in terms for term in some], object))
    weights = np.log1p(len(texts) / np.bincount(columns))
    weights *= [NUMBER_WEIGHT if name[0].isdigit() else 1 for name in names]
    starts = np.cumsum([0, *map(len, terms)])
    table = sparse.csr_array(
        (weights[columns], columns, starts), (len(texts), len(names)), np.float32
    )
    return sparse.diags_array(1 / np.sqrt((table**2).sum(axis=1)).clip(1e-9)) @ table


def _choose_centres(likeness: Floats) -> list[int]:
    """Steps that between them are like all the others: greedy facility location."""
    nearest, centres = np.zeros((len(likeness), 1), likeness.dtype), []
    while len(centres) < MOST_NODES:
        gains = np.maximum(likeness, nearest).sum(axis=0) - nearest.sum()
        if centres and gains.max() < LEAST_GAIN:
            break
        centres.append(int(gains.argmax()))
        nearest = np.maximum(nearest, likeness[:, centres[-1:]])
    return centres
