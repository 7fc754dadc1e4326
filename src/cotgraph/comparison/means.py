"""Means with 95% intervals, for figures and summaries. They are not controlled for length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cotgraph.arrays import Floats, Integers
from cotgraph.metrics.table import METRICS

# Like some metrics, these are 0 or 1 for a trace, so their means are shares.
SHARES = {"correct", "accuracy", "switches_writing_system"}
_UPPER_TAIL = 0.975


def means_over_questions(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """A row for each group. A question's traces are averaged first."""
    questions = table.groupby(["group", "question_id"], sort=False)[list(columns)].mean()
    return means_by(questions, questions.index.get_level_values("group"))


def means_by(values: pd.DataFrame, keys: "pd.Index | pd.Series[int]") -> pd.DataFrame:
    """For each key, each column's mean, with its interval as `<column>_low` and `_high`."""
    columns: dict[str, Any] = {}
    for name in values.columns:
        grouped = values[name].groupby(keys)
        mean = grouped.mean()
        error, count = np.array(grouped.sem(), float), np.array(grouped.count(), np.int64)
        low, high = interval(name, np.array(mean, float), error, count)
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame(columns)


@np.errstate(invalid="ignore", divide="ignore")
def interval(name: str, mean: Floats, error: Floats, count: Integers) -> tuple[Floats, Floats]:
    """The two ends, for the means of one column, given their standard errors."""
    if name in SHARES or (name in METRICS and METRICS[name].dtype is bool):
        # Wilson's interval stays between 0 and 1, and has a width even where all agree.
        pull = special.ndtri(_UPPER_TAIL) ** 2 / count
        centre = (mean + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    else:
        centre, reach = mean, special.stdtrit(count - 1, _UPPER_TAIL) * error
    can_be_negative = name in METRICS and METRICS[name].can_be_negative
    return (centre - reach).clip(min=-np.inf if can_be_negative else 0), centre + reach
