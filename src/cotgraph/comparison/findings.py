"""A comparison's rows gathered by metric, and the few metrics that an answer leads with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cotgraph.comparison.verdicts import CUTS, ONLY_LENGTH, UNCLEAR
from cotgraph.metrics.table import METRICS
from cotgraph.text.kinds import KINDS

ALWAYS = ("words", "steps", "cycle_count", "hop_diameter", "hop_small_world")
# These make a trace long, so a cut removes them, and calling them "only length" would mislead.
READ_RAW = ("has_loop", "after_answer_share")
MOST_KINDS = 3
# People ask about these, and they are too rare to lead by the size of their difference.
FIRST_KINDS = ("check_share", "doubt_share")
# A verdict depends on the codebook if fewer than this share of them give it.
STEADY = 0.8


@dataclass(frozen=True)
class Finding:
    """One metric's rows by control, for one contrast, part, depth and k."""

    rows: Mapping[str, Any]

    @property
    def raw(self) -> Any:
        return self.rows["none"]

    @property
    def equal(self) -> Any:
        """The row with the joint verdict, or None for a metric that is not cut or is read raw."""
        return None if self.raw.metric in READ_RAW else self.rows.get("same_length")

    @property
    def cut_differences(self) -> list[float]:
        """Those that are defined, least first."""
        return sorted(row.difference for cut in CUTS if (row := self.rows.get(cut)) and row.n)

    @property
    def is_share(self) -> bool:
        return self.raw.metric in METRICS and METRICS[self.raw.metric].unit == "share"

    @property
    def is_clear(self) -> bool:
        """Whether it has any verdict: raw, joint or beyond a shuffled order."""
        rows = (self.raw, self.equal, self.rows.get("shuffled"))
        return any(row and row.verdict != UNCLEAR for row in rows)

    @property
    def equal_direction(self) -> int | None:
        """Over an equal stretch: 1 or -1, 0 for no more than length, and None if unsettled."""
        if not self.equal or self.equal.verdict == UNCLEAR:
            return None
        return 0 if self.equal.verdict == ONLY_LENGTH else 1 if self.equal.difference > 0 else -1

    @property
    def fragile_rows(self) -> list[Any]:
        """Of the raw and the joint verdict, those that depend on the codebook."""
        refitted = (row for row in (self.raw, self.equal) if hasattr(row, "refits"))
        return [row for row in refitted if row.codebooks_agreeing < STEADY * row.refits]


def findings_of(rows: pd.DataFrame) -> dict[str, Finding]:
    """By metric, from the rows of one contrast, part, depth and k."""
    gathered: dict[str, dict[str, Any]] = {}
    for row in rows.itertuples():
        gathered.setdefault(str(row.metric), {})[str(row.control)] = row
    return {metric: Finding(own) for metric, own in gathered.items()}


def headline_metrics(findings: Mapping[str, Finding]) -> list[str]:
    """Length, the paper's three, the text metrics that clearly differ, and the user's own."""
    clear = {name: one for name, one in findings.items() if one.raw.verdict != UNCLEAR}
    kinds = [name for kind in KINDS if (name := f"{kind}_share") in clear]
    kinds.sort(key=lambda name: (name not in FIRST_KINDS, -abs(clear[name].raw.difference)))
    return [
        *(name for name in ALWAYS if name in findings),
        *(name for name in READ_RAW if name in clear),
        *kinds[:MOST_KINDS],
        *(name for name in findings if name not in METRICS),
    ]
