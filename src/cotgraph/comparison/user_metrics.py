"""A user's own metrics, from trace columns or from functions of the text."""

import logging
import math
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats
from cotgraph.comparison.contrasts import find_column
from cotgraph.comparison.options import CompareOptions
from cotgraph.errors import CotgraphError
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.table import Metric
from cotgraph.runs.trace_set import TraceSet

logger = logging.getLogger(__name__)

_FLAGS = {"true": "1", "false": "0"}


def user_metrics(trace_set: TraceSet, options: CompareOptions) -> Iterator[Metric]:
    """A metric for each column or function that `--metric` names."""
    for name, source in options.user_metrics.items():
        if name in trace_set.metrics or name == "accuracy":
            if source == name and name not in trace_set.traces:
                continue  # It is compared anyway.
            logger.warning(f"{name} is also one of cotgraph's metrics, so yours is own_{name}.")
            name = f"own_{name}"
        if callable(source):
            yield Metric(name, name, "Your function.", "", partial(_of_texts, name, source))
        else:
            # A column describes the whole trace, so no cut can be taken of it.
            compute = partial(_of_traces, _numbers(trace_set.with_column(source), source))
            yield Metric(name, name, "Your column.", "", compute, is_length=True)


def _of_traces(values: Floats, chosen: ChosenSteps) -> Floats:
    return values[chosen.traces]


def _numbers(traces: pd.DataFrame, column: str) -> Floats:
    written = find_column(traces, column, "--metric").astype("str").str.strip()
    spelt = written.str.lower().replace(_FLAGS).mask(written == "")
    numbers = pd.to_numeric(spelt, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(faults := np.flatnonzero(spelt.notna() & (spelt != "nan") & ~np.isfinite(numbers))):
        trace, value = traces["trace_id"].iloc[faults[0]], written.iloc[faults[0]]
        raise CotgraphError(
            f"--metric {column}: trace {trace} has {value[:40]!r}, which is not a finite number. "
            f"To split the traces by this column, use --by {column}."
        )
    return numbers


def _of_texts(name: str, function: Callable[[str], Any], chosen: ChosenSteps) -> Floats:
    traces, values = chosen.source.traces, np.full(len(chosen), np.nan)
    whole = chosen.lengths == np.diff(chosen.source.offsets)[chosen.traces]
    texts = traces["text"].array
    for at, (trace, text) in enumerate(zip(chosen.traces, chosen.texts(), strict=True)):
        if not text:
            continue
        try:
            values[at] = _number(function(texts[trace] if whole[at] else text))
        except Exception as error:
            where = "trace" if whole[at] else "a piece of trace"
            raise CotgraphError(
                f"The metric {name} failed on {where} {traces['trace_id'].iloc[trace]}: "
                f"{error!r}. It takes a text, and returns a number or None."
            ) from error
    return values


def _number(value: Any) -> float:
    if value is None or value is pd.NA:
        return math.nan
    if not isinstance(value, Real | np.bool_) or math.isinf(value):
        raise ValueError(f"it returned {value!r:.40}")
    return float(value)
