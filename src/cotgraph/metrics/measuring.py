"""Traces to their metrics, in memory. `analyze`, the scorer and the callback all come this way."""

from collections.abc import Collection
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Floats
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import Metric
from cotgraph.options import PartChoice
from cotgraph.topology.graphs import Graphs


class FrozenCodebook(Protocol):
    """An observer and a codebook that no longer change."""

    def place(self, traces: SplitTraces) -> tuple[Graphs, NDArray[np.int32]]:
        """The traces' graphs, and each step's tokens."""


def measure_traces(
    traces: SplitTraces,
    metrics: Collection[Metric],
    codebook: FrozenCodebook | None = None,
    part: PartChoice = "all",
) -> pd.DataFrame:
    """A row for each trace and a column for each metric. Text metrics need no `codebook`."""
    graphs = None
    if codebook:
        graphs, tokens = codebook.place(traces)
        traces = traces.with_columns(tokens=tokens)
    return typed_table(values_of(ChosenSteps.of(traces, graphs, part), metrics), metrics)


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
            metric.name: own if metric.can_be_missing else np.nan_to_num(own).astype(metric.dtype)
            for metric, own in zip(metrics, values.T, strict=True)
        },
        index=pd.RangeIndex(len(values)),
    )
