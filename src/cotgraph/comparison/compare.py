"""Differences between groups."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from cotgraph.comparison.differences import compare_trace_set
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.wording import pooling_note
from cotgraph.options import takes
from cotgraph.runs.stored import Runs
from cotgraph.runs.trace_set import TraceSet, open_trace_set

logger = logging.getLogger(__name__)


@takes(CompareOptions)
def compare(*runs: Runs, **keywords: Any) -> pd.DataFrame:
    """Hold each group against the baseline, for every metric, depth and k, raw and controlled."""
    return open_and_compare(runs, CompareOptions.check(keywords), compare_trace_set)[1]


def open_and_compare(
    runs: Sequence[Runs],
    options: CompareOptions,
    comparer: Callable[[TraceSet, CompareOptions], pd.DataFrame],
) -> tuple[TraceSet, pd.DataFrame]:
    """The runs' traces and their comparison, with a warning for each thing that could mislead."""
    trace_set = open_trace_set(runs)
    for note in trace_set.notes:
        logger.warning(note)
    if options.part != "all" and not trace_set.has_thinking:
        logger.warning(f"No trace has thinking markers, so whole traces serve as {options.part}.")
    table = comparer(trace_set, options)
    if pooled := pooling_note(table):
        logger.warning(pooled)
    return trace_set, table
