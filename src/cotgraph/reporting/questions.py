"""On which questions, for the page: those that changed, their attempts' graphs, and the forks."""

from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.result import Comparison
from cotgraph.nodes.describing import shorten
from cotgraph.questions.forks import forks_of
from cotgraph.questions.graph import graph_of_attempts
from cotgraph.questions.table import Questions
from cotgraph.reporting.encoding import Content, records, script_offsets

# Each graph and fork takes a moment, so only this many questions, and steps, get them.
MOST_GRAPHS, STEPS_IN_GRAPHS = 40, 60_000
MOST_FORKED, STEPS_IN_FORKS = 200, 120_000
# With fewer attempts, and all of them ending alike, a graph says no more than the traces do.
FEWEST_FOR_A_GRAPH = 3
# Of the questions that got worse, and of those that got better, in each contrast.
CHANGES_HELD = 20
ANSWERS_SHOWN = 4
LONGEST_LABEL = 300


class QuestionContents:
    def __init__(self, comparison: Comparison) -> None:
        self.trace_set, options = comparison.trace_set, comparison.options
        baseline = comparison.contrasts[0].labels["baseline"] if comparison.contrasts else None
        is_given = options.baseline is not None and options.by == "group"
        self.questions = Questions(self.trace_set, baseline if is_given else None)
        self.changes = self.questions.changes
        self.numbers = {group: number for number, group in enumerate(self.trace_set.groups)}

    def changed(self) -> list[str]:
        """The questions that the page should hold first: the surest changes, worse and better."""
        by_change = self.changes.groupby(["change", "group"])["question_id"]
        surest = [list(ids[:CHANGES_HELD]) for _, ids in by_change][::-1]
        return [name for names in zip_longest(*surest) for name in names if name is not None]

    def content(self, traces: dict[int, Content]) -> Content | None:
        """Of the questions in the page. Their traces gain a `finalAnswer` and any `fork`.

        None if each has one unlabelled attempt, since a list of them would tell nothing.
        """
        ids = self.trace_set.traces["question_id"]
        held = list(dict.fromkeys(ids.iloc[list(traces)]))
        if not held or (ids.is_unique and np.isnan(self.trace_set.correct).all()):
            return None
        questions = self.questions
        attempts = questions.attempts[questions.attempts.index.isin(list(traces))]
        for row, answer in attempts["answer"].dropna().items():
            traces[row]["finalAnswer"] = shorten(answer, LONGEST_LABEL)  # type: ignore[index]
        facts = self._by_interest(attempts)
        mixed = facts[facts["mixed"]]
        forked = _within(mixed, MOST_FORKED, STEPS_IN_FORKS)
        self._add_forks(attempts[attempts["question_id"].isin(forked)], traces)
        worth = facts[facts["mixed"] | (facts["attempts"] >= FEWEST_FOR_A_GRAPH)]
        graphs = {
            name: self._graph(attempts[attempts["question_id"] == name], traces)
            for name in _within(worth, MOST_GRAPHS, STEPS_IN_GRAPHS)
        }
        listed = {name: {"id": name, "groups": [], "graph": graphs.get(name)} for name in held}
        for row in questions.table.query("question_id in @held").itertuples():
            listed[row.question_id]["groups"].append(self._of_group(row))  # type: ignore
            listed[row.question_id]["doubtful"] = row.doubtful_gold  # type: ignore
        signal = self.questions.signal
        return {
            "list": list(listed.values()),
            "changes": list(self._changes(held)),
            "signal": records(signal.assign(group=signal["group"].map(self.numbers))),
            "whyNoGraph": (
                f"The report draws the graphs of {len(graphs):,} of the {ids.nunique():,} questions"
                f", and looks for forks in {len(forked):,}: first those that changed, then those "
                "with right and wrong attempts. For this one, run"
            ),
        }

    def _by_interest(self, attempts: pd.DataFrame) -> pd.DataFrame:
        """A row for each question: those that changed first, and then those that are `mixed`."""
        steps = np.diff(self.trace_set.offsets)[attempts.index]
        by_question = attempts.assign(steps=steps).groupby("question_id", sort=False)
        facts = by_question.agg(attempts=("steps", "size"), steps=("steps", "sum"))
        facts["mixed"] = by_question["correct"].nunique() > 1
        changed = pd.Index(dict.fromkeys([*self.changed(), *self.changes["question_id"]]))
        ranks = changed.get_indexer(facts.index) % (len(changed) + 1)
        return facts.iloc[np.lexsort([~facts["mixed"], ranks])]

    def _changes(self, held: Iterable[str]) -> Iterator[Content]:
        columns = {"question_id": "id"} | {
            name: name for name in ("right", "labelled", "clear", "p_value")
        }
        for (group, baseline), rows in self.changes.groupby(["group", "baseline"], sort=False):
            content = {
                "group": self.numbers[str(group)],
                "baseline": self.numbers[str(baseline)],
                "isSeries": len(rows["groups"].iloc[0]) > 2,
            }
            for change in ("worse", "better"):
                some = rows[rows["change"] == change]
                found = some[some["question_id"].isin(held)][list(columns)].rename(columns=columns)
                counts = {"count": len(some), "clear": int(some["clear"].sum())}
                content[change] = counts | {"found": records(found)}
            yield content

    def _of_group(self, row: Any) -> Content:
        answers = islice(row.answers.items(), ANSWERS_SHOWN)
        return {
            "group": self.numbers[row.group],
            "attempts": row.attempts,
            "accuracy": None if np.isnan(row.accuracy) else row.accuracy,
            "words": row.words,
            "answers": [[shorten(answer, LONGEST_LABEL), count] for answer, count in answers],
        }

    def _add_forks(self, attempts: pd.DataFrame, traces: dict[int, Content]) -> None:
        fork: Any
        for fork in forks_of(self.trace_set, attempts).dropna(subset="start").itertuples():
            wrong, right = traces[fork.Index], traces[fork.right_trace]
            here = script_offsets(wrong["text"])([fork.start, fork.end])
            there = script_offsets(right["text"])([fork.right_start, fork.right_end])
            spans = zip(("start", "end", "rightStart", "rightEnd"), here + there, strict=True)
            wrong["fork"] = dict(spans) | {"reason": fork.reason, "right": right["id"]}

    def _graph(self, attempts: pd.DataFrame, traces: dict[int, Content]) -> Content:
        graph = graph_of_attempts(self.trace_set, attempts)
        owners, visits = graph.visits["trace"].to_numpy(), {}
        stays = graph.visits[["node", "start", "end"]].to_numpy(np.int64)
        for row in attempts.index:
            nodes, spans = stays[owners == row, 0].tolist(), stays[owners == row, 1:]
            placed = script_offsets(traces[row]["text"])(spans)
            visits[traces[row]["id"]] = [
                [node, *span] for node, span in zip(nodes, placed, strict=True)
            ]
        nodes = (facts for _, facts in graph.nodes(data=True))
        return {
            "nodes": [facts | {"label": shorten(facts["label"], LONGEST_LABEL)} for facts in nodes],
            "edges": [
                facts | {"ends": ends} for *ends, facts in graph.edges(data=True) if facts["main"]
            ],
            "visits": visits,
        }


def _within(facts: pd.DataFrame, most: int, steps: int) -> list[str]:
    """The first questions, as far as they fit in that many steps together."""
    small = facts[facts["steps"] <= steps][:most]
    return list(small.index[small["steps"].cumsum() <= steps])
