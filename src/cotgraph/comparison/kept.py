"""The comparison that a run keeps for its report, and what to say of it."""

import shlex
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
    """The options, other than the defaults, that give this table's contrasts and rows."""
    first, options = table.iloc[0], {}
    if "by" in first:
        options["by"] = first["by"]
    if "within" in first:
        others = trace_set.traces.drop(columns=["text", first.get("by", "group")])
        options["within"] = first.get("within_column") or _column_with(table["within"], others)
    labels = (
        trace_set.traces[options["by"]].dropna().sort_values()
        if "by" in first
        else trace_set.groups
    )
    if table["baseline"].nunique() == 1 and first["baseline"] != str(next(iter(labels))):
        options["baseline"] = first["baseline"]
    if first["part"] != ("thinking" if trace_set.has_thinking else "all") and not is_outdated(
        table
    ):
        options["part"] = first["part"]
    if "refits" in first:
        options["refits"] = int(first["refits"])
    if own := [name for name in table["metric"].unique() if name not in trace_set.metrics]:
        options["metric"] = own
    return options


def _column_with(values: "pd.Series[str]", traces: pd.DataFrame) -> str | None:
    """An outdated table has the values of --within, and not the column's name."""
    names = sorted(traces.columns, key=lambda name: name != "group")
    return next((name for name in names if values.isin(traces[name].astype("str")).all()), None)


def kept_note(table: pd.DataFrame, trace_set: TraceSet) -> str | None:
    """Says that the report keeps a comparison that was once asked for, and how to go back."""
    if not (options := options_behind(table, trace_set)):
        return None
    flags = [
        f"--{name} {shlex.quote(str(value))}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    return (
        f"The report keeps the comparison that was made with {' '.join(flags)}. To go back to the "
        f"usual one: cotgraph report {shlex.quote(str(trace_set.runs[0].folder))} --by group"
    )


def recheck_note(trace_set: TraceSet) -> str | None:
    return None
