"""What each side does with its sentences: which kinds follow which, and where revisits land.

Sentences that only repeat earlier text are left out, and each trace is measured by itself, or one
loop or one long trace would outweigh its side.
"""

import numpy as np
import pandas as pd
from scipy import special

from cotgraph.arrays import Integers
from cotgraph.options import PartChoice
from cotgraph.reporting.encoding import Content, numbers, records
from cotgraph.reporting.sides import AllSides
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet


def kind_usage(trace_set: TraceSet, sides: AllSides, part: PartChoice) -> list[Content]:
    """For each side: the `shares` of the next kind after each kind, the `traces` behind each row
    of those, and under each codebook its `landings`."""
    found, count = trace_set.annotations.sentences, len(trace_set.kinds)
    traces = found["trace"].to_numpy()
    steps = trace_set.offsets[traces] + found["step"].to_numpy()
    kinds = np.where(found["repeated"] | ~trace_set.in_part(part)[steps], -1, found["kind"])

    counted = (np.diff(traces) == 0) & (kinds[:-1] >= 0) & (kinds[1:] >= 0)
    cells = (traces[1:].astype(np.int64) * count + kinds[:-1]) * count + kinds[1:]
    shape = len(trace_set.traces), count, count
    pairs = np.bincount(cells[counted], minlength=int(np.prod(shape))).reshape(shape)
    totals = pairs.sum(axis=2, keepdims=True)

    opening = np.full(len(trace_set.steps), -1)
    opens_step = np.diff(steps, prepend=-1) != 0
    opening[steps[opens_step]] = kinds[opens_step]
    landings = [
        _landings(trace_set, sides.of_trace, opening, one, part) for one in trace_set.settings
    ]
    content = []
    for side in sides:
        having = (totals[side.rows] > 0).sum(axis=0)
        shares = (pairs[side.rows] / totals[side.rows].clip(min=1)).sum(axis=0) / having.clip(min=1)
        content.append(
            {
                "shares": list(map(numbers, shares)),
                "traces": having[:, 0].tolist(),
                "landings": [records(table[table["side"] == side.number]) for table in landings],
            }
        )
    return content


def _landings(
    trace_set: TraceSet, sides: Integers, opening: Integers, setting: DepthAndK, part: PartChoice
) -> pd.DataFrame:
    """A row for each side and kind: how often a move to a node opens with that kind.

    `revisits` and `first_visits` are shares of those two sorts of move, averaged over the
    `questions` that have both, and `low` to `high` is the 95% interval of their difference.
    """
    chosen = trace_set.choose(setting, part)
    arrivals, walks = chosen.paths.arrivals(), chosen.paths.walks()
    moves = pd.DataFrame(
        {
            "side": sides[walks.owners],
            "question": pd.factorize(trace_set.traces["question_id"])[0][walks.owners],
            "revisit": pd.Index(walks.owners * setting.k + walks.nodes).duplicated(),
            "kind": opening[chosen.rows[arrivals]],
        }
    )
    # A trace's first step is no move, and could never be a revisit.
    is_move = np.diff(walks.owners, prepend=-1) == 0
    moves = moves[(moves["kind"] >= 0) & is_move].reset_index(drop=True)
    kinds = pd.get_dummies(pd.Categorical(moves["kind"], range(len(trace_set.kinds))))
    shares = kinds.groupby([moves[key] for key in ("revisit", "side", "question")]).mean()
    sort = shares.index.get_level_values("revisit")
    again, first = (shares[sort == is_revisit].droplevel(0) for is_revisit in (True, False))
    again, first = again.align(first, join="inner", axis=0)
    gaps = (again - first).groupby("side")
    reach = gaps.sem() * special.stdtrit(gaps.count() - 1, 0.975)
    columns = {
        "revisits": again.groupby("side").mean(),
        "first_visits": first.groupby("side").mean(),
        "low": gaps.mean() - reach,
        "high": gaps.mean() + reach,
        "questions": gaps.count(),
    }
    table = pd.DataFrame({name: values.stack() for name, values in columns.items()})
    return table.rename_axis(["side", "kind"]).reset_index()
