"""The main job."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.nodes.topics import topic_note
from cotgraph.options import takes
from cotgraph.reporting.report import refresh_report
from cotgraph.run import Run
from cotgraph.runs.building import building
from cotgraph.runs.folder import TRACES, inspect_destination, locked
from cotgraph.runs.kinds import own_classifier
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.runs.preparing import inherit_options, prepare, splits_by_part
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.saving import FilePath, as_path
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.rows import SourceSummary
from cotgraph.traces.sources import Inputs, find_sources

logger = logging.getLogger(__name__)

SOURCES_NAMED = 6


@takes(AnalyzeOptions)
def analyze(*sources: Inputs, out: FilePath, **keywords: Any) -> Run:
    """Turn traces into reasoning graphs, measure and compare them, and write the run to `out`.

    Sources are files, folders, runs, hub data sets or DataFrames. If `out` is already a run, it
    keeps its options unless given others, and only traces that it has no vectors for are read.
    """
    folder = as_path(out, "out")
    manifest = inspect_destination(folder)
    options, lender = inherit_options(AnalyzeOptions.check(keywords), folder, manifest)
    _guard_own_traces(sources, folder, options)
    by_part = splits_by_part(manifest, lender)
    reading = read_sources(sources, options, manifest.source_groups, by_part=by_part, into=folder)
    _announce(reading.summaries)
    has_kinds = manifest.analysis and manifest.analysis.own_kinds
    own_kinds = own_classifier(options.kinds, RunFolder(folder) if has_kinds else lender)
    prepared = prepare(options, folder, manifest, lender)
    with locked(folder), building(folder, reading, prepared, options, own_kinds) as stored:
        refresh_report(stored)
        if note := topic_note(TraceSet.of_runs([stored])):
            logger.warning(note)
    return Run(folder)


def _announce(summaries: Sequence[SourceSummary]) -> None:
    for summary in summaries[:SOURCES_NAMED]:
        logger.info(summary)
    if len(summaries) > SOURCES_NAMED:
        traces = sum(summary.traces for summary in summaries)
        logger.info(f"In all, {traces:,} traces from {len(summaries):,} sources.")


def _guard_own_traces(sources: Sequence[Inputs], folder: Path, options: AnalyzeOptions) -> None:
    """A run may hold the only copy of its traces."""
    stored = folder / TRACES
    if options.share_of(ReadOptions) == ReadOptions().model_dump() or not stored.exists():
        return
    if any(source.path and source.path.samefile(stored) for source in find_sources(*sources)):
        raise CotgraphError(
            f"{folder} is both a source and --out, so --limit or a field option would overwrite "
            "its traces. Choose another --out."
        )
