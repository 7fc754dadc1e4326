"""The one path from traces to their metrics' values. Runs, files and the scorer all take it."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import Metric, metrics_for
from cotgraph.options import PartChoice
from cotgraph.topology.graphs import Graphs


def measure_traces(
    traces: SplitTraces,
    metrics: Collection[Metric],
    graphs: Graphs | None = None,
    part: PartChoice = "all",
) -> pd.DataFrame:
    """A row for each trace and a column for each metric. Text metrics need no `graphs`."""
    return typed_table(values_of(ChosenSteps.of(traces, graphs, part), metrics), metrics)


def metrics_table(
    traces: SplitTraces, codebooks: Iterable[tuple[Mapping[str, Any], Graphs]]
) -> pd.DataFrame:
    """Every metric, a row for each codebook and trace. A codebook brings columns to name it."""
    names, metrics = traces.traces[["trace_id", "group"]], metrics_for(traces.kinds).values()
    tables = [
        names.assign(**columns).join(measure_traces(traces, metrics, graphs))
        for columns, graphs in codebooks
    ]
    return pd.concat(tables, ignore_index=True)


def values_of(chosen: ChosenSteps, metrics: Collection[Metric]) -> Floats:
    """(choices, metrics). NaN is a value that is undefined, as all of an empty choice's are."""
    values = np.empty((len(chosen), len(metrics)))
    with np.errstate(invalid="ignore", divide="ignore"):
        for column, metric in enumerate(metrics):
            values[:, column] = metric.compute(chosen)
    values[chosen.lengths == 0] = np.nan
    return values


def typed_table(values: Floats, metrics: Collection[Metric]) -> pd.DataFrame:
    """Counts as integers and flags as booleans. What cannot be missing is 0 for an empty text."""
    return pd.DataFrame(
        {
            metric.name: one if metric.can_be_missing else np.nan_to_num(one).astype(metric.dtype)
            for metric, one in zip(metrics, values.T, strict=True)
        },
        index=pd.RangeIndex(len(values)),
    )
