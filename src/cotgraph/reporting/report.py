"""The report of one run or several."""

import logging
import os
from pathlib import Path
from typing import Any

import pandas as pd

from cotgraph.comparison.contrasts import why_not_comparable
from cotgraph.comparison.differences import compare_parts
from cotgraph.comparison.kept import is_outdated, kept_comparison, kept_note, options_behind
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.wording import pooling_note
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.reporting.page import is_report, write_report
from cotgraph.reporting.scope import Scope
from cotgraph.runs.folder import COMPARISON, REPORT, THINKING_COMPARISON, locked
from cotgraph.runs.stored import RunFolder, Runs
from cotgraph.runs.trace_set import TraceSet, open_trace_set
from cotgraph.saving import FilePath, as_path, write_file

logger = logging.getLogger(__name__)

# A report under one of these names would open in a program that cannot show it.
OTHER_FORMATS = (
    *(".svg", ".png", ".jpg", ".jpeg", ".pdf", ".md", ".txt", ".tex", ".docx", ".pptx", ".xlsx"),
    *(".csv", ".json", ".jsonl", ".parquet", ".ipynb"),
)


@takes(CompareOptions)
def report(*runs: Runs, out: FilePath | None = None, **keywords: Any) -> Path:
    """Write the report, and return where it is.

    That is the run's own report.html or, for several runs or one that is read-only, one in the
    working folder, unless `out` names a file.
    """
    options = CompareOptions.check(keywords)
    trace_set = open_trace_set(runs)
    run, its_own = trace_set.runs[0], out is None and len(trace_set.runs) == 1
    if its_own and os.access(run.folder, os.W_OK):
        with locked(run.folder):
            return refresh_report(run, options if keywords else None)
    path = _free_path(REPORT if out is None else out)
    if its_own:
        logger.warning(f"{run.folder} is read-only, so the report goes to {path.resolve()}.")
    write_report(
        _as_kept(trace_set) if its_own and not keywords else _compared(trace_set, options), path
    )
    return path


def refresh_report(run: RunFolder, options: CompareOptions | None = None) -> Path:
    """Write the run's own report, with its lock held. With no options, its comparison is kept."""
    trace_set = TraceSet.of_runs([run])
    scope = _compared(trace_set, options) if options else _as_kept(trace_set)
    if scope.comparison is not None:
        _keep(run, scope.comparison)
    write_report(scope, run.destination(REPORT))
    return run.destination(REPORT)


def _free_path(out: FilePath) -> Path:
    path = as_path(out, "out")
    if path.suffix.lower() in OTHER_FORMATS:
        raise CotgraphError(
            f"{path}: a report is an HTML file, so end its name in .html. For one figure, use "
            "Save SVG in the report, or run.figure() from Python."
        )
    if path.exists() and not is_report(path):
        raise CotgraphError(
            f"{path} exists and is not a cotgraph report. Name another file in --out."
        )
    return path


def _compared(trace_set: TraceSet, options: CompareOptions) -> Scope:
    """A report needs no comparison: with one group, or too many, it has its other views."""
    asked_for = options.by != "group" or options.within or options.baseline or options.metric
    if why_not_comparable(trace_set) and not asked_for:
        return Scope(trace_set, None, options)
    comparison = compare_parts(trace_set, options)
    return Scope(trace_set, comparison, options, _announced(pooling_note(comparison)))


def _as_kept(trace_set: TraceSet) -> Scope:
    if (kept := kept_comparison(trace_set.runs[0])) is None:
        return _compared(trace_set, CompareOptions())
    options = CompareOptions(**options_behind(kept, trace_set))
    if is_outdated(kept):
        kept = compare_parts(trace_set, options)
    return Scope(
        trace_set, kept, options, _announced(kept_note(kept, trace_set), pooling_note(kept))
    )


def _announced(*notes: str | None) -> list[str]:
    for note in filter(None, notes):
        logger.warning(note)
    return list(filter(None, notes))


def _keep(run: RunFolder, comparison: pd.DataFrame) -> None:
    whole = comparison["part"] == "all"
    # First, so that no crash leaves two different comparisons side by side.
    run.destination(THINKING_COMPARISON).unlink(missing_ok=True)
    for name, rows in ((COMPARISON, comparison[whole]), (THINKING_COMPARISON, comparison[~whole])):
        if len(rows):
            write_file(run.destination(name), rows.to_parquet(index=False))
