"""What each group does with its sentences: their kinds, their order, and where revisits land.

Sentences that only repeat earlier text are counted apart, or one loop would outweigh a group.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from cotgraph.arrays import Floats, Integers
from cotgraph.options import PartChoice
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet


class KindUsage:
    """Of one part of the traces. Arrays are indexed by the trace set's groups and kinds."""

    def __init__(self, trace_set: TraceSet, part: PartChoice = "all") -> None:
        self.trace_set, self.part = trace_set, part
        found = trace_set.annotations.sentences
        rows = trace_set.offsets[found["trace"]] + found["step"].to_numpy()
        self.sentences = found.assign(row=rows)[trace_set.in_part(part)[rows]]
        self.groups = pd.Index(trace_set.groups).get_indexer(pd.Index(trace_set.traces["group"]))

    def words(self) -> Floats:
        """(groups, kinds + 2): the words of each kind, then those of none, then those repeated.

        A step's words are shared among its sentences by their lengths.
        """
        sentences, count = self.sentences, len(self.trace_set.kinds)
        lengths = sentences["end"] - sentences["start"]
        of_step = self.trace_set.annotations.tallies["words"].to_numpy()[sentences["row"]]
        words = of_step * lengths / lengths.groupby(sentences["row"]).transform("sum")
        columns = np.select(
            [sentences["repeated"], sentences["kind"] < 0], [count + 1, count], sentences["kind"]
        )
        totals = np.zeros((len(self.trace_set.groups), count + 2))
        np.add.at(totals, (self.groups[sentences["trace"]], columns), words)
        return totals

    def successions(self) -> Integers:
        """(groups, kinds, kinds): how often a sentence of one kind has another kind next."""
        traces, kinds = self.sentences["trace"].to_numpy(), self._kinds
        counted = (np.diff(traces) == 0) & (kinds[:-1] >= 0) & (kinds[1:] >= 0)
        counts = np.zeros((len(self.trace_set.groups), *[len(self.trace_set.kinds)] * 2), np.int64)
        cells = (self.groups[traces[1:]], kinds[:-1], kinds[1:])
        np.add.at(counts, tuple(axis[counted] for axis in cells), 1)
        return counts

    def landings(self, setting: DepthAndK) -> pd.DataFrame:
        """A row for each group and kind: how often a move to a node opens with that kind.

        `revisits` and `first_visits` are shares of those two sorts of move, averaged over the
        `questions` that have both, and `low` to `high` is the 95% interval of their difference.
        """
        moves = self._moves(setting)
        kinds = pd.get_dummies(pd.Categorical(moves["kind"], range(len(self.trace_set.kinds))))
        shares = kinds.groupby([moves[key] for key in ("revisit", "group", "question")]).mean()
        sort = shares.index.get_level_values("revisit")
        again, first = (shares[sort == is_revisit].droplevel(0) for is_revisit in (True, False))
        again, first = again.align(first, join="inner", axis=0)
        gaps = (again - first).groupby("group")
        reach = gaps.sem() * stats.t.ppf(0.975, gaps.count() - 1)
        columns = {
            "revisits": again.groupby("group").mean(),
            "first_visits": first.groupby("group").mean(),
            "low": gaps.mean() - reach,
            "high": gaps.mean() + reach,
            "questions": gaps.count(),
        }
        table = pd.DataFrame({name: values.stack() for name, values in columns.items()})
        return table.rename_axis(["group", "kind"]).reset_index()

    def _moves(self, setting: DepthAndK) -> pd.DataFrame:
        """A row for each move to a node, with the `kind` of the sentence that opens it."""
        chosen = self.trace_set.choose(setting, self.part)
        arrivals, walks = chosen.paths.arrivals(), chosen.paths.walks()
        opening = np.full(len(self.trace_set.steps), -1)
        opens_step = np.diff(self.sentences["row"], prepend=-1) != 0
        opening[self.sentences["row"][opens_step]] = self._kinds[opens_step]
        moves = pd.DataFrame(
            {
                "group": self.groups[walks.owners],
                "question": pd.factorize(self.trace_set.traces["question_id"])[0][walks.owners],
                "revisit": pd.Index(walks.owners * setting.k + walks.nodes).duplicated(),
                "kind": opening[chosen.rows[arrivals]],
            }
        )
        # A trace's first step is no move, and could never be a revisit.
        is_move: NDArray[np.bool_] = np.diff(walks.owners, prepend=-1) == 0
        return moves[(moves["kind"] >= 0) & is_move].reset_index(drop=True)

    @cached_property
    def _kinds(self) -> Integers:
        """For each sentence. One that is repeated, or has no kind, gets -1."""
        return np.where(self.sentences["repeated"], -1, self.sentences["kind"])
