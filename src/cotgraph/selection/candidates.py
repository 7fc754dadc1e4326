"""Traces with their values, and which of them pass `--where` and other rules."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import METRICS, find_metric
from cotgraph.runs.codebooks import DepthAndK, main_setting
from cotgraph.runs.trace_set import TraceSet
from cotgraph.selection.conditions import Where
from cotgraph.selection.options import FilterOptions

logger = logging.getLogger(__name__)


class Candidates:
    def __init__(self, trace_set: TraceSet, options: FilterOptions) -> None:
        self.trace_set, self.part = trace_set, options.part
        self.setting = _setting(trace_set, options.depth, options.k)
        self.has_part = trace_set.choose(None, self.part).lengths > 0
        self.where = Where.parse(options.where)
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
        for reason, count in failures.sum().items():
            if count:
                logger.info(f"Left out {count:,} of {len(failures):,}, as traces that {reason}.")
        if failures.any(axis=1).all():
            reasons = " or ".join(failures.columns[failures.any()])
            raise CotgraphError(f"No trace qualifies: they all {reasons}. Loosen a condition.")
        return np.flatnonzero(~failures.any(axis=1))


def _setting(trace_set: TraceSet, depth: float | None, k: int | None) -> DepthAndK | None:
    """The main one of those that fit. Files have none."""
    settings = trace_set.settings
    if fitting := [one for one in settings if depth in (None, one.depth) and k in (None, one.k)]:
        return main_setting(fitting)
    if depth is None and k is None:
        return None
    offered = "; ".join(map(str, settings)) or "what `cotgraph analyze` makes"
    raise CotgraphError(f"There is no such codebook. --depth and --k choose among: {offered}.")
