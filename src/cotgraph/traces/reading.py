"""The one path from sources to traces, as a stream of rows or gathered into a table."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cotgraph.arrays import Spans
from cotgraph.hashing import digest
from cotgraph.options import takes
from cotgraph.row_files import ENDINGS, write_table
from cotgraph.saving import FilePath, new_file
from cotgraph.text.steps import split_steps
from cotgraph.traces.cutoffs import CutOffs
from cotgraph.traces.groups import (
    Groups,
    assign_question_ids,
    in_numeric_order,
    pair_by_id,
    suggest_grouping,
)
from cotgraph.traces.layouts import COLUMNS, OPTIONAL_COLUMNS, ORIGIN_COLUMNS
from cotgraph.traces.options import ReadOptions, StepOptions
from cotgraph.traces.records import Fields, as_text
from cotgraph.traces.rows import Row, RowReader, SourceSummary, open_readers
from cotgraph.traces.sources import Inputs, find_sources
from cotgraph.traces.spreadsheets import plain_golds, typed_column
from cotgraph.wording import a_few

logger = logging.getLogger(__name__)


# A longer value is a document, not something to split a comparison by.
LONGEST_EXTRA_TEXT = 500
# How far a stream reads ahead, in characters. A row counts for more than its traces' text.
AHEAD, _ROW_SIZE = 8_000_000, 2000
_ROWS_IN_A_PIECE = 5000
_TYPES = dict.fromkeys(COLUMNS + OPTIONAL_COLUMNS, "str")
_TYPES |= {"correct": "boolean", "truncated": "bool"}


@dataclass(frozen=True)
class Reading:
    traces: pd.DataFrame
    spans: list[Spans]
    """Each trace's steps."""
    empty: pd.DataFrame
    """The traces that have no step. They have no metrics, and count as wrong in an accuracy."""
    summaries: list[SourceSummary]
    source_groups: dict[str, str]
    """By source key, the group named after it."""


@takes(ReadOptions)
def read_traces(*sources: Inputs, **keywords: Any) -> pd.DataFrame:
    """Read files, folders, hub data sets or DataFrames into one table, a row a trace."""
    return read_sources(sources, ReadOptions.check(keywords), as_given=True).traces


@takes(StepOptions)
def read(*sources: Inputs, out: FilePath | None = None, **keywords: Any) -> pd.DataFrame:
    """A row for each source: its layout, its fields and its counts. `out` gets the plain traces.

    For the traces themselves, use `read_traces`.
    """
    options = StepOptions.check(keywords)
    path = new_file(out, ENDINGS) if out else None
    reading = read_sources(sources, options, as_given=True)
    if path:
        write_table(pd.concat([reading.traces, reading.empty]), path)
    return pd.DataFrame(map(vars, reading.summaries))


class TraceStream:
    """The sources' rows, whose traces have their group, question id and cut-off.

    `into` is the run that they are for, whose groups keep their names. `stored_groups` are its
    names for its sources.
    """

    def __init__(
        self,
        inputs: Sequence[Inputs],
        options: ReadOptions,
        stored_groups: Mapping[str, str] | None = None,
        into: Path | None = None,
    ) -> None:
        self._options = options
        self.readers = open_readers(find_sources(*inputs), options)
        self.groups = Groups(self.readers, options, stored_groups or {}, into and into.resolve())
        self._cut_offs = CutOffs()
        _say_which_fields(self.readers)

    def rows(self, *, at_once: bool = False, with_fields: bool = True) -> Iterator[Row]:
        """Every row in order, in flat memory unless `at_once`.

        What is told from other traces, such as a cut-off that no field states, is told from those
        that have been read: a few thousand ahead, or with `at_once` all.
        """
        # Which group of a run is which of another shows only in all their traces.
        has_runs = any(reader.source.run for reader in self.readers)
        ahead = math.inf if at_once or has_runs else AHEAD
        block: list[Row] = []
        size, is_everything = 0, True
        for row in chain.from_iterable(reader.rows() for reader in self.readers):
            if size > ahead:
                yield from self._settled(block, is_everything=False)
                block, size, is_everything = [], 0, False
            row.fields = row.fields if with_fields else {}
            size += _ROW_SIZE + sum(len(trace["text"]) for trace in row.traces)
            block.append(row)
        block = self._settled(block, is_everything)
        self._cut_offs.warn_of_likely_ones()
        for reader in self.readers:
            name, skipped = reader.source.name, reader.summary.skipped
            if skipped:
                logger.warning(f"{name}: {skipped:,} rows were skipped.")
            if reader.passed_over:
                logger.warning(f"{name}: no trace is in {a_few(reader.passed_over)}.")
        yield from block

    def _settled(self, rows: list[Row], is_everything: bool) -> list[Row]:
        by_reader = {reader: list(some) for reader, some in groupby(rows, lambda row: row.reader)}
        for reader, some in by_reader.items():
            if reader.is_spreadsheet:
                _type_cells(traces_in(some))
        self.groups.assign({reader: traces_in(some) for reader, some in by_reader.items()})
        rows = _without_repeats_in_runs(rows)
        given_ids = assign_question_ids(rows, self._options.id_field)
        if is_everything and not self._options.id_field:
            pair_by_id(rows, given_ids)
        self._cut_offs.settle(traces_in(rows))
        return rows


def read_sources(
    inputs: Sequence[Inputs],
    options: ReadOptions,
    stored_groups: Mapping[str, str] | None = None,
    *,
    into: Path | None = None,
    as_given: bool = False,
) -> Reading:
    """The sources' traces as one table, with their steps.

    Unless `as_given`, a file's checkpoints come in order, and the table says where each trace came
    from. `stored_groups` and `into` are `TraceStream`'s.
    """
    stream = TraceStream(inputs, options, stored_groups, into)
    rows = list(stream.rows(at_once=True, with_fields=False))
    for row in rows:
        for trace in row.traces:
            if not row.reader.source.run and "origin_row" not in trace:
                trace.update(origin_file=row.reader.source.origin, origin_row=row.number)
    rows = rows if as_given else in_numeric_order(rows)
    split = options.split if isinstance(options, StepOptions) else "lines"
    spans = [split_steps(trace["text"], split) for trace in traces_in(rows)]
    _summarise(stream.readers, rows, spans)
    table = trace_table(traces_in(rows))
    table = table.drop(columns=[*ORIGIN_COLUMNS], errors="ignore") if as_given else table
    is_empty = np.array([not len(steps) for steps in spans], bool)
    traces, empty = table, table[is_empty].reset_index(drop=True)
    if len(empty):
        traces = table[~is_empty].reset_index(drop=True)
        spans = [steps for steps in spans if len(steps)]
        _count_as_wrong(empty, table)
    if isinstance(options, StepOptions):
        if not options.group_field:
            suggest_grouping(traces)
        if into and split != "sentences":  # Only a run has graphs.
            _warn_of_unsplit_groups(traces, spans)
    summaries = [reader.summary for reader in stream.readers]
    return Reading(traces, spans, empty, summaries, stream.groups.by_source)


def traces_in(rows: Iterable[Row]) -> list[Fields]:
    return [trace for row in rows for trace in row.traces]


def trace_table(traces: Sequence[Fields]) -> pd.DataFrame:
    """A row for each trace. Their texts move into it, so that none is held twice."""
    occurrences: Counter[str] = Counter()
    for trace in traces:
        content = _content_hash(trace)
        trace["trace_id"] = digest(content, occurrences[content])
        occurrences[content] += 1
    columns = {}
    for name, dtype in _TYPES.items():
        if name not in OPTIONAL_COLUMNS or any(trace[name] is not None for trace in traces):
            columns[name] = _column(traces, name, dtype)
    for name in _extra_columns(traces):
        values = [trace.get(name) for trace in traces]
        column = pd.Series(values, dtype=object).convert_dtypes()
        if column.dtype.kind not in "biuf":
            column = pd.Series([as_text(value) for value in values], dtype="str")
            if column.str.len().max() > LONGEST_EXTRA_TEXT:
                continue
        columns[name] = column
    return pd.DataFrame(columns)


def _column(traces: Sequence[Fields], name: str, dtype: str) -> pd.Series:
    """A column, built in pieces since Arrow takes twice its size to do so, and keeps that."""
    take, pieces = dict.pop if name == "text" else dict.get, []
    for start in range(0, len(traces) or 1, _ROWS_IN_A_PIECE):
        piece = traces[start : start + _ROWS_IN_A_PIECE]
        pieces.append(pd.Series([take(trace, name) for trace in piece], dtype=dtype))
        pa.default_memory_pool().release_unused()
    return pd.concat(pieces, ignore_index=True)


def _content_hash(trace: Fields) -> str:
    return digest(trace["group"], trace["question"], trace["text"])


def _extra_columns(traces: Sequence[Fields]) -> list[str]:
    names = dict.fromkeys(chain.from_iterable(traces))
    return [name for name in names if name not in _TYPES and name != "never_left_thinking"]


def _type_cells(traces: Sequence[Fields]) -> None:
    """Give a spreadsheet's extra columns their numbers and booleans, and its golds a point."""
    graded = [trace for trace in traces if trace["gold"]]
    golds = plain_golds([trace["gold"] for trace in graded], [trace["text"] for trace in graded])
    for trace, gold in zip(graded, golds, strict=True):
        trace["gold"] = gold
    for name in _extra_columns(traces):
        having = [trace for trace in traces if name in trace]
        if values := typed_column(name, [trace[name] for trace in having]):
            for trace, value in zip(having, values, strict=True):
                trace[name] = value


def _without_repeats_in_runs(rows: list[Row]) -> list[Row]:
    """A run gives only what no file and no run before it does, so that nothing is added twice."""
    givers = {row.reader: row.reader.source.run for row in rows}
    if not any(givers.values()):
        return rows
    first_giver: dict[str, RowReader] = {}
    for row in sorted(rows, key=lambda row: bool(givers[row.reader])):
        for trace in row.traces:
            first_giver.setdefault(_content_hash(trace), row.reader)
    return [
        row
        for row in rows
        if not givers[row.reader]
        or all(first_giver[_content_hash(trace)] is row.reader for trace in row.traces)
    ]


def _say_which_fields(readers: Sequence[RowReader]) -> None:
    """One line for all the sources that are read alike, and one for each notice."""
    lines: dict[tuple[int, str], list[str]] = defaultdict(list)
    for reader in (reader for reader in readers if not reader.source.run):
        summary = reader.summary
        fields = (r if r == path else f"{r} from {path}" for r, path in summary.fields.items())
        lines[logging.INFO, f"read {', '.join(fields)} ({summary.layout})."].append(summary.source)
        for notice in reader.notices:
            lines[logging.WARNING, notice].append(summary.source)
    for (level, line), names in lines.items():
        logger.log(level, f"{a_few(names)}: {line}")


def _summarise(readers: Sequence[RowReader], rows: Sequence[Row], spans: list[Spans]) -> None:
    counts = map(len, spans)
    for reader, some in groupby(rows, lambda row: row.reader):
        reader.summary.count(list(zip(traces_in(some), counts, strict=False)))
    for reader in readers:
        if not reader.summary.traces and not reader.source.run:
            raise reader.no_traces()


def _count_as_wrong(empty: pd.DataFrame, table: pd.DataFrame) -> None:
    is_labelled = empty["group"].isin(table["group"][table["correct"].notna()])
    empty.loc[is_labelled | empty["gold"].notna(), "correct"] = False
    logger.warning(
        f"Empty traces in {a_few(empty['group'])}: {len(empty):,} of {len(table):,}. They have no "
        "metrics, and count as wrong in an accuracy."
    )


def _warn_of_unsplit_groups(traces: pd.DataFrame, spans: list[Spans]) -> None:
    single = pd.Series([len(steps) == 1 for steps in spans]).groupby(traces["group"])
    if len(groups := single.mean().loc[lambda shares: shares > 0.1].index):
        share = single.sum()[groups].sum() / single.size()[groups].sum()
        logger.warning(
            f"{share:.0%} of the traces in {a_few(groups)} have one step, and so no edges. "
            "Try --split sentences."
        )
