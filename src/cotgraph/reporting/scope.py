"""Replaced by Comparison."""

from typing import Any

from cotgraph.comparison.result import Comparison


def Scope(trace_set: Any, table: Any = None) -> Comparison:  # noqa: N802
    pairs = [] if table is None else table[["group", "baseline"]].drop_duplicates().to_numpy()
    return Comparison(trace_set, pairs=[(group, baseline) for group, baseline in pairs])
