"""What one report covers: which traces, which of their parts, and how they were compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from cotgraph.comparison.options import CompareOptions
from cotgraph.options import PartChoice
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet


@dataclass(frozen=True)
class Scope:
    trace_set: TraceSet
    comparison: pd.DataFrame | None = None
    """As `compare_parts` gives it for these options."""
    options: CompareOptions = field(default_factory=CompareOptions)
    notes: Sequence[str] = ()

    @property
    def parts(self) -> list[PartChoice]:
        """The first one leads: the part that was asked for, or else any thinking."""
        by_default = "part" not in self.options.model_fields_set and self.trace_set.has_thinking
        leading: PartChoice = "thinking" if by_default else self.options.part
        return ["all"] if leading == "all" else [leading, "all"]

    def values(self, setting: DepthAndK, part: PartChoice) -> pd.DataFrame:
        """A row for each trace and a column for each metric."""
        return self.trace_set.values(setting, part, self.options.refits)
