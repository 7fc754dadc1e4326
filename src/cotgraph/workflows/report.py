"""The report of one run or several."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from cotgraph.atomic import replacing
from cotgraph.errors import CotgraphError
from cotgraph.insights.comparison import compare_pool, is_comparable
from cotgraph.insights.pool import Pool, open_pool
from cotgraph.options import CompareOptions
from cotgraph.reporting.page import is_report, write_report
from cotgraph.runs.folder import COMPARISON, REPORT, locked
from cotgraph.runs.stored import Runs, StoredRun


def report(*runs: Runs, out: str | os.PathLike[str] | None = None, **options: Any) -> Path:
    """Write the report, and return where it is.

    That is the run's own report.html or, for several runs, one in the working folder, unless
    `out` names a file. The options are those of `compare`.
    """
    settings = CompareOptions.check(options)
    pool = open_pool(runs)
    if out is None and len(pool.runs) == 1:
        with locked(pool.runs[0].folder):
            return refresh_report(pool.runs[0], settings if options else None)
    path = Path(out or REPORT).expanduser()
    if path.exists() and not (path.is_file() and is_report(path)):
        raise CotgraphError(
            f"{path} exists and is not a cotgraph report. Name another file in --out."
        )
    write_report(pool, _comparison(pool, settings), path)
    return path


def refresh_report(run: StoredRun, options: CompareOptions | None = None) -> Path:
    """With no options, the comparison stays the stored one. The caller holds the run's lock."""
    pool = Pool([run])
    comparison = None if options else stored_comparison(run)
    if comparison is None:
        comparison = _comparison(
            pool, options or CompareOptions(seed=run.analysis.settings["seed"])
        )
        if comparison is not None:
            with replacing(run.folder / COMPARISON) as draft:
                comparison.to_parquet(draft, index=False)
    write_report(pool, comparison, run.folder / REPORT)
    return run.folder / REPORT


def stored_comparison(run: StoredRun) -> pd.DataFrame | None:
    return run.load(COMPARISON, pd.read_parquet) if (run.folder / COMPARISON).exists() else None


def _comparison(pool: Pool, options: CompareOptions) -> pd.DataFrame | None:
    """A report needs none: with one group, or too many, it has its other views."""
    asked_for = options.model_fields_set - {"seed"}
    return compare_pool(pool, options) if asked_for or is_comparable(pool) else None
