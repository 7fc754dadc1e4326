"""What became of each question: its answers and accuracy by group, and how those changed."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.questions.attempts import attempts_of
from cotgraph.questions.options import QuestionsOptions
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.traces.sources import Inputs

FALSE_DISCOVERIES = 0.05
# A gold is doubtful if this share of the attempts, and at least so many, agree on another answer.
NEARLY_ALL = 0.8
FEWEST_AGREEING = 3

CHANGE_COLUMNS = [
    *("question_id", "question", "group", "baseline", "change", "baseline_accuracy", "accuracy"),
    *("p_value", "clear", "groups", "right", "labelled"),
]


@takes(QuestionsOptions)
def by_question(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """A row for each question and group: attempts, accuracy, distinct answers and length.

    `answers` counts each answer, commonest first, and `agreement` is the commonest's share of the
    attempts. `change` is `worse` or `better` where accuracy moved from the baseline, or over
    training, and sorting by `p_value` puts the surest changes first.
    """
    return open_questions(sources, QuestionsOptions.check(keywords)).table


def open_questions(sources: tuple[Inputs, ...], options: QuestionsOptions) -> "Questions":
    return Questions(open_trace_set(sources, options), options.baseline, options.question)


class Questions:
    """The questions of some traces. Each table is computed when it is first asked for."""

    def __init__(
        self, trace_set: TraceSet, baseline: str | None = None, question: str | None = None
    ) -> None:
        if baseline not in (None, *trace_set.groups):
            groups = ", ".join(trace_set.groups)
            raise CotgraphError(f"--baseline: there is no group {baseline}. There are: {groups}.")
        self.trace_set, self.baseline = trace_set, baseline
        self.attempts = attempts_of(trace_set, question)
        self.texts = self.attempts.groupby("question_id", sort=False)["question"].first()

    def attempts_at(self, question_id: str) -> pd.DataFrame:
        return self.attempts[self.attempts["question_id"] == question_id]

    @cached_property
    def table(self) -> pd.DataFrame:
        """What `by_question` returns."""
        attempts = self.attempts.join(self.trace_set.values()[["words", "has_loop"]], rsuffix="_")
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
        table = table.astype({"loops": int}).loc[self.texts.index].reset_index()
        changes = self.changes[[*keys, "change", "p_value"]]
        table = table.merge(changes, on=keys, how="left")
        return table.assign(
            doubtful_gold=table["question_id"].isin(self.doubtful_golds.question_id)
        )

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The questions whose accuracy moved from `baseline` to `group`, the surest first.

        `change` is `worse` or `better`. `right` and `labelled` count the attempts of each of the
        `groups`, which over training are all the steps. Of the changes that are `clear`, one in
        twenty may be expected to be chance.
        """
        tested = [_changes_along(self._counts, groups) for groups in self._sequences()]
        if not tested:
            return pd.DataFrame(columns=CHANGE_COLUMNS)
        changes = pd.concat(tested).join(self.texts).reset_index()
        return changes.sort_values("p_value", kind="stable", ignore_index=True)[CHANGE_COLUMNS]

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
        return signal.reindex(self.trace_set.groups).dropna().reset_index()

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
        correct = self.attempts.groupby(["question_id", "group"], sort=False)["correct"]
        return correct.agg(right="sum", labelled="count").astype(int)

    def _sequences(self) -> Iterator[list[str]]:
        """Groups in the order in which a change is looked for: a pair, or the steps of training."""
        groups = self.trace_set.groups
        if self.baseline is None and len(groups) > 1 and all(map(str.isdigit, groups)):
            yield sorted(groups, key=int)
            return
        baseline = self.baseline or groups[0]
        yield from ([baseline, group] for group in groups if group != baseline)


def _changes_along(counts: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Cochran and Armitage's test of a trend, for each question. A pair is its simplest case."""
    right, labelled = (
        counts[name].unstack(fill_value=0).reindex(columns=groups, fill_value=0) for name in counts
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
