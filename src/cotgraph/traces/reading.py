"""Sources to one table of traces, with an account of how each was understood."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.text.steps import split_steps
from cotgraph.traces.columns import ORIGIN_COLUMNS, content_hash, trace_table, type_cells
from cotgraph.traces.containers.files import is_spreadsheet
from cotgraph.traces.cutoffs import CutOffs, warn_of_likely_cut_offs
from cotgraph.traces.groups import a_few, assign_groups
from cotgraph.traces.options import ReadOptions, StepOptions
from cotgraph.traces.records import Fields
from cotgraph.traces.rows import RowReader, SourceSummary
from cotgraph.traces.sources import Inputs, Source, find_sources

logger = logging.getLogger(__name__)

Spans = NDArray[np.int32]


@dataclass(frozen=True)
class Reading:
    traces: pd.DataFrame
    spans: list[Spans]
    """Each trace's steps."""
    summaries: list[SourceSummary]
    source_groups: dict[str, str]
    """By source key, the group named after it."""


@dataclass
class _Found:
    """One source's traces, and the steps of each."""

    source: Source
    summary: SourceSummary
    traces: list[Fields]
    spans: list[Spans]

    def summarise(self) -> SourceSummary:
        summary = self.summary
        summary.traces, summary.steps = len(self.traces), sum(map(len, self.spans))
        summary.truncated = sum(trace["truncated"] for trace in self.traces)
        summary.groups = list(dict.fromkeys(trace["group"] for trace in self.traces))
        for trace in self.traces[:1]:
            summary.first_trace = {
                key: trace[key] for key in ("question", "text", "gold", "correct")
            }
        return summary


@takes(ReadOptions)
def read_traces(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """Read files, folders, hub data sets or DataFrames into one table, a row a trace."""
    traces = read_sources(sources, ReadOptions.check(keywords)).traces
    return traces.drop(columns="earlier_turns", errors="ignore")


def read_sources(
    inputs: Sequence[Inputs],
    options: ReadOptions,
    stored_groups: Mapping[str, str] | None = None,
    *,
    by_part: bool = True,
    into: Path | None = None,
) -> Reading:
    """Read and split the sources' traces.

    `into` is the run that they are for. With it, the table also says where each trace came from,
    and that run's groups keep their names. `stored_groups` are its names for its sources.
    """
    split = options.split if isinstance(options, StepOptions) else "lines"
    splitter = partial(split_steps, split=split, by_part=by_part)
    readers = [RowReader(source, options) for source in find_sources(*inputs)]
    found = [own for reader in readers if (own := _read(reader, splitter, into is not None))]
    if not found:
        raise CotgraphError("None of these files holds traces. Name the field with --text-field.")
    groups = assign_groups(
        [(own.source, own.traces) for own in found], stored_groups or {}, into and into.resolve()
    )
    _drop_repeats_in_runs(found)
    rows = [trace for own in found for trace in own.traces]
    spans = [steps for own in found for steps in own.spans]
    unstated = np.array([trace["truncated"] is None for trace in rows])
    CutOffs().settle(rows)
    traces = trace_table(rows)
    warn_of_likely_cut_offs(traces, unstated)
    if isinstance(options, StepOptions) and split != "sentences":
        _warn_of_unsplit_groups(traces, spans)
    return Reading(traces, spans, [own.summarise() for own in found], groups)


def _read(reader: RowReader, split: Callable[[str], Spans], with_origins: bool) -> _Found | None:
    """The source's traces that are not empty. None for a file of settings."""
    source, summary = reader.source, reader.summary
    found = _Found(source, summary, [], [])
    for row in reader.rows():
        spans = [split(trace["text"]) for trace in row.traces]
        if (most := max(map(len, spans), default=0)) > limits.STEPS_PER_TRACE:
            limit = limits.STEPS_PER_TRACE
            reader.refuse(row.place, f"its {most:,} steps are past the limit of {limit:,}")
            continue
        for trace, steps in zip(row.traces, spans, strict=True):
            if not len(steps):
                summary.empty += 1
                continue
            if not with_origins:
                for name in ORIGIN_COLUMNS:
                    trace.pop(name, None)
            elif not source.run and "origin_row" not in trace:
                trace.update(origin_file=source.origin, origin_row=row.number)
            found.traces.append(trace)
            found.spans.append(steps)
    if reader.is_settings:
        return None
    if not found.traces:
        raise CotgraphError(
            f"{source.name} holds no traces ({summary.empty:,} empty, {summary.skipped:,} rows "
            "skipped). Check the file, or name another --text-field."
        )
    if source.path and is_spreadsheet(source.path):
        type_cells(found.traces)
    return found


def _drop_repeats_in_runs(found: Sequence[_Found]) -> None:
    """A run gives only what no file and no run before it does, so that nothing is added twice."""
    if not any(own.source.run for own in found):
        return
    given = {content_hash(trace) for own in found if not own.source.run for trace in own.traces}
    for own in found:
        if own.source.run:
            hashes = list(map(content_hash, own.traces))
            kept = [at for at, content in enumerate(hashes) if content not in given]
            own.traces, own.spans = [own.traces[at] for at in kept], [own.spans[at] for at in kept]
            given.update(hashes)


def _warn_of_unsplit_groups(traces: pd.DataFrame, spans: list[Spans]) -> None:
    single = pd.Series([len(steps) == 1 for steps in spans]).groupby(traces["group"])
    if len(groups := single.mean().loc[lambda shares: shares > 0.1].index):
        share = single.sum()[groups].sum() / single.size()[groups].sum()
        logger.warning(
            f"{share:.0%} of the traces in {a_few(groups)} have one step, and so no edges. "
            "Try --split sentences."
        )
