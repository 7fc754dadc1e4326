"""What each side does with its sentences: which kinds follow which, and where revisits land.

Sentences that only repeat earlier text are left out, and each trace is measured by itself, or one
loop or one long trace would outweigh its side.
"""

import numpy as np
import pandas as pd
from scipy import special

from cotgraph.arrays import Integers
from cotgraph.options import PartChoice
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.sides import AllSides
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet


def kind_usage(trace_set: TraceSet, sides: AllSides, part: PartChoice) -> list[Content]:
    """For each side: the `shares` of the next kind after each kind, the `traces` behind each row
    of those, and under each codebook its `landings`."""
    found, count = trace_set.annotations.sentences, len(trace_set.kinds)
    traces, steps = found["trace"].to_numpy(), trace_set.sentence_steps()
    kinds = np.where(found["repeated"] | ~trace_set.in_part(part)[steps], -1, found["kind"])

    counted = (np.diff(traces) == 0) & (kinds[:-1] >= 0) & (kinds[1:] >= 0)
    cells = (traces[1:].astype(np.int64) * count + kinds[:-1]) * count + kinds[1:]
    shape = len(trace_set.traces), count, count
    pairs = np.bincount(cells[counted], minlength=int(np.prod(shape))).reshape(shape)
    totals = pairs.sum(axis=2, keepdims=True)

    opening = np.full(len(trace_set.steps), -1)
    opens_step = np.diff(steps, prepend=-1) != 0
    opening[steps[opens_step]] = kinds[opens_step]
    moves = [_moves(trace_set, opening, setting, part) for setting in trace_set.settings]
    questions = pd.factorize(trace_set.traces["question_id"])[0]
    content = []
    for side in sides:
        having = (totals[side.rows] > 0).sum(axis=0)
        shares = (pairs[side.rows] / totals[side.rows].clip(min=1)).sum(axis=0) / having.clip(min=1)
        content.append(
            {
                "shares": list(map(numbers, shares)),
                "traces": having[:, 0].tolist(),
                "landings": [_landings(one[side.rows], questions[side.rows]) for one in moves],
            }
        )
    return content


def _moves(
    trace_set: TraceSet, opening: Integers, setting: DepthAndK, part: PartChoice
) -> Integers:
    """(traces, 2, kinds): the first visits and the revisits, by the kind that opens them."""
    chosen, count = trace_set.choose(setting, part), len(trace_set.kinds)
    walks, kinds = chosen.paths.walks(), opening[chosen.rows[chosen.paths.arrivals()]]
    is_revisit = pd.Index(walks.owners * setting.k + walks.nodes).duplicated()
    # A trace's first step is no move, and could never be a revisit.
    counted = (np.diff(walks.owners, prepend=-1) == 0) & (kinds >= 0)
    cells = ((2 * walks.owners + is_revisit) * count + kinds)[counted]
    return np.bincount(cells, minlength=2 * len(walks) * count).reshape(len(walks), 2, count)


def _landings(moves: Integers, questions: Integers) -> Content | None:
    """For each kind, its share of the `revisits` and of the `firstVisits`, and from `low` to `high`
    the 95% interval of their difference. They are means over the `questions` that have both."""
    has_both = moves.sum(axis=2).all(axis=1)
    if not has_both.any():
        return None
    shares = moves[has_both] / moves[has_both].sum(axis=2, keepdims=True)
    first, again = (
        pd.DataFrame(shares[:, at]).groupby(questions[has_both]).mean() for at in (0, 1)
    )
    gaps = again - first
    reach = gaps.sem() * special.stdtrit(len(gaps) - 1, 0.975)
    columns = again.mean(), first.mean(), gaps.mean() - reach, gaps.mean() + reach
    names = "revisits", "firstVisits", "low", "high"
    return dict(zip(names, map(numbers, columns), strict=True)) | {"questions": len(gaps)}
