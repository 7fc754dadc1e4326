"""On which questions, for the page: those that changed, their attempts' graphs, and the forks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.result import Comparison
from cotgraph.questions.forks import forks_of
from cotgraph.questions.graph import graph_of_attempts
from cotgraph.questions.table import Questions
from cotgraph.reporting.encoding import Content, records, script_offsets
from cotgraph.wording import shorten

# Each graph and fork takes a moment, so only this many questions, and steps, get them.
MOST_GRAPHS, STEPS_IN_GRAPHS = 40, 60_000
MOST_FORKED, STEPS_IN_FORKS = 200, 120_000
# With fewer attempts, and all of them ending alike, a graph says no more than the traces do.
FEWEST_FOR_A_GRAPH = 3
ANSWERS_SHOWN = 4
LONGEST_LABEL = 300
COLUMNS = ["question_id", "group", "attempts", "accuracy", "words", "answers", "doubtful_gold"]


class QuestionContents:
    def __init__(self, comparison: Comparison) -> None:
        self.trace_set, options = comparison.trace_set, comparison.options
        baseline = options.baseline if options.by == "group" else None
        self.questions = Questions(self.trace_set, baseline)
        self.numbers = {group: number for number, group in enumerate(self.trace_set.groups)}
        self.changes = self._numbered(self._numbered(self.questions.changes), "baseline")
        # The surest change for the worse and for the better in each contrast, then the next...
        turns = self.changes.groupby(["group", "change"]).cumcount().astype(float)
        turns += (self.changes["change"] == "better") / 2
        self.changed = list(self.changes["question_id"][turns.sort_values().index].unique())

    def content(self, traces: dict[int, Content]) -> Content | None:
        """Of the questions in the page, whose traces gain a `finalAnswer` and any `fork`.

        None if each has one unlabelled attempt, since a list of them would tell nothing.
        """
        ids = self.trace_set.traces["question_id"]
        if not traces or (ids.is_unique and np.isnan(self.trace_set.correct).all()):
            return None
        held = self.questions.only(set(ids.iloc[list(traces)]))
        attempts = held.attempts.loc[list(traces)]
        for trace, answer in zip(traces.values(), attempts["answer"].fillna(""), strict=True):
            trace["finalAnswer"] = shorten(answer, LONGEST_LABEL)
        facts = self._by_interest(attempts)
        forked = _within(facts[facts["mixed"]], MOST_FORKED, STEPS_IN_FORKS)
        self._add_forks(attempts[attempts["question_id"].isin(forked)], traces)
        worth = facts[facts["mixed"] | (facts["attempts"] >= FEWEST_FOR_A_GRAPH)]
        drawn = _within(worth, MOST_GRAPHS, STEPS_IN_GRAPHS)
        at_question = attempts.groupby("question_id")
        table: Any = self._numbered(held.table)
        table["answers"] = table["answers"].map(_commonest)
        return {
            "total": ids.nunique(),
            "table": records(table[COLUMNS]),
            "changes": list(self._changes(facts.index)),
            "signal": records(self._numbered(self.questions.signal)),
            "graphs": [self._graph(at_question.get_group(one), traces) for one in drawn],
            "forked": forked,
        }

    def _numbered(self, table: pd.DataFrame, column: str = "group") -> pd.DataFrame:
        """With groups by number. One that has only empty attempts is not in the page."""
        table = table[table[column].isin(self.numbers)]
        return table.assign(**{column: table[column].map(self.numbers)})

    def _by_interest(self, attempts: pd.DataFrame) -> pd.DataFrame:
        """A row for each question: those that changed first, and then those that are `mixed`."""
        steps = np.diff(self.trace_set.offsets)[attempts.index]
        by_question = attempts.assign(steps=steps).groupby("question_id", sort=False)
        facts = by_question.agg(attempts=("steps", "size"), steps=("steps", "sum"))
        facts["mixed"] = by_question["correct"].nunique() > 1
        ranks = pd.Index(self.changed).get_indexer(facts.index)
        return facts.iloc[np.lexsort([~facts["mixed"], ranks, ranks < 0])]

    def _changes(self, held: pd.Index) -> Iterator[Content]:
        for _, rows in self.changes.groupby(["group", "baseline"]):
            (content,) = records(rows[["group", "baseline", "groups"]][:1])
            for change in ("worse", "better"):
                some = rows[rows["change"] == change]
                found = some[["question_id", "right", "labelled", "clear", "cut_off", "p_value"]]
                counts = {name: int(some[name].sum()) for name in ("clear", "cut_off")}
                content[change] = {"count": len(some), **counts}
                content[change]["found"] = records(found[found["question_id"].isin(held)])
            yield content

    def _add_forks(self, attempts: pd.DataFrame, traces: dict[int, Content]) -> None:
        fork: Any
        for fork in forks_of(self.trace_set, attempts).dropna(subset="start").itertuples():
            wrong, right = traces[fork.Index], traces[fork.right_trace]
            here = _span(wrong["text"], fork.line, fork.start, fork.end)
            there = _span(right["text"], fork.right_line, fork.right_start, fork.right_end)
            spans = zip(("start", "end", "rightStart", "rightEnd"), here + there, strict=True)
            wrong["fork"] = dict(spans) | {"reason": fork.reason, "right": right["id"]}

    def _graph(self, attempts: pd.DataFrame, traces: dict[int, Content]) -> Content:
        """Each of its attempts gains its `visits`: a node, and a span of its text, for each."""
        graph = graph_of_attempts(self.trace_set, attempts)
        visits = graph.visits[["trace", "node", "start", "end"]].to_numpy(int)
        for row in attempts.index:
            some = visits[visits[:, 0] == row]
            spans = script_offsets(traces[row]["text"])(some[:, 2:])
            traces[row]["visits"] = np.column_stack([some[:, 1], spans]).tolist()
        passing = graph.by_group.reindex(columns=list(self.numbers), fill_value=0).values.tolist()
        return {
            "question": attempts["question_id"].iloc[0],
            "nodes": [
                facts | {"label": shorten(facts["label"], LONGEST_LABEL), "groups": passing[node]}
                for node, facts in graph.nodes(data=True)
            ],
            "edges": [one | {"ends": ends} for *ends, one in graph.edges(data=True) if one["main"]],
        }


def _span(text: str, line: str, start: int, end: int) -> list[int]:
    """Where the line is in its step, which may be pages long."""
    at = text.find(line, start, end + len(line))
    return script_offsets(text)([at, at + len(line)] if at >= 0 else [start, end])


def _commonest(counts: dict[str, int]) -> list[tuple[str, int]]:
    return [(shorten(one, LONGEST_LABEL), counts[one]) for one in list(counts)[:ANSWERS_SHOWN]]


def _within(facts: pd.DataFrame, most: int, steps: int) -> list[str]:
    """The first questions, as far as they fit in that many steps together."""
    small = facts[facts["steps"] <= steps][:most]
    return list(small.index[small["steps"].cumsum() <= steps])
