"""The comparison's table: every metric's difference in every contrast, raw and controlled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Contrast
from cotgraph.comparison.controls import Controls, metrics_under
from cotgraph.comparison.estimates import Measured, estimate
from cotgraph.comparison.verdicts import CONTROLS, add_verdicts
from cotgraph.hashing import digest
from cotgraph.metrics.table import Metric
from cotgraph.options import PartChoice
from cotgraph.progress import progress_bar
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet

# Each family's share of the 5% of false alarms. They are fixed, so that a verdict on the text is
# the same with and without graphs. With no labels, the text has accuracy's share too.
SHARES = {"accuracy": 0.25, "text": 0.5, "graphs": 0.25}

# It is measured on attempts, not on steps: an empty reply has no steps, and is still wrong.
ACCURACY = Metric(
    "accuracy", "Accuracy", "The share of right answers.", "share", lambda _: np.nan, is_length=True
)
_OF_THE_CONTRAST = ("unshared", "paired", "group_cut_off", "baseline_cut_off")
COLUMNS = [
    *("depth", "k", "metric", "control", "group", "baseline", "group_mean", "baseline_mean"),
    *("difference", "ci_low", "ci_high", "p_value", "n", "missing", "traces"),
    *(*_OF_THE_CONTRAST, "verdict", "part"),
]

# By depth and k, or by None for the text, what each control measured.
Measurements = dict[DepthAndK | None, dict[str, Measured]]
Tables = dict[Contrast, pd.DataFrame]


@dataclass(frozen=True)
class Family:
    """Metrics whose p-values are corrected together."""

    name: str
    metrics: list[Metric]
    share: float
    controls: list[str]


def families_of(metrics: Iterable[Metric], *, raw_only: bool = False) -> list[Family]:
    """Accuracy, the text's metrics and the graphs', as far as there are any."""
    members: dict[str, list[Metric]] = {name: [] for name in SHARES}
    for metric in metrics:
        of_text = "accuracy" if metric is ACCURACY else "text"
        members[of_text if metric.needs == "text" else "graphs"].append(metric)
    shares = SHARES | {"text": SHARES["text"] + SHARES["accuracy"] * (not members["accuracy"])}
    controls = ["none"] if raw_only else CONTROLS
    return [
        Family(name, found, shares[name], [one for one in controls if metrics_under(one, found)])
        for name, found in members.items()
        if found
    ]


@dataclass(eq=False)
class Differences:
    """Makes each contrast's table, once."""

    trace_set: TraceSet
    contrasts: Mapping[Contrast, Contrast]
    """For each contrast, the same over all attempts: the empty ones too, which accuracy counts."""
    metrics: Mapping[str, Metric]
    seed: int
    refits: int
    count_agreeing: bool
    _tables: dict[tuple[PartChoice, bool], Tables] = field(default_factory=dict)

    def tables(self, part: PartChoice, *, raw_will_do: bool = False) -> Tables:
        """Raw rows alone take a fraction of the time, and have the same figures."""
        key = part, raw_will_do and (part, False) not in self._tables
        if key not in self._tables:
            families = families_of(self.metrics.values(), raw_only=key[1])
            by_family = [self._of_family(family, part) for family in families if self.contrasts]
            self._tables[key] = {
                contrast: self._joined(contrast, tables, part)
                for contrast, *tables in zip(self.contrasts, *by_family, strict=True)
            }
        return self._tables[key]

    def _of_family(self, family: Family, part: PartChoice) -> list[pd.DataFrame]:
        """For each contrast."""
        if family.name == "accuracy":
            return [self._of_accuracy(contrast, family) for contrast in self.contrasts.values()]
        tables = []
        for contrast, by_refit in zip(self.contrasts, self._measure(family, part), strict=True):
            table = family_table(contrast, family, by_refit, self.seed)
            if self.count_agreeing:
                alone = (family_table(contrast, family, [one], self.seed) for one in by_refit)
                agreeing = np.mean([one["verdict"] == table["verdict"] for one in alone], axis=0)
                table["codebooks_agreeing"] = (self.refits * agreeing).round().astype(int)
            tables.append(table)
        return tables

    def _of_accuracy(self, contrast: Contrast, family: Family) -> pd.DataFrame:
        correct = self.trace_set.attempts[["accuracy"]].to_numpy()[contrast.sides.traces]
        measured = {"none": Measured.of(correct, contrast.sides)}
        table = family_table(contrast, family, [{None: measured}], self.seed)
        return table.assign(codebooks_agreeing=self.refits) if self.count_agreeing else table

    def _measure(self, family: Family, part: PartChoice) -> list[list[Measurements]]:
        """For each contrast, its measurements under each codebook. The text has only one."""
        of_graphs = family.name == "graphs"
        settings: list[DepthAndK | None] = [*self.trace_set.settings] if of_graphs else [None]
        draws = range(self.refits if of_graphs else 1)
        measured: list[list[Measurements]] = [[{} for _ in draws] for _ in self.contrasts]
        with progress_bar("Comparing", len(measured) * len(draws) * len(settings)) as advance:
            for refit, setting in product(draws, settings):
                controls = Controls(self.trace_set.choose(setting, part, refit), family.metrics)
                for by_refit, contrast in zip(measured, self.contrasts, strict=True):
                    by_refit[refit][setting] = controls.measure(contrast.sides, family.controls)
                    advance()
        return measured

    def _joined(
        self, contrast: Contrast, tables: list[pd.DataFrame], part: PartChoice
    ) -> pd.DataFrame:
        """One contrast's families as one table. The text's rows stand under every depth and k."""
        table = pd.concat(tables, ignore_index=True).assign(part=part)
        if settings := self.trace_set.settings:
            of_text = table["depth"].isna()
            copies = [table[of_text].assign(**setting._asdict()) for setting in settings]
            table = pd.concat([*copies, table[~of_text]]).astype({"k": int})
        if self.refits > 1:
            table["refits"] = self.refits
        if contrast.by != "group":
            table = table.assign(by=contrast.by, pools_groups=contrast.pools_groups)
            table["confounded"] = bool(contrast.confounded)
        if contrast.within:
            table["within_column"] = contrast.within
        metric = table["metric"].map(list(self.metrics).index)
        control = table["control"].map(list(CONTROLS).index)
        return table.iloc[np.lexsort([metric, table["k"], table["depth"], control])]


def family_table(
    contrast: Contrast, family: Family, by_refit: Sequence[Measurements], seed: int
) -> pd.DataFrame:
    """One contrast's rows for a family, from each trace's mean over the codebooks.

    Under each control, the family's metrics at every depth and k are corrected together.
    """
    keys, estimates = [], []
    for control in family.controls:
        measured = Measured.mean_of(
            [Measured.side_by_side([one[control] for one in draw.values()]) for draw in by_refit]
        )
        # Seeded by name, so that adding a group leaves the other contrasts' draws alone.
        rng = np.random.default_rng([seed, int(digest(contrast.labels, control), 16)])
        estimates.append(vars(estimate(measured, contrast.sides, rng, family.share)))
        keys += [
            (*(setting or (np.nan, np.nan)), metric.name, control)
            for setting in by_refit[0]
            for metric in metrics_under(control, family.metrics)
        ]
    figures = {name: np.concatenate([one[name] for one in estimates]) for name in estimates[0]}
    cut_off = np.divide(contrast.cut_off, contrast.sides.sizes)
    facts = contrast.unshared, contrast.sides.paired, *cut_off
    table = pd.DataFrame(keys, columns=COLUMNS[:4]).assign(
        **contrast.labels, **figures, **dict(zip(_OF_THE_CONTRAST, facts, strict=True))
    )
    # An offset counts markers and line endings, so layout alone would make a finding.
    offsets = [metric.name for metric in family.metrics if metric.unit == "characters"]
    table.loc[table["metric"].isin(offsets) | bool(contrast.confounded), "p_value"] = np.nan
    return add_verdicts(table, family.metrics)
