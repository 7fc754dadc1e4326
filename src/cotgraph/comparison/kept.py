"""The comparison that a run keeps for its report, and what to say of it."""

from typing import Any

import pandas as pd

from cotgraph.comparison.verdicts import CUTS
from cotgraph.runs.folder import COMPARISON, THINKING_COMPARISON
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet

# Steps times codebooks times contrasts, up to which two refits take only a few seconds.
MOST_WORK_TO_RECHECK = 50_000


def kept_comparison(run: RunFolder) -> pd.DataFrame | None:
    """As `compare_parts` gave it."""
    if (whole := run.comparison(COMPARISON)) is None:
        return None
    return pd.concat(
        [run.comparison(THINKING_COMPARISON), whole.assign(part="all")], ignore_index=True
    )


def is_outdated(table: pd.DataFrame) -> bool:
    """Whether it is from before the four cuts."""
    return not set(CUTS) <= set(table["control"])


def options_behind(table: pd.DataFrame, trace_set: TraceSet) -> dict[str, Any]:
    return {}


def kept_note(table: pd.DataFrame, trace_set: TraceSet) -> str | None:
    return None


def recheck_note(trace_set: TraceSet) -> str | None:
    return None
