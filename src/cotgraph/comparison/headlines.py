"""A run at a glance, as the terminal and a notebook show it."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from cotgraph.comparison.findings import ALWAYS
from cotgraph.comparison.verdicts import by_contrast
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet

MOST_CONTRASTS = 3


@dataclass(frozen=True)
class Headlines:
    setting: DepthAndK
    means: pd.DataFrame
    """Of whole traces, by group."""
    contrasts: list[pd.DataFrame]
    """The last few, since of many checkpoints the latest matter most."""

    @classmethod
    def of(cls, trace_set: TraceSet, comparison: pd.DataFrame | None) -> Self:
        setting = trace_set.main_setting
        contrasts = [] if comparison is None else by_contrast(setting.rows_of(comparison))
        groups = trace_set.values(setting)[list(ALWAYS)].groupby(
            trace_set.traces["group"], sort=False
        )
        means = groups.size().to_frame("traces").join(groups.mean()).reset_index()
        return cls(setting, means, contrasts[-MOST_CONTRASTS:])
