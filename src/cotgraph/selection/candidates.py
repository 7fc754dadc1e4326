"""Traces with their values, and which of them pass `--where` and other rules."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import METRICS, find_metric
from cotgraph.runs.codebooks import main_setting
from cotgraph.runs.trace_set import TraceSet
from cotgraph.selection.conditions import Where
from cotgraph.selection.options import FilterOptions

logger = logging.getLogger(__name__)


class Candidates:
    def __init__(self, trace_set: TraceSet, options: FilterOptions) -> None:
        self.trace_set, self.part = trace_set, options.part
        depth, k = options.depth, options.k
        has_setting = trace_set.runs or depth is not None or k
        self.setting = main_setting(trace_set.settings, depth, k) if has_setting else None
        self.has_part = trace_set.choose(None, self.part).lengths > 0
        self.where = Where(options.where)
        for name in sorted(self.where.names.intersection(METRICS).difference(trace_set.traces)):
            find_metric(name, trace_set.metrics)
        self.where.check([*trace_set.metrics, *trace_set.traces])

    def values(self, refits: int = 1) -> pd.DataFrame:
        """A row for each trace, and a column for each metric of the chosen part."""
        return self.trace_set.values(self.setting, self.part, refits)

    def passing(self, faults: Mapping[str, Any], refits: int = 1) -> Integers:
        """The rows of the traces that have the part, meet `--where`, and have none of the `faults`.

        Each of those is a flag for every trace, under words that follow "traces that".
        """
        rules = {f"have no {self.part}": ~self.has_part, **faults}
        table = self.trace_set.with_column(*self.where.names).assign(**self.values(refits))
        for condition, verdict in self.where.verdicts(table).items():
            rules[f"fail `{condition}`"] = ~verdict.fillna(True)
            rules[f"have no value for `{condition}`"] = verdict.isna()
        failures = pd.DataFrame(rules, dtype=bool)
        # Each trace is counted under its first reason, so that the counts add up.
        counts, among = (failures & (failures.cumsum(axis=1) == 1)).sum(), f"of {len(failures):,}"
        for reason, count in counts[counts > 0].items():
            logger.info(f"Left out {count:,} {among}, as traces that {reason}.")
            among = "more"
        if failures.any(axis=1).all():
            reasons = " or ".join(failures.columns[failures.any()])
            raise CotgraphError(f"No trace qualifies: they all {reasons}. Loosen a condition.")
        return np.flatnonzero(~failures.any(axis=1))
