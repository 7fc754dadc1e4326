"""`analyze`: traces to the comparison of their text, and then to a run with its graphs."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.result import Comparison
from cotgraph.errors import CotgraphError
from cotgraph.nodes.describing import topic_note
from cotgraph.options import takes
from cotgraph.reporting.report import write_report
from cotgraph.run import Run
from cotgraph.runs.builder import RunBuilder
from cotgraph.runs.folder import REPORT, TRACES
from cotgraph.runs.options import AnalyzeOptions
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
    """Compare traces by their text, then by their reasoning graphs, and write the run to `out`.

    Sources are files, folders, runs, hub data sets or DataFrames. If `out` is already a run, it
    keeps its options unless given others, and only traces that it has no vectors for are read.
    """
    return analyze_and_tell(sources, out, AnalyzeOptions.check(keywords))


def analyze_and_tell(
    sources: Sequence[Inputs],
    out: FilePath,
    options: AnalyzeOptions,
    tell: Callable[[Comparison], None] = lambda _: None,
) -> Run:
    """`analyze`, which hands `tell` the comparison of the text, and later that of the graphs."""
    folder = as_path(out, "out")
    builder = RunBuilder(folder, options)
    _guard_the_runs_traces(sources, folder, builder.options)
    reading = read_sources(sources, builder.options, builder.manifest.source_groups, into=folder)
    _announce(reading.summaries)
    traces = builder.trace_set(reading)
    with builder.claimed():
        text = Comparison(traces, CompareOptions(seed=builder.options.seed))
        tell(text)
        if builder.manifest.analysis is None:  # An earlier report stays until its run is replaced.
            write_report(text, folder / REPORT)
            logger.info(f"The text's report is in {folder / REPORT}. The graphs will join it.")
        with builder.building(traces) as run:
            whole = Comparison(TraceSet.of_runs([run]))
            whole.phrases, whole.phrase_trends = text.phrases, text.phrase_trends
            whole.save(run)
            write_report(whole, run.destination(REPORT))
            tell(whole)
            if note := topic_note(whole.trace_set):
                logger.warning(note)
    return Run(folder)


def _announce(summaries: Sequence[SourceSummary]) -> None:
    for summary in summaries[:SOURCES_NAMED]:
        logger.info(summary)
    if len(summaries) > SOURCES_NAMED:
        traces = sum(summary.traces for summary in summaries)
        logger.info(f"In all, {traces:,} traces from {len(summaries):,} sources.")


def _guard_the_runs_traces(
    sources: Sequence[Inputs], folder: Path, options: AnalyzeOptions
) -> None:
    """A run may hold the only copy of its traces."""
    stored = folder / TRACES
    if options.share_of(ReadOptions) == ReadOptions().model_dump() or not stored.exists():
        return
    if any(source.path and source.path.samefile(stored) for source in find_sources(*sources)):
        raise CotgraphError(
            f"{folder} is both a source and --out, so --limit or a field option would overwrite "
            "its traces. Choose another --out."
        )
