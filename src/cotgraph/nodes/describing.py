"""What each node is about: its words, its central steps, and any theme that a model gave it."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from cotgraph.arrays import Integers
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.folder import THEMES
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.text.markers import TAG
from cotgraph.text.plain import plainly
from cotgraph.wording import shorten

STEPS_FOR_WORDS = 60_000
WORDS_IN_A_NAME = 3
# A word names a node only if it is in this share of its steps, and this many times commoner there.
LEAST_SHARE = 0.2
LEAST_LIFT = 1.5
# Together, a name's words must occur this often in a step. One fairly common word is no name.
LEAST_COVER = 0.5
LONGEST_NAME = 60
LONGEST_EXAMPLE = 240
# Central steps often repeat each other, so this many times more are looked at than are kept.
SPARE_EXAMPLES = 4
SHARE_FROM_ONE_QUESTION = 0.9
SHARE_OF_NODES_WORTH_A_NOTE = 1 / 3

# Far fewer than the usual stop words: "wait", "so" and "but" are what reasoning is made of.
_GLUE = (
    "an and are as at be by for from has have he her his in is it its of on she that the their "
    "they this to was we will with ll re ve"
)
_TEX_COMMAND = re.compile(r"\\(?:(?:begin|end)\{\w+|(?!boxed)[a-zA-Z]+)")


@dataclass(frozen=True)
class Node:
    name: str
    examples: list[str]


class NodeDescriber:
    """Counts the words of a sample of steps once, for all of a trace set's codebooks."""

    def __init__(self, trace_set: TraceSet) -> None:
        self.trace_set = trace_set
        steps = len(trace_set.steps)
        self.rows = np.sort(np.random.default_rng(0).permutation(steps)[:STEPS_FOR_WORDS])

    @cached_property
    def _words(self) -> tuple[csr_array, NDArray[np.str_]]:
        counter = CountVectorizer(
            token_pattern=r"[^\W\d_]{2,20}", stop_words=_GLUE.split(), binary=True
        )
        texts = [
            _TEX_COMMAND.sub(" ", TAG.sub(" ", text[:2000]))
            for text in self.trace_set.step_texts(self.rows)
        ]
        # The last row keeps the vocabulary from being empty, and belongs to no node.
        counts = csr_array(counter.fit_transform([*texts, "placeholder"]))[:-1]
        return counts, counter.get_feature_names_out()

    def describe(self, setting: DepthAndK, examples: int) -> list[list[Node]]:
        """For each set of centroids, its nodes."""
        graphs = self.trace_set.graphs(setting)
        nodes = graphs.centroid_sets[graphs.paths.owners] * setting.k + graphs.paths.nodes
        count = len(graphs.centroids) * setting.k
        distances = self.trace_set.distances_to_centroids(setting)
        central = self._central_steps(nodes, distances, count, examples)
        names = self._distinctive_words(nodes[self.rows], count)
        described = [
            Node(words or (f"“{plainly(texts[0], LONGEST_NAME)}”" if texts else "unused"), texts)
            for words, texts in zip(names, central, strict=True)
        ]
        return [described[first : first + setting.k] for first in range(0, count, setting.k)]

    def _distinctive_words(self, nodes: Integers, count: int) -> list[str]:
        """The words that add most to the divergence of a node's steps from all steps."""
        counts, vocabulary = self._words
        sizes = np.bincount(nodes, minlength=count)
        by_node = csr_array((1 / sizes[nodes], (nodes, np.arange(len(nodes)))), (count, len(nodes)))
        shares = by_node @ counts
        lifts = shares.data / counts.mean(axis=0)[shares.indices]
        scores = shares.data * np.log(lifts) * (shares.data >= LEAST_SHARE) * (lifts >= LEAST_LIFT)
        names = []
        for start, stop in pairwise(shares.indptr):
            best = start + np.argsort(-scores[start:stop], kind="stable")[:WORDS_IN_A_NAME]
            best = best[scores[best] > 0]
            is_name = shares.data[best].sum() >= LEAST_COVER
            names.append(", ".join(vocabulary[shares.indices[best]]) if is_name else "")
        return names

    def _central_steps(
        self, nodes: Integers, distances: NDArray[np.float32], count: int, examples: int
    ) -> list[list[str]]:
        order = np.lexsort((distances, nodes))
        ranks = np.arange(len(order)) - np.searchsorted(nodes[order], nodes[order])
        rows = order[ranks < examples * SPARE_EXAMPLES]
        found: list[dict[str, None]] = [{} for _ in range(count)]
        for node, text in zip(nodes[rows], self.trace_set.step_texts(rows), strict=True):
            found[node][shorten(text, LONGEST_EXAMPLE)] = None
        return [list(texts)[:examples] for texts in found]


def theme_key(codebook_hash: str, centroid_set: int, node: int) -> str:
    """With the hash in it, a theme can never be shown for another codebook's node."""
    return f"{codebook_hash}/{centroid_set}/{node}"


def read_themes(run: RunFolder) -> dict[str, dict[str, str]]:
    """By `theme_key`, each `theme` and the `model` that gave it."""
    return dict(run.record(THEMES, "Delete it, and run label again.")) if run.has(THEMES) else {}


def topic_note(trace_set: TraceSet, setting: DepthAndK | None = None) -> str | None:
    """A warning, if many nodes stand for single questions and not for ways of reasoning.

    A run that borrowed its codebook may use few of a node's questions, so it gets none.
    """
    if any(run.analysis.settings.borrows_codebook for run in trace_set.runs):
        return None
    setting = setting or trace_set.main_setting
    graphs = trace_set.graphs(setting)
    questions, distinct = pd.factorize(trace_set.traces["question_id"])
    owners = graphs.paths.owners
    nodes = graphs.centroid_sets[owners] * setting.k + graphs.paths.nodes
    pairs, steps = np.unique(nodes * len(distinct) + questions[owners], return_counts=True)
    by_node = pd.Series(steps).groupby(pairs // len(distinct))
    topical = by_node.max() >= SHARE_FROM_ONE_QUESTION * by_node.sum()
    if len(distinct) == 1 or topical.mean() < SHARE_OF_NODES_WORTH_A_NOTE:
        return None
    return (
        f"{topical.sum():,} of {len(topical):,} nodes take nearly all their steps from one "
        "question. They stand for topics, so a revisit or a stall there may only mean staying on "
        "the subject. More questions or a lower --k give broader nodes."
    )
