"""What a comparison's figures allow one to say: a word for each row, a finding for each metric."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.estimates import LEVEL
from cotgraph.metrics.table import METRICS, PAPER_METRICS, Metric
from cotgraph.text.kinds import KINDS

CONTROLS = {
    "none": "raw",
    "same_length": "over an equal stretch",
    "same_start": "over equal openings",
    "same_end": "over equal endings",
    "same_ends": "over both ends",
    "shuffled": "beyond a shuffled order",
    "first_third": "at the start",
    "middle_third": "in the middle",
    "last_third": "at the end",
}
CUTS = ("same_length", "same_start", "same_end", "same_ends")
THIRDS = ("first_third", "middle_third", "last_third")

UNCLEAR = "unclear"
ONLY_LENGTH = "no more than length"
# Where length alone differs, the worst cut leaves up to a fifth of the raw difference.
MARGIN = 1 / 3
# A test that finds nothing is not enough, so a cut's whole interval must lie under this share.
MOST = 1 / 2
# Cuts fall between steps, which can by itself leave this much of the raw difference.
NEGLIGIBLE = 1 / 20

ALWAYS = ("accuracy", "words", *PAPER_METRICS)
WASTE = ("has_loop", "after_answer_share", "after_check_share")
# People ask about these, and they are too rare to lead by the size of their difference.
FIRST_KINDS = ("check_share", "doubt_share")
MOST_KINDS = 3
# A verdict depends on the codebook if fewer than this share of them give it.
STEADY = 0.8


def is_free_of_length(metric: Metric) -> bool:
    """Whether it is a share of the text. One of a graph, such as `has_cycle`, grows with length."""
    return metric.needs == "text" and metric.unit == "share" and not metric.is_length


def is_kind(metric: Metric) -> bool:
    """Whether it is the share of a kind of sentence, shipped or the user's own."""
    is_shipped = metric.name.removesuffix("_share") in KINDS
    return is_free_of_length(metric) and (is_shipped or metric.name not in METRICS)


@dataclass(frozen=True)
class Finding:
    """One metric's rows by control, for one contrast, part, depth and k."""

    metric: Metric
    rows: Mapping[str, Any]

    @property
    def raw(self) -> Any:
        return self.rows["none"]

    @property
    def equal(self) -> Any:
        """The row with the four cuts' joint verdict. None for a share or a measure of length."""
        return None if is_free_of_length(self.metric) else self.rows.get("same_length")

    @property
    def is_share(self) -> bool:
        return self.metric.unit == "share"

    @property
    def is_clear(self) -> bool:
        """Whether the groups differ, raw or at equal length."""
        return any(row and row.verdict != UNCLEAR for row in (self.raw, self.equal))

    @property
    def cut_differences(self) -> list[float]:
        """Those that are defined, least first."""
        return sorted(row.difference for cut in CUTS if (row := self.rows.get(cut)) and row.n)

    @property
    def thirds(self) -> list[str]:
        """Where a share clearly differs, by at least half as much as where it differs most."""
        rows = (self.rows[third] for third in THIRDS if third in self.rows)
        sizes = {
            row.control: abs(row.difference) for row in rows if row.verdict == self.raw.verdict
        }
        found = [third for third, size in sizes.items() if 2 * size >= max(sizes.values())]
        return found if self.is_clear else []

    @property
    def is_fragile(self) -> bool:
        """Whether `--refits` found that single codebooks often give another verdict."""
        counted = (row for row in (self.raw, self.equal) if hasattr(row, "codebooks_agreeing"))
        return any(row.codebooks_agreeing < STEADY * row.refits for row in counted)


def findings_of(rows: pd.DataFrame, metrics: Mapping[str, Metric]) -> dict[str, Finding]:
    """By metric, from the rows of one contrast, part, depth and k."""
    gathered: dict[str, dict[str, Any]] = {}
    for row in rows.itertuples():
        gathered.setdefault(str(row.metric), {})[str(row.control)] = row
    return {name: Finding(metrics[name], by_control) for name, by_control in gathered.items()}


def headline_metrics(metrics: Mapping[str, Metric], clear: Mapping[str, float]) -> list[str]:
    """The metrics that an answer leads with, given the differences that are `clear`.

    They are accuracy and length, the trusted shares that differ, the user's own, and the paper's.
    """
    kinds = [name for name in clear if is_kind(metrics[name]) and metrics[name].can_lead]
    kinds.sort(key=lambda name: (name not in FIRST_KINDS, -abs(clear[name])))
    # Not by name alone: files have no `tokens` of ours, and may well have a column of that name.
    added = (name for name, one in metrics.items() if one is not METRICS.get(name))
    users = (name for name in added if metrics[name].unit != "share")
    names = [*ALWAYS[:3], *filter(clear.__contains__, WASTE), *kinds[:MOST_KINDS], *users, *ALWAYS]
    return [name for name in dict.fromkeys(names) if name in metrics]


def headlines_of(findings: Mapping[str, Finding]) -> list[str]:
    clear = {name: one.raw.difference for name, one in findings.items() if one.is_clear}
    return headline_metrics({name: one.metric for name, one in findings.items()}, clear)


def add_verdicts(table: pd.DataFrame, metrics: Iterable[Metric]) -> pd.DataFrame:
    """The rows of one contrast and part, each with its verdict.

    Unless its metric is a share, that of a `same_length` row is the four cuts' joint verdict.
    """
    by_name = {metric.name: metric for metric in metrics}
    signs = np.where(table["p_value"] < LEVEL, np.sign(table["difference"]), 0)
    table = table.assign(verdict=np.select([signs > 0, signs < 0], ["higher", "lower"], UNCLEAR))
    for _, rows in table.groupby(["depth", "k"], dropna=False):
        for finding in findings_of(rows, by_name).values():
            if finding.equal:
                table.loc[finding.equal.Index, "verdict"] = _joint_verdict(finding)
    return table


def _joint_verdict(finding: Finding) -> str:
    raw, cuts = finding.raw, [finding.rows[cut] for cut in CUTS]
    agreed: str = cuts[0].verdict if len({cut.verdict for cut in cuts}) == 1 else UNCLEAR
    if raw.verdict == UNCLEAR:
        return agreed
    left = np.abs([[cut.difference, cut.ci_low, cut.ci_high] for cut in cuts]) / abs(raw.difference)
    if agreed != UNCLEAR and left[:, 0].min() >= NEGLIGIBLE:
        return "remains" if agreed == raw.verdict else "reverses"
    # A count in the text, over an equal stretch, is a rate: if that differs, so does the habit. A
    # stretch of a walk can differ by length alone, so there it takes all four cuts.
    is_habit = (cuts[0].verdict if finding.metric.needs == "text" else agreed) == raw.verdict
    is_removed = left[:, 0].max() <= MARGIN and left.max() <= MOST
    return ONLY_LENGTH if is_removed and not is_habit else UNCLEAR
