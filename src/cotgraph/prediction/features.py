"""What a predictor of correctness may look at, as one matrix for each sort of evidence."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from cotgraph.arrays import Floats, Integers, Vectors, ranges
from cotgraph.prediction.agreement import agreement_features
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors.shards import vectors_name

Matrix = Any  # Dense, or sparse for the words.

TEXT = ("group", "length", "tfidf")
TEXT_AND_GRAPH = (*TEXT, "graph_metrics", "graph_embedding")
# Hashing needs no vocabulary, so a saved predictor is only arrays. Saved ones depend on this.
_WORDS = HashingVectorizer(
    n_features=2**16,
    token_pattern=r"\w+|[^\w\s]",
    ngram_range=(1, 2),
    alternate_sign=False,
    norm=None,
)


@dataclass(frozen=True)
class FeatureSet:
    """The features that can be found in any run on the same codebook. A predictor stores this."""

    groups: list[str]
    metrics: dict[str, list[str]]
    """For each sort of evidence that is made of metrics, their names."""
    usual_agreement: list[float]
    """What stands in for a trace that alone answers its question. Empty if all of them did."""

    @classmethod
    def of(cls, run: RunFolder, ballots: pd.DataFrame) -> Self:
        """All that this run offers."""
        shares = [f"{kind}_share" for kind in run.kinds]
        metrics: dict[str, list[str]] = {"graph_metrics": [], "text_metrics": [], "kinds": shares}
        for name, metric in run.metric_table.items():
            if name not in shares:
                sort = "graph_metrics" if metric.needs == "codebook" else "text_metrics"
                metrics[sort].append(name)
        usual = pd.DataFrame(agreement_features(ballots)).mean().dropna()
        return cls(run.analysis.groups, metrics, usual.tolist())

    def matrices(
        self,
        run: RunFolder,
        codebook: Codebook,
        embedded: Vectors,
        ballots: pd.DataFrame,
        rows: Integers,
    ) -> dict[str, Matrix]:
        """For these rows of the run's traces. `embedded` and `ballots` cover all of them."""
        traces, metrics = run.traces.iloc[rows], run.metrics_of(codebook).iloc[rows]
        characters = np.array(traces["text"].str.len(), np.int64)
        lengths = [np.diff(run.offsets)[rows], run.tokens[rows], characters]
        groups = (traces["group"].to_numpy()[:, None] == np.array(self.groups, object)) * 1.0
        # A group that was never seen counts as the average of those that were.
        groups[~groups.any(axis=1)] = 1 / len(self.groups)
        found = {
            "group": groups,
            "length": np.log(np.column_stack(lengths)),
            "tfidf": _WORDS.transform(traces["text"]).log1p(),
            "graph_embedding": embedded[rows].astype(float),
            **{sort: _compressed(metrics[names]) for sort, names in self.metrics.items()},
        }
        if self.usual_agreement:
            agreement = agreement_features(ballots)[rows]
            found["agreement"] = np.where(np.isnan(agreement), self.usual_agreement, agreement)
        return found


def _compressed(metrics: pd.DataFrame) -> Floats:
    """Each metric on a logarithmic scale, and then whether each is missing."""
    values = metrics.to_numpy(float)
    known = np.nan_to_num(values)
    return np.hstack([np.sign(known) * np.log1p(np.abs(known)), np.isnan(values)])


def node_histograms(run: RunFolder, codebook: Codebook, rows: Integers) -> Matrix:
    paths = run.paths(codebook).take(rows)
    counts = np.bincount(paths.owners * codebook.k + paths.nodes, minlength=len(rows) * codebook.k)
    return np.log1p(counts.reshape(len(rows), codebook.k))


def mean_vectors(run: RunFolder, codebook: Codebook, rows: Integers) -> Matrix | None:
    """None if the run's vectors were discarded."""
    lengths = np.diff(run.offsets)
    slots = np.full(run.offsets[-1], -1)
    slots[ranges(run.offsets[rows], lengths[rows])] = np.repeat(np.arange(len(rows)), lengths[rows])
    sums = np.zeros((len(rows), run.arrays(codebook)["centroids"].shape[-1]))
    done, name = np.zeros(len(lengths), bool), vectors_name(codebook.layer)
    for steps, arrays in run.store().stream([name], done):
        wanted = slots[steps] >= 0
        np.add.at(sums, slots[steps[wanted]], arrays[name][wanted])
    return sums / lengths[rows, None] if done.all() else None
