"""Choosing the traces whose text is in the page: all that fit, the extremes first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product, takewhile, zip_longest

import numpy as np
import pandas as pd

from cotgraph.reporting.encoding import Content, to_json
from cotgraph.reporting.scope import Scope

MOST_TRACES = 4000
EXTREMES_EACH = 10
# Stop looking for a trace that still fits after this many that do not.
MOST_MISFITS = 200


@dataclass(frozen=True)
class Sample:
    traces: dict[int, Content]
    """By row of the trace set, in order."""
    extremes: int
    """How many of the highest and of the lowest it holds, whatever the metric, part or codebook."""


def sample_traces(
    scope: Scope, content_of: Callable[[int], Content], budget: int, also_first: Sequence[int]
) -> Sample:
    """Together they take at most `budget` bytes."""
    rounds = list(zip_longest(*_rankings(scope)))
    extremes = [row for row in chain(*rounds[:1], also_first, *rounds[1:]) if row is not None]
    traces, misfits = {}, 0
    for row in dict.fromkeys([*extremes, *_whole_questions(scope, extremes[: len(rounds[0])])]):
        trace = content_of(row)
        # One huge trace must not crowd out all the rest.
        if (size := len(to_json(trace).encode())) <= budget // 4:
            traces[row] = trace
            budget -= size
        else:
            misfits += 1
        if len(traces) == MOST_TRACES or misfits == MOST_MISFITS:
            break
    held = takewhile(lambda rows: all(row is None or row in traces for row in rows), rounds)
    return Sample(dict(sorted(traces.items())), len(list(held)))


def _rankings(scope: Scope) -> Iterator[list[int]]:
    """The rows at each end of each order in which the page can list traces."""
    for setting, part in product(scope.trace_set.settings, scope.parts):
        for name, values in scope.values(setting, part).items():
            metric = scope.trace_set.metrics[str(name)]
            if metric.needs == "codebook" or setting == scope.trace_set.main_setting:
                yield values.dropna().nlargest(EXTREMES_EACH).index.tolist()
                yield values.dropna().nsmallest(EXTREMES_EACH).index.tolist()


def _whole_questions(scope: Scope, first: list[int]) -> list[int]:
    """Every row, a question at a time, so that answers can be read side by side.

    The questions of the rows in `first` come first, and the rest at random.
    """
    questions, distinct = pd.factorize(scope.trace_set.traces["question_id"])
    turns = np.random.default_rng(scope.trace_set.runs[0].seed).permutation(len(distinct))
    turns[questions[first]] = -1
    return list(np.argsort(turns[questions], kind="stable").tolist())
