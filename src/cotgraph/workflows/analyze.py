"""The main job."""

import logging
from pathlib import Path
from typing import Any

from cotgraph.filenames import FilePath
from cotgraph.insights.pool import Pool
from cotgraph.insights.topics import topic_note
from cotgraph.keywords import takes
from cotgraph.options import AnalyzeOptions
from cotgraph.runs.building import build_run
from cotgraph.runs.folder import inspect_destination, locked
from cotgraph.runs.settling import inherit_options, settle
from cotgraph.runs.stored import StoredRun
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Inputs
from cotgraph.workflows.report import refresh_report
from cotgraph.workflows.run import Run

logger = logging.getLogger(__name__)


@takes(AnalyzeOptions)
def analyze(*sources: Inputs, out: FilePath, **keywords: Any) -> Run:
    """Turn traces into reasoning graphs, measure and compare them, and write the run to `out`.

    Sources are files, folders, runs, hub data sets or DataFrames. If `out` is already a run, it
    keeps its observer unless told otherwise, and only traces that it has no vectors for are read.
    """
    folder = Path(out).expanduser()
    manifest = inspect_destination(folder)
    options, lender = inherit_options(AnalyzeOptions.check(keywords), manifest)
    reading = read_sources(sources, options, manifest.source_groups)
    for summary in reading.summaries:
        logger.info(summary)
    setup = settle(options, manifest, lender)
    with locked(folder):
        build_run(folder, reading, setup, options)
        stored = StoredRun(folder)
        refresh_report(stored)
    if note := topic_note(Pool([stored])):
        logger.warning(note)
    return Run(folder)
