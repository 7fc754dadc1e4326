"""Traces that can be put in order: by the training step, or by a numeric column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cotgraph.reporting import colours
from cotgraph.runs.trace_set import TraceSet

OVER_TRAINING = "Over training"
_STEP = r"(?:(?:global|train|training)[_-])?step|checkpoint|completions"
# Such as `20`, `step-20` or `tuned/checkpoint-20`.
_CHECKPOINT = rf"(?i)^(?:(?P<line>.*)/)?(?:{_STEP})?[-_ ]?(?P<step>\d{{1,9}})$"


@dataclass(frozen=True)
class Trend:
    section: str
    x_title: str
    places: pd.DataFrame
    """A row for each trace that has a place: the `line` that it is on, and its `x`."""


def find_trend(trace_set: TraceSet, by: str = "group") -> Trend | None:
    """Along the `by` column if that is numeric, or else along the groups if they have an order."""
    traces = trace_set.traces
    if by != "group" and (trend := _along_column(traces, by, lines=traces["group"])):
        return trend
    if column := _column_behind_groups(traces):
        return _along_column(traces, column, lines="")
    named = pd.Series(trace_set.groups, trace_set.groups).str.extract(_CHECKPOINT)
    steps = pd.DataFrame({"line": named["line"].fillna(""), "x": named["step"].astype(float)})
    steps = steps[steps.groupby("line")["x"].transform("nunique") > 1].dropna()
    places = traces[["group"]].join(steps, on="group", how="inner")[["line", "x"]]
    return Trend(OVER_TRAINING, "Training step", places) if len(places) else None


def group_colours(trace_set: TraceSet) -> Sequence[str]:
    """Groups that lie on one line get colours in their order, and any others distinct ones."""
    trend = find_trend(trace_set)
    if trend and len(trend.places) == len(trace_set.traces) and trend.places["line"].nunique() == 1:
        xs = trend.places["x"].groupby(trace_set.traces["group"]).first()[trace_set.groups]
        if len(xs) > 3:
            palette = colours.in_order(len(xs))
            return [palette[rank] for rank in xs.argsort().argsort()]
    return [colours.nth(colours.DISTINCT, number) for number in range(len(trace_set.groups))]


def _column_behind_groups(traces: pd.DataFrame) -> str | None:
    """The numeric column that the groups were named after, as `--group-field` does."""
    groups = pd.to_numeric(traces["group"], errors="coerce")
    if groups.isna().any():
        return None
    others = traces.columns.drop(["group", "question", "text"])
    return next((name for name in others if _as_numbers(traces[name]).eq(groups).all()), None)


def _along_column(traces: pd.DataFrame, column: str, lines: "pd.Series[str] | str") -> Trend | None:
    places = pd.DataFrame({"line": lines, "x": _as_numbers(traces[column])}).dropna()
    section = OVER_TRAINING if re.fullmatch(_STEP, column, re.IGNORECASE) else f"By {column}"
    return Trend(section, column, places) if places["x"].nunique() > 1 else None


def _as_numbers(column: pd.Series) -> pd.Series:
    """NaN for whatever is not a number. True and False are not."""
    return pd.to_numeric(column.astype("str"), errors="coerce").astype(float).where(np.isfinite)
