"""Chosen steps of chosen traces: the whole, one part, or a cut of either. Metrics measure these."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from cotgraph.arrays import Floats, Integers, ranges
from cotgraph.metrics.split import SplitTraces
from cotgraph.options import PartChoice
from cotgraph.topology.compiled import MEASURES, shuffle_walks
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths


@dataclass(frozen=True)
class ChosenSteps:
    source: SplitTraces
    graphs: Graphs | None
    """The source's graphs under one codebook. Text metrics need none."""
    traces: Integers
    """The trace that each choice of steps is from."""
    rows: Integers
    offsets: Integers
    """Choice i is the steps `rows[offsets[i] : offsets[i + 1]]` of the source. It may be empty."""

    @classmethod
    def of(cls, source: SplitTraces, graphs: Graphs | None, part: PartChoice = "all") -> Self:
        """One for each trace."""
        rows = np.flatnonzero(source.in_part(part))
        traces = np.arange(len(source.traces))
        return cls(source, graphs, traces, rows, np.searchsorted(rows, source.offsets))

    def __len__(self) -> int:
        return len(self.traces)

    @cached_property
    def lengths(self) -> Integers:
        """In steps."""
        return np.diff(self.offsets)

    @cached_property
    def paths(self) -> Paths:
        return Paths(self._graphs.paths.nodes[self.rows], self.offsets)

    @cached_property
    def extents(self) -> Integers:
        """The lengths that `cut` goes by: with graphs in visits, and for text alone in words.

        A visit is a run of steps on one node. Neither unit changes with a text's layout.
        """
        return np.diff(self._first_visits if self.graphs else self._words_before[self.offsets])

    def total(self, values: ArrayLike) -> Floats:
        """For each choice of steps, the sum of a value, or a row of values, that each step has."""
        return np.asarray(self._membership @ np.asarray(values))

    def least(self, values: ArrayLike) -> Floats:
        """For each choice of steps, the least of its steps' values that are not NaN."""
        padded = np.append(np.asarray(values)[self.rows], np.nan)
        return np.where(self.lengths > 0, np.fmin.reduceat(padded, self.offsets[:-1]), np.nan)

    def of_graph(self, measure: str) -> Floats:
        """One of the graph measures. They are computed together, once."""
        return self._measures[:, MEASURES.index(measure)]

    @cached_property
    def kind_counts(self) -> Floats:
        """(choices, kinds): the sentences of each kind."""
        return self.total(self.source.kind_counts)

    def texts(self) -> Iterator[str]:
        """Each choice's text. Where steps are left out, a line break joins the rest."""
        texts = self.source.traces["text"].array
        starts, ends = (self.source.steps[name].to_numpy() for name in ("start", "end"))
        for trace, (first, last) in zip(self.traces, pairwise(self.offsets), strict=True):
            rows, text = self.rows[first:last], texts[trace]
            stretches = np.split(rows, 1 + np.flatnonzero(np.diff(rows) != 1))
            yield "\n".join(text[starts[run[0]] : ends[run[-1]]] for run in stretches if len(run))

    def take(self, which: Integers) -> Self:
        """These choices, in this order, each as often as it is named."""
        return self._keep(which, self.offsets[which, None], self.offsets[which + 1, None])

    def cut(self, which: Integers, starts: ArrayLike, lengths: ArrayLike) -> Self:
        """For each i, `lengths[i]` of choice `which[i]` from `starts[i]`, in the unit of `extents`.

        With two columns in `starts` and `lengths`, two stretches are kept and joined. A stretch of
        words keeps the steps whose middle it holds.
        """
        starts, lengths = np.broadcast_arrays(starts, lengths)
        if starts.ndim == 1:
            starts, lengths = starts[:, None], lengths[:, None]
        if not self.graphs:
            middles = (self._words_before[:-1] + self._words_before[1:]) / 2
            firsts = self._words_before[self.offsets[which, None]] + starts
            return self._keep(which, *np.searchsorted(middles, [firsts, firsts + lengths]))
        firsts = self._first_visits[which, None] + starts
        return self._keep(which, self._visits[firsts], self._visits[firsts + lengths])

    def shuffled(self, seed: int) -> Self:
        """Each walk in a random order that puts no node beside itself, at one step a visit."""
        rows = self.rows[self._visits[:-1]]
        nodes = self._graphs.paths.nodes.copy()
        walks = Paths(nodes[rows], self._first_visits)
        shuffle_walks(walks.nodes, walks.offsets, seed)
        nodes[rows] = walks.nodes
        graphs = self._graphs.with_nodes(nodes)
        return replace(self, graphs=graphs, rows=rows, offsets=walks.offsets)

    def _keep(self, which: Integers, firsts: Integers, lasts: Integers) -> Self:
        rows = self.rows[ranges(firsts.ravel(), (lasts - firsts).ravel())]
        offsets = np.concatenate([[0], (lasts - firsts).sum(axis=1).cumsum()])
        return replace(self, traces=self.traces[which], rows=rows, offsets=offsets)

    @property
    def _graphs(self) -> Graphs:
        if self.graphs is None:
            raise ValueError("These traces have no graphs.")
        return self.graphs

    @cached_property
    def _words_before(self) -> Integers:
        """For each place in `rows`, and then for the end. A step with no words counts as one."""
        words = self.source.annotations.tallies["words"].to_numpy(np.int64)[self.rows]
        return np.append(0, words.clip(min=1).cumsum())

    @cached_property
    def _visits(self) -> Integers:
        """The place in `rows` at which each visit begins, and then the number of rows."""
        return np.append(np.flatnonzero(self.paths.arrivals()), len(self.rows))

    @cached_property
    def _first_visits(self) -> Integers:
        return np.searchsorted(self._visits, self.offsets)

    @cached_property
    def _measures(self) -> Floats:
        return self._graphs.measure(self.paths, self.traces)

    @cached_property
    def _membership(self) -> Any:
        ones: NDArray[np.float64] = np.ones(len(self.rows))
        return csr_array((ones, self.rows, self.offsets), (len(self), len(self.source.steps)))
