"""A source's rows, each with the traces in it, in flat memory."""

import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.traces.columns import type_cells
from cotgraph.traces.containers.files import is_spreadsheet
from cotgraph.traces.cutoffs import CutOffs
from cotgraph.traces.fields.detection import (
    ROWS_TO_CHOOSE_FROM,
    NoTraceFieldError,
    choose_mapping,
    expected_names,
)
from cotgraph.traces.fields.mapping import FieldMapping
from cotgraph.traces.fields.nesting import inner_rows
from cotgraph.traces.fields.notices import notices
from cotgraph.traces.groups import group_names
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.records import BadRowError, Fields, Record, find
from cotgraph.traces.sources import Inputs, Source, find_sources

logger = logging.getLogger(__name__)

BAD_ROWS_NAMED = 3
ROWS_AHEAD = 1000

Numbered = Iterator[tuple[int, Record]]


@dataclass(frozen=True)
class Row:
    source: Source
    number: int
    """Among the source's rows, from 1."""
    place: str
    fields: Fields
    """The row as it is in the source."""
    traces: list[Fields]
    """The columns of each trace in it. Its text may be empty."""


@dataclass
class SourceSummary:
    source: str
    layout: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    traces: int = 0
    steps: int = 0
    empty: int = 0
    truncated: int = 0
    skipped: int = 0
    groups: list[str] = field(default_factory=list)
    first_trace: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        faults = {"empty": self.empty, "cut off": self.truncated, "rows skipped": self.skipped}
        counts = [f"{self.traces:,} trace{'s' * (self.traces != 1)}", f"{self.steps:,} steps"]
        counts += [f"{count:,} {fault}" for fault, count in faults.items() if count]
        # A field that is named for its role needs no mention.
        fields = [f"{role} from {path}" for role, path in self.fields.items() if path != role]
        return f"{self.source}: {', '.join(counts)} ({'; '.join([self.layout, *fields])})."


def stream_rows(inputs: Sequence[Inputs], options: ReadOptions) -> Iterator[Row]:
    """Every row of the sources, in order. Nothing is split into steps.

    Each trace has its `group`, `truncated`, and `never_left_thinking`. Where the last two are told
    from the trace's group, that is as far as it has been read: up to `ROWS_AHEAD` rows ahead.
    """
    sources = find_sources(*inputs)
    groups, cut_offs = group_names(sources, {}), CutOffs()
    for source in sources:
        reader = RowReader(source, options)
        rows = reader.rows()
        while block := list(islice(rows, ROWS_AHEAD)):
            traces = [trace for row in block for trace in row.traces]
            if source.path and is_spreadsheet(source.path):
                type_cells(traces)
            for trace in traces:
                trace["group"] = trace["group"] or groups[source.key]
            for trace, unmarked in zip(traces, cut_offs.settle(traces), strict=True):
                trace["never_left_thinking"] = unmarked
            yield from block
        if skipped := reader.summary.skipped:
            logger.warning(f"{source.name}: {skipped:,} rows were skipped.")


class RowReader:
    """Reads one source, and keeps its summary."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.summary = SourceSummary(source.name)
        self.is_settings = False

    def rows(self) -> Iterator[Row]:
        """The rows, as far as `limit` traces. A trace's group and cut-off are None if unstated."""
        left = self.options.limit or sys.maxsize
        for row in self._rows():
            del row.traces[left:]
            yield row
            if not (left := left - len(row.traces)):
                return

    def refuse(self, place: str, fault: object) -> None:
        message = f"{self.source.name}, {place}: {fault}."
        if not self.options.skip_bad_rows:
            raise CotgraphError(f"{message} Mend the row, or add --skip-bad-rows.")
        self.summary.skipped += 1
        if self.summary.skipped <= BAD_ROWS_NAMED:
            logger.warning(f"Skipping {message}")

    def _rows(self) -> Iterator[Row]:
        records = self._sound(self.source.records(expected_names(self.options)))
        opening, records = self._peek(records)
        if not opening:
            return
        try:
            mapping, place = choose_mapping(opening, self.options, self.source.name)
        except NoTraceFieldError:
            if not self.source.may_be_settings:
                raise
            logger.warning(f"Passing over {self.source.name}: no field in it looks like a trace.")
            self.is_settings = True
            return
        if place is not None:
            opening, records = self._peek(_inside(records, place, is_one=len(opening) == 1))
        self.summary.layout = mapping.layout.name + (f", below {place}" if place else "")
        self.summary.fields = mapping.describe()
        for notice in notices(mapping, opening):
            logger.warning(f"{self.source.name}: {notice}")
        yield from self._mapped(records, mapping)

    def _mapped(self, records: Numbered, mapping: FieldMapping) -> Iterator[Row]:
        written = set()
        for count, (number, record) in enumerate(records, 1):
            if mapping.layout.same_row:
                identity = digest(*(find(record.fields, path) for path in mapping.layout.same_row))
                if identity in written:
                    continue
                written.add(identity)
            try:
                traces = mapping.traces(record.fields)
            except BadRowError as fault:
                self.refuse(record.place, fault)
                continue
            for trace in traces:
                words = " ".join(trace["question"].split())
                own_id = trace["question_id"] or f"row-{count}"
                trace["question_id"] = digest(words) if words else own_id
            yield Row(self.source, number, record.place, record.fields, traces)

    def _peek(self, records: Numbered) -> tuple[list[Fields], Numbered]:
        """The first rows, and all the records still. A row past the limit is never looked at."""
        opening = list(islice(records, min(ROWS_TO_CHOOSE_FROM, self.options.limit or sys.maxsize)))
        return [record.fields for _, record in opening], chain(opening, records)

    def _sound(self, records: Iterator[Record]) -> Numbered:
        """The records that are neither faulty nor blank, with their numbers."""
        for number, record in enumerate(records, 1):
            if record.fault:
                self.refuse(record.place, record.fault)
            elif any(value not in (None, "") for value in record.fields.values()):
                yield number, record


def _inside(records: Numbered, place: str, *, is_one: bool) -> Numbered:
    """The rows inside the records. If one record holds them all, they are numbered themselves."""
    for number, record in records:
        for at, fields in enumerate(inner_rows(record.fields, place) or [record.fields], 1):
            yield at if is_one else number, Record(f"{record.place}, item {at}", fields)
