"""The comparison's table: every metric's difference in every contrast, raw and controlled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Contrast
from cotgraph.comparison.controls import Controls, metrics_under
from cotgraph.comparison.estimates import FIGURES, Measured, estimate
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
_KEYS = ["depth", "k", "metric", "control"]
_OF_THE_CONTRAST = ("unshared", "paired", "group_cut_off", "baseline_cut_off")
COLUMNS = [*_KEYS, "group", "baseline", *FIGURES, *_OF_THE_CONTRAST, "verdict", "part"]

# By depth and k, or by None for the text, what each control measured.
Measurements = dict[DepthAndK | None, dict[str, Measured]]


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


def measure_family(
    trace_set: TraceSet, contrasts: list[Contrast], family: Family, part: PartChoice, refits: int
) -> list[list[Measurements]]:
    """For each contrast, its measurements under each codebook. Only graphs have more than one."""
    if family.name == "accuracy":
        correct = trace_set.attempts[["accuracy"]].to_numpy()
        all_sides = (contrast.sides for contrast in contrasts)
        return [[{None: {"none": Measured.of(correct[one.traces], one)}}] for one in all_sides]
    of_graphs = family.name == "graphs"
    settings: list[DepthAndK | None] = [*trace_set.settings] if of_graphs else [None]
    draws = range(refits if of_graphs else 1)
    measured: list[list[Measurements]] = [[{} for _ in draws] for _ in contrasts]
    with progress_bar("Comparing", len(measured) * len(draws) * len(settings)) as advance:
        for refit, setting in product(draws, settings):
            controls = Controls(trace_set.choose(setting, part, refit), family.metrics)
            for by_refit, contrast in zip(measured, contrasts, strict=True):
                by_refit[refit][setting] = controls.measure(contrast.sides, family.controls)
                advance()
    return measured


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
        estimates.append(estimate(measured, contrast.sides, rng, family.share))
        keys += [
            (*(setting or (np.nan, np.nan)), metric.name, control)
            for setting in by_refit[0]
            for metric in metrics_under(control, family.metrics)
        ]
    figures = {name: np.concatenate([one[name] for one in estimates]) for name in FIGURES}
    cut_off = np.divide(contrast.cut_off, contrast.sides.sizes)
    facts = contrast.unshared, contrast.sides.paired, *cut_off
    table = pd.DataFrame(keys, columns=_KEYS).assign(
        **contrast.labels, **figures, **dict(zip(_OF_THE_CONTRAST, facts, strict=True))
    )
    # An offset counts markers and line endings, so layout alone would make a finding.
    offsets = [metric.name for metric in family.metrics if metric.unit == "characters"]
    table.loc[table["metric"].isin(offsets) | bool(contrast.confounded), "p_value"] = np.nan
    return add_verdicts(table, family.metrics)
