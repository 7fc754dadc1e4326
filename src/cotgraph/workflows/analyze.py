"""The main job."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cotgraph.options import AnalyzeOptions
from cotgraph.runs.building import build_run
from cotgraph.runs.folder import inspect_destination, locked
from cotgraph.runs.run import Run
from cotgraph.runs.settling import inherit_options, settle
from cotgraph.runs.stored import StoredRun
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Input
from cotgraph.workflows.report import refresh_report

logger = logging.getLogger(__name__)


def analyze(*sources: Input | Sequence[Input], out: str | os.PathLike[str], **options: Any) -> Run:
    """Turn traces into reasoning graphs, measure and compare them, and write the run to `out`.

    Sources are files, folders, hub data sets or DataFrames. Options carry the names of the flags
    in `cotgraph analyze --help`, such as `model`, `depth=[0.1, 0.9]`, `k` and `limit`.
    If `out` is already a run, only the traces that it has no vectors for are read.
    """
    folder = Path(out).expanduser()
    settings, donor = inherit_options(AnalyzeOptions.check(options))
    manifest = inspect_destination(folder)
    reading = read_sources(sources, settings, manifest.source_groups)
    for summary in reading.summaries:
        logger.info("%s", summary)
    setup = settle(settings, manifest, donor)
    with locked(folder):
        build_run(folder, reading, setup, settings)
        refresh_report(StoredRun(folder))
    return Run(folder)
