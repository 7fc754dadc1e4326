"""The comparison's table: every metric's difference in every contrast, raw and controlled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Contrast, find_contrasts
from cotgraph.comparison.controls import Controls, metrics_under
from cotgraph.comparison.inference.design import Measured
from cotgraph.comparison.inference.estimates import estimate
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.own_metrics import metrics_to_compare
from cotgraph.comparison.verdicts import CONTROLS, add_verdicts
from cotgraph.hashing import digest
from cotgraph.metrics.table import Metric
from cotgraph.options import PartChoice
from cotgraph.progress import Advance, progress_bar
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet

StatedPairs = Sequence[tuple[str, str]]
# For each depth and k, what each control measured.
Measurements = dict[DepthAndK, dict[str, Measured]]


def compare_trace_set(
    trace_set: TraceSet, options: CompareOptions, pairs: StatedPairs = ()
) -> pd.DataFrame:
    """One part's table. `pairs` of a group and its baseline stand in for one baseline for all."""
    return Comparer(trace_set, options, pairs).table([options.part], range(options.refits))


def compare_parts(
    trace_set: TraceSet, options: CompareOptions, pairs: StatedPairs = ()
) -> pd.DataFrame:
    """The table of the part that was asked for, or else of any thinking; then of whole traces."""
    by_default = "part" not in options.model_fields_set
    leading: PartChoice = "thinking" if by_default and trace_set.has_thinking else options.part
    parts: list[PartChoice] = [leading] if leading == "all" else [leading, "all"]
    return Comparer(trace_set, options, pairs).table(parts, range(options.refits))


class Comparer:
    def __init__(
        self, trace_set: TraceSet, options: CompareOptions, pairs: StatedPairs = ()
    ) -> None:
        self.trace_set, self.by, self.within = trace_set, options.by, options.within
        self.contrasts = find_contrasts(trace_set.traces, options, pairs)
        self.metrics = metrics_to_compare(trace_set, options)
        self.seed = options.seed if "seed" in options.model_fields_set else trace_set.runs[0].seed

    def table(self, parts: Sequence[PartChoice], refits: Sequence[int]) -> pd.DataFrame:
        """Of the means over these codebooks, where 0 is the runs' own."""
        tables = []
        steps = len(parts) * len(self.contrasts) * (len(refits) * len(self.trace_set.settings) + 1)
        with progress_bar("Comparing", steps) as advance:
            for part in parts:
                by_refit = [self._measure(part, refit, advance) for refit in refits]
                for contrast, *measured in zip(self.contrasts, *by_refit, strict=True):
                    table = self._over_codebooks(contrast, measured)
                    tables.append(table.assign(part=part, **self._split_by(contrast)))
                    advance()
        return pd.concat(tables, ignore_index=True)

    def _measure(self, part: PartChoice, refit: int, advance: Advance) -> list[Measurements]:
        """For each contrast."""
        measured: list[Measurements] = [{} for _ in self.contrasts]
        for setting in self.trace_set.settings:
            controls = Controls(self.trace_set.choose(setting, part, refit), self.metrics)
            for own, contrast in zip(measured, self.contrasts, strict=True):
                own[setting] = controls.measure(contrast.design)
                advance()
        return measured

    def _over_codebooks(self, contrast: Contrast, by_refit: list[Measurements]) -> pd.DataFrame:
        """The table of the means over the codebooks, and how many agree when taken alone."""
        alone = [contrast_table(contrast, own, self.metrics, self.seed) for own in by_refit]
        if len(alone) == 1:
            return alone[0]
        means = {
            setting: {
                control: Measured.mean_of([own[setting][control] for own in by_refit])
                for control in CONTROLS
            }
            for setting in self.trace_set.settings
        }
        table = contrast_table(contrast, means, self.metrics, self.seed)
        agreeing = sum(own["verdict"] == table["verdict"] for own in alone)
        return table.assign(refits=len(alone), codebooks_agreeing=agreeing)

    def _split_by(self, contrast: Contrast) -> dict[str, Any]:
        """The columns that say how the traces were split, unless it was simply by group."""
        within = {"within_column": self.within} if self.within else {}
        if self.by == "group":
            return within
        groups = self.trace_set.traces["group"].iloc[contrast.design.traces]
        return {"by": self.by, "pools_groups": groups.nunique() > 1, **within}


def contrast_table(
    contrast: Contrast, measured: Measurements, metrics: list[Metric], seed: int
) -> pd.DataFrame:
    """Under each control, all metrics at every depth and k are one family of tests."""
    rows, estimates = [], []
    for control in CONTROLS:
        # Seeded by name, so that adding a group leaves the other contrasts' draws alone.
        rng = np.random.default_rng([seed, int(digest(contrast.labels, control), 16)])
        family = Measured.side_by_side([by_control[control] for by_control in measured.values()])
        estimates.append(vars(estimate(family, contrast.design, rng)))
        names = [metric.name for metric in metrics_under(control, metrics)]
        rows += [(*setting, name, control) for setting in measured for name in names]
    table = pd.DataFrame(rows, columns=["depth", "k", "metric", "control"]).assign(
        **contrast.labels,
        **{name: np.concatenate([own[name] for own in estimates]) for name in estimates[0]},
        unshared=contrast.unshared,
        paired=contrast.design.paired,
    )
    return add_verdicts(table)
