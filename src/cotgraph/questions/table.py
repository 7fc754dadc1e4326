"""What became of each question: its answers and accuracy by group, and how those changed."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cotgraph.comparison.contrasts import find_baseline
from cotgraph.comparison.series import find_series
from cotgraph.options import takes
from cotgraph.questions.attempts import attempts_of, named_question
from cotgraph.questions.options import QuestionsOptions
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.text.loops import find_repetition
from cotgraph.traces.sources import Inputs

FALSE_DISCOVERIES = 0.05
# A gold is doubtful if this share of the attempts, and at least so many, agree on another answer.
NEARLY_ALL = 0.8
FEWEST_AGREEING = 3

CHANGE_COLUMNS = [
    *("question_id", "question", "group", "baseline", "change", "baseline_accuracy", "accuracy"),
    *("p_value", "clear", "cut_off", "groups", "right", "labelled"),
]


@takes(QuestionsOptions)
def by_question(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """A row for each question and group: attempts, accuracy, distinct answers and length.

    `answers` counts each answer, commonest first, and `agreement` is the commonest's share of the
    attempts. `change` is `worse` or `better` where accuracy moved from the baseline, or over
    training, and sorting by `p_value` puts the surest changes first.
    """
    return open_questions(sources, QuestionsOptions.check(keywords)).table


def open_questions(sources: Sequence[Inputs], options: QuestionsOptions) -> "Questions":
    trace_set = open_trace_set(sources, options)
    return Questions(trace_set, options.baseline, named_question(trace_set, options.question))


class Questions:
    """The questions of some traces. Each table is computed when it is first asked for.

    `ids` narrows whatever needs the texts. `changes` and `signal` are always of all questions.
    """

    def __init__(
        self, trace_set: TraceSet, baseline: str | None = None, ids: Collection[str] | None = None
    ) -> None:
        self.groups = trace_set.attempts["group"].unique().tolist()
        if baseline is not None:
            baseline = find_baseline(baseline, self.groups)
        self.trace_set, self.baseline, self.ids = trace_set, baseline, ids
        self.texts = trace_set.attempts.groupby("question_id", sort=False)["question"].first()

    def only(self, ids: Collection[str]) -> "Questions":
        return Questions(self.trace_set, self.baseline, ids)

    @cached_property
    def attempts(self) -> pd.DataFrame:
        return attempts_of(self.trace_set, self.ids)

    def attempts_at(self, question_id: str) -> pd.DataFrame:
        return self.attempts[self.attempts["question_id"] == question_id]

    @cached_property
    def table(self) -> pd.DataFrame:
        """What `by_question` returns."""
        values, empty = self.trace_set.values(), self.trace_set.empty
        empty = empty if self.ids is None else empty[empty["question_id"].isin(self.ids)]
        attempts = pd.concat(
            [
                self.attempts.assign(words=values["words"], has_loop=values["has_loop"]),
                empty.assign(correct=empty["correct"].astype(float), words=0, has_loop=0),
            ]
        )
        keys = ["question_id", "group"]
        table = attempts.groupby(keys, sort=False).agg(
            question=("question", "first"),
            gold=("gold", "first"),
            attempts=("text", "size"),
            accuracy=("correct", "mean"),
            distinct_answers=("answer", "nunique"),
            words=("words", "mean"),
            loops=("has_loop", "sum"),
            cut_off=("truncated", "sum"),
        )
        answers: dict[Any, dict[str, int]] = {key: {} for key in table.index}
        counts: Any = attempts.value_counts([*keys, "answer"])
        for (question, group, answer), count in counts.items():
            answers[question, group][answer] = count
        most = [max(counted.values(), default=0) for counted in answers.values()]
        table.insert(5, "answers", list(answers.values()))
        table.insert(6, "agreement", most / table["attempts"])
        table = table.astype({"loops": int}).reset_index()
        table = table.iloc[pd.factorize(table["question_id"])[0].argsort(kind="stable")]
        table = table.merge(self.changes[[*keys, "change", "p_value"]], on=keys, how="left")
        doubtful = table["question_id"].isin(self.doubtful_golds["question_id"])
        return table.assign(doubtful_gold=doubtful)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The questions whose accuracy moved from `baseline` to `group`, the surest first.

        `change` is `worse` or `better`. `right` and `labelled` count the attempts of each of the
        `groups`, which over training are all the steps. Of the changes that are `clear`, one in
        twenty may be expected to be chance. One is `cut_off` if, at its less accurate end, all
        wrong attempts were, and none loops. Among equally sure ones these come last.
        """
        tested = [_changes_along(self._counts, groups) for groups in self._sequences()]
        if not tested:
            return pd.DataFrame(columns=CHANGE_COLUMNS)
        changes = pd.concat(tested).join(self.texts).reset_index()
        poorer = changes["group"].where(changes["change"] == "worse", changes["baseline"])
        counts = self._counts.reindex(pd.MultiIndex.from_arrays([changes["question_id"], poorer]))
        changes["cut_off"] = (counts["mistaken"] == 0).to_numpy()
        return changes.sort_values(["p_value", "cut_off"], ignore_index=True)[CHANGE_COLUMNS]

    @cached_property
    def signal(self) -> pd.DataFrame:
        """By group, its `questions` with several labelled attempts, and the shares of those that
        are `all_right` and `all_wrong`. Such a prompt gives GRPO no gradient."""
        counts = self._counts[self._counts["labelled"] > 1]
        flags = {
            "all_right": counts["right"] == counts["labelled"],
            "all_wrong": counts["right"] == 0,
        }
        by_group = pd.DataFrame(flags).groupby("group", sort=False)
        signal = by_group.size().to_frame("questions").join(by_group.mean())
        return signal.reindex(self.groups).dropna().reset_index()

    @cached_property
    def doubtful_golds(self) -> pd.DataFrame:
        """The questions where nearly all `attempts` are `agreeing` on an `answer` marked wrong."""
        by_question = self.attempts.groupby("question_id")
        wrong = self.attempts[self.attempts["correct"] == 0]
        found = wrong.value_counts(["question_id", "answer"]).reset_index(name="agreeing")
        found = found.join(by_question.size().rename("attempts"), on="question_id")
        found = found.join(by_question[["gold", "question"]].first(), on="question_id")
        return found[
            found["agreeing"] >= np.maximum(NEARLY_ALL * found["attempts"], FEWEST_AGREEING)
        ].reset_index(drop=True)

    @cached_property
    def _counts(self) -> pd.DataFrame:
        """By question and group. The `mistaken` attempts are wrong whatever the limit."""
        attempts = self.trace_set.attempts
        flags = {"right": attempts["accuracy"] == 1, "labelled": attempts["accuracy"].notna()}
        flags["mistaken"] = attempts["accuracy"] == 0
        cut_off = flags["mistaken"] & attempts["truncated"]
        loops = [bool(find_repetition(text).loops) for text in attempts["text"][cut_off]]
        flags["mistaken"][cut_off] = np.array(loops, bool)
        keys = [attempts["question_id"], attempts["group"]]
        return pd.DataFrame(flags).groupby(keys, sort=False).sum()

    def _sequences(self) -> Iterator[list[str]]:
        """Groups in the order in which a change is looked for: a pair, or the steps of training."""
        found = find_series(self.trace_set.traces) if self.baseline is None else []
        training = [series.labels for series in found if series.is_training]
        yield from training
        baseline = self.baseline or self.groups[0]
        placed = {baseline}.union(*training)
        yield from ([baseline, group] for group in self.groups if group not in placed)


def _changes_along(counts: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Cochran and Armitage's test of a trend, for each question. A pair is its simplest case."""
    right, labelled = (
        counts[name].unstack(fill_value=0).reindex(columns=groups, fill_value=0)
        for name in ("right", "labelled")
    )
    ranks, total, all_right = np.arange(len(groups)), labelled.sum(axis=1), right.sum(axis=1)
    mean_rank = labelled @ ranks / total
    surplus = right @ ranks - all_right * mean_rank
    spread = labelled @ ranks**2 / total - mean_rank**2
    variance = all_right * (total - all_right) / (total - 1) * spread
    # Less a half, since counts are whole: without that, a few attempts would seem too sure.
    z = (surplus.abs() - 0.5).clip(lower=0) / np.sqrt(variance)
    p_values = 2 * ndtr(-z[variance > 0]).sort_values()
    bounds = FALSE_DISCOVERIES * np.arange(1, len(p_values) + 1) / max(len(p_values), 1)
    accuracy = right / labelled
    first, last = accuracy.bfill(axis=1).iloc[:, 0], accuracy.ffill(axis=1).iloc[:, -1]
    changes = pd.DataFrame(
        {
            "group": groups[-1],
            "baseline": groups[0],
            "change": np.where(surplus < 0, "worse", "better"),
            "baseline_accuracy": first,
            "accuracy": last,
            "groups": [groups] * len(right),
            "right": right.to_numpy().tolist(),
            "labelled": labelled.to_numpy().tolist(),
        }
    )
    changes["p_value"] = p_values
    changes["clear"] = changes["p_value"] <= p_values[p_values <= bounds].max()
    return changes[surplus * (last - first) > 0]
