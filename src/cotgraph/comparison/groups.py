"""Each group by itself: its accuracy, how its traces end, and any mean with its 95% interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cotgraph.arrays import Floats, Integers
from cotgraph.metrics.table import METRICS
from cotgraph.runs.trace_set import TraceSet

# Like some metrics, these are 0 or 1 for a trace, so their means are shares.
YES_OR_NO = {"correct", "accuracy", "switches_writing_system"}
_UPPER_TAIL = 0.975


def group_facts(trace_set: TraceSet) -> pd.DataFrame:
    """A row for each group: its `accuracy` with the interval, and counts of its traces.

    Those are `traces`, and how many are `cut_off`, are `looping`, or have `no_reply`. `empty`
    counts the attempts with no text, which only accuracy takes in.
    """
    counts = {
        "traces": 1,
        "cut_off": trace_set.traces["truncated"],
        "looping": trace_set.values()["has_loop"].to_numpy() > 0,
        "no_reply": trace_set.choose(part="reply").lengths == 0,
    }
    facts = trace_set.traces[["group"]].assign(**counts).groupby("group", sort=False).sum()
    facts["empty"] = trace_set.empty["group"].value_counts().reindex(facts.index, fill_value=0)
    return facts.join(means_over_questions(trace_set.attempts, ["accuracy"])).reset_index()


def means_over_questions(
    table: pd.DataFrame, columns: Sequence[str], by: str = "group"
) -> pd.DataFrame:
    """For each group, each column's mean, with its interval as `<column>_low` and `_high`.

    A question's traces are averaged first.
    """
    questions = table.groupby([by, "question_id"], sort=False)[list(columns)].mean().astype(float)
    traces = table.groupby(by).size()
    found: dict[str, Any] = {}
    for name in columns:
        grouped = questions[name].groupby(by)
        mean, error, count = grouped.mean(), grouped.sem(), grouped.count().astype(float)
        if _is_yes_or_no(name):
            # Several attempts at a question count for more than one, and for less than them all.
            count = (mean * (1 - mean) / error**2).clip(count, traces).combine_first(count)
        low, high = interval(name, *(np.array(one, float) for one in (mean, error, count)))
        if questions[name].min() < 0:  # A user's metric can be, and `interval` stops at 0.
            low = 2 * mean.to_numpy() - high
        found |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame(found)


@np.errstate(invalid="ignore", divide="ignore")
def interval(
    name: str, mean: Floats, error: Floats, count: Integers | Floats
) -> tuple[Floats, Floats]:
    """The two ends, for the means of one column, given their standard errors."""
    if _is_yes_or_no(name):
        # Wilson's interval stays between 0 and 1, and has a width even where all agree.
        pull = special.ndtri(_UPPER_TAIL) ** 2 / count
        centre = (mean + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    else:
        centre, reach = mean, special.stdtrit(count - 1, _UPPER_TAIL) * error
    can_be_negative = name in METRICS and METRICS[name].can_be_negative
    return (centre - reach).clip(min=-np.inf if can_be_negative else 0), centre + reach


def _is_yes_or_no(name: str) -> bool:
    return name in YES_OR_NO or (name in METRICS and METRICS[name].dtype is bool)
