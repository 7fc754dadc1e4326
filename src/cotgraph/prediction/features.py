"""What a predictor of correctness may look at, as one matrix for each sort of evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from cotgraph.arrays import Floats, Integers, Vectors, ranges
from cotgraph.questions.attempts import final_answers
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors.shards import vectors_name

Matrix = Any  # Dense, or sparse for the words.

# An answer is chosen within each group if this share of a group's traces are further attempts.
SHARE_RESAMPLED = 0.25
# Hashing needs no vocabulary, so a saved predictor is only arrays. Saved ones depend on this.
_WORDS = HashingVectorizer(
    n_features=2**16,
    token_pattern=r"\w+|[^\w\s]",
    ngram_range=(1, 2),
    alternate_sign=False,
    norm=None,
)


def count_votes(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for each trace: its `final_answer`, and that answer's `votes` among its `attempts`.

    `attempts` numbers the sets of traces among which one is to be chosen. A trace with no answer
    has no votes.
    """
    within_group = ["group", "question_id"]
    resampled = traces.duplicated(within_group).mean() >= SHARE_RESAMPLED
    attempts = traces.groupby(within_group if resampled else ["question_id"]).ngroup()
    answers = final_answers(traces)
    votes = attempts.groupby([attempts, answers]).transform("size").fillna(0)
    return pd.DataFrame({"attempts": attempts, "final_answer": answers, "votes": votes})


def agreement_features(answers: pd.DataFrame) -> Floats:
    """A row for each trace, which is NaN if it is the only attempt."""
    votes, rivals = answers["votes"], answers.groupby("attempts")["votes"]
    others, most = rivals.transform("size") - 1, rivals.transform("max")
    features = np.column_stack(
        [
            (votes - 1).clip(lower=0) / others,  # The share of the others that say the same.
            votes > 1,
            (votes == most) & (votes > 1),
            (most - votes) / others,  # How far it trails the commonest answer.
            votes == 0,
        ]
    )
    return np.where(others.to_numpy()[:, None] > 0, features, np.nan)


@dataclass(frozen=True)
class Evidence:
    """What there is to know of all of a run's traces."""

    run: RunFolder
    codebook: Codebook
    embedded: Vectors | None

    @cached_property
    def answers(self) -> pd.DataFrame:
        return count_votes(self.run.traces)

    @cached_property
    def agreement(self) -> Floats:
        return agreement_features(self.answers)

    def node_histograms(self, rows: Integers) -> Matrix:
        paths, k = self.run.paths(self.codebook).take(rows), self.codebook.k
        counts = np.bincount(paths.owners * k + paths.nodes, minlength=len(rows) * k)
        return np.log1p(counts.reshape(len(rows), k))

    def mean_vectors(self, rows: Integers) -> Matrix | None:
        """None if the run's vectors were discarded."""
        run, lengths = self.run, np.diff(self.run.offsets)
        slots = np.full(run.offsets[-1], -1)
        slots[ranges(run.offsets[rows], lengths[rows])] = np.arange(len(rows)).repeat(lengths[rows])
        sums = np.zeros((len(rows), run.arrays(self.codebook)["centroids"].shape[-1]))
        done, name = np.zeros(len(lengths), bool), vectors_name(self.codebook.layer)
        for steps, arrays in run.store().stream([name], done):
            wanted = slots[steps] >= 0
            np.add.at(sums, slots[steps[wanted]], arrays[name][wanted])
        return sums / lengths[rows, None] if done.all() else None


@dataclass(frozen=True)
class FeatureSet:
    """The features that can be found in any run on the same codebook. A predictor stores this."""

    groups: list[str]
    metrics: dict[str, list[str]]
    """For each sort of evidence that is made of metrics, their names."""
    usual_agreement: list[float]
    """What stands in for a trace that alone answers its question. Empty if all of them did."""

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """All that this run offers."""
        run = evidence.run
        shares = [f"{kind}_share" for kind in run.kinds]
        metrics: dict[str, list[str]] = {"graph_metrics": [], "text_metrics": [], "kinds": shares}
        for name, metric in run.metric_table.items():
            if name in run.metrics and name not in shares:
                sort = "graph_metrics" if metric.needs == "codebook" else "text_metrics"
                metrics[sort].append(name)
        usual = pd.DataFrame(evidence.agreement).mean().dropna()
        return cls(run.analysis.groups, metrics, usual.tolist())

    def matrices(self, evidence: Evidence, rows: Integers) -> dict[str, Matrix]:
        """For these rows of the run's traces."""
        run = evidence.run
        traces, metrics = run.traces.iloc[rows], run.metrics_of(evidence.codebook).iloc[rows]
        characters = np.array(traces["text"].str.len(), np.int64)
        lengths = [np.diff(run.offsets)[rows], run.tokens[rows], characters]
        groups = (traces["group"].to_numpy()[:, None] == np.array(self.groups, object)) * 1.0
        # A group that was never seen counts as the average of those that were.
        groups[~groups.any(axis=1)] = 1 / len(self.groups)
        found = {
            "group": groups,
            "length": np.log(np.column_stack(lengths)),
            "tfidf": _WORDS.transform(traces["text"]).log1p(),
            **{sort: _compressed(metrics[names]) for sort, names in self.metrics.items()},
        }
        if evidence.embedded is not None:
            found["graph_embedding"] = evidence.embedded[rows].astype(float)
        if self.usual_agreement:
            agreement = evidence.agreement[rows]
            found["agreement"] = np.where(np.isnan(agreement), self.usual_agreement, agreement)
        return found


def _compressed(metrics: pd.DataFrame) -> Floats:
    """Each metric on a logarithmic scale, and then whether each is missing."""
    values = metrics.to_numpy(float)
    known = np.nan_to_num(values)
    return np.hstack([np.sign(known) * np.log1p(np.abs(known)), np.isnan(values)])
