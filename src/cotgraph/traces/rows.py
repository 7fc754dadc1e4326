"""One source's rows, each with the traces in it."""

import logging
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.text.steps import split_steps
from cotgraph.traces.fields.detection import (
    ROWS_TO_CHOOSE_FROM,
    NoTraceFieldError,
    choose_mapping,
    expected_names,
    inner_rows,
)
from cotgraph.traces.fields.reasoning import notices
from cotgraph.traces.files import is_spreadsheet
from cotgraph.traces.options import ReadOptions, StepOptions
from cotgraph.traces.records import BadRowError, FieldPaths, Fields, Record, as_text, find
from cotgraph.traces.sources import Source, folder_source
from cotgraph.wording import counted

logger = logging.getLogger(__name__)

BAD_ROWS_NAMED = 3
_FILES_PROBED = 4
_SHOWN = ("question", "text", "gold", "correct")
_TOTALS = re.compile(r"\W*(grand |sub)?(totals?|sum|summary|average|avg|mean|overall)\W*", re.I)
_LINE_BREAK = re.compile(r"\r\n?")


@dataclass
class Row:
    reader: "RowReader"
    number: int
    """Among the source's rows, from 1."""
    fields: Fields
    """The row as it is in the source."""
    traces: list[Fields]
    """The columns of each trace in it. Its text may be empty, and a row of totals has none."""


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

    def count(self, traces_and_steps: Sequence[tuple[Fields, int]]) -> None:
        traces = [trace for trace, steps in traces_and_steps if steps]
        self.traces, self.empty = len(traces), len(traces_and_steps) - len(traces)
        self.steps = sum(steps for _, steps in traces_and_steps)
        self.truncated = sum(trace["truncated"] for trace in traces)
        self.groups = list(dict.fromkeys(trace["group"] for trace in traces))
        self.first_trace = {name: trace[name] for trace in traces[:1] for name in _SHOWN}

    def __str__(self) -> str:
        faults = {"empty": self.empty, "cut off": self.truncated, "rows skipped": self.skipped}
        counts = [counted(self.traces, "trace"), f"{self.steps:,} steps"]
        counts += [f"{count:,} {fault}" for fault, count in faults.items() if count]
        return f"{self.source}: {', '.join(counts)}."


class RowReader:
    """Chooses a source's fields from its first rows, and then reads them all."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.summary = SourceSummary(source.name)
        self.is_spreadsheet = bool(source.path and is_spreadsheet(source.path))
        self.passed_over: list[str] = []
        """The files of a folder that hold no trace."""
        self._places: FieldPaths = ()
        if not (opening := self._opening()):
            raise self.no_traces()
        self._is_one_record = len(opening) == 1
        try:
            self.mapping, self._places = choose_mapping(opening, options.chosen_fields())
        except CotgraphError as error:
            raise type(error)(f"{source.name}: {error.args[0]}") from None
        opening = self._opening() if self._places else opening
        below = ".".join(filter(None, self._places))
        self.summary.layout = self.mapping.layout.name + f", below {below}" * bool(below)
        self.summary.fields = self.mapping.describe()
        self.notices = list(notices(self.mapping, opening))
        self.first_keys = list(dict.fromkeys(key for row in opening for key in row))

    def rows(self) -> Iterator[Row]:
        """The rows, as far as `limit` traces. What a row leaves unstated is None in its traces."""
        left = self.options.limit or sys.maxsize
        same_row, written = self.mapping.layout.same_row, set()
        for number, record in self._records():
            identity = same_row and digest(*(find(record.fields, path) for path in same_row))
            try:
                traces = [] if identity in written else self._traces(record)[:left]
            except BadRowError as fault:
                self._refuse(record.place, fault)
                continue
            written |= {identity} if identity else set()
            yield Row(self, number, record.fields, traces)
            if not (left := left - len(traces)):
                return

    def values_of(self, key: str) -> Counter[str]:
        """How many rows have each value of a field."""
        return Counter(filter(None, (as_text(row.get(key)) for row in self._looking_ahead())))

    def no_traces(self) -> CotgraphError:
        counts = f"{self.summary.empty:,} empty, {self.summary.skipped:,} rows skipped"
        return CotgraphError(
            f"{self.source.name} holds no traces ({counts}). Check the file, or name another "
            "--text-field."
        )

    def _traces(self, record: Record) -> list[Fields]:
        if record.fault:
            raise BadRowError(record.fault)
        fields = self._tidy(record.fields)
        if self.source.is_folder and not self.mapping.has_trace_field(fields):
            self.passed_over.append(record.place.partition(",")[0])
            return []
        traces = [] if self._is_no_trace(fields) else self.mapping.traces(fields)
        split = self.options.split if isinstance(self.options, StepOptions) else "lines"
        most = limits.STEPS_PER_TRACE
        for text in (trace["text"] for trace in traces if len(trace["text"]) > most):
            if (steps := len(split_steps(text, split))) > most:
                raise BadRowError(f"its {steps:,} steps are past the limit of {most:,}")
        return traces

    def _is_no_trace(self, fields: Fields) -> bool:
        """Whether a row is blank, a note or the totals, and so not even an empty trace."""
        if self.mapping.value(fields, "text") or self.mapping.value(fields, "reasoning"):
            return False
        filled = [str(value) for value in fields.values() if value is not None]
        question = self.mapping.value(fields, "question")
        if not question and self.mapping.seen["question"] and (self.is_spreadsheet or not filled):
            return True
        is_note = self.is_spreadsheet and len(filled) == 1 and len(fields) > 2
        return is_note or any(map(_TOTALS.fullmatch, [str(question)] if question else filled))

    def _tidy(self, fields: Fields) -> Fields:
        """A spreadsheet's row, whatever its line endings, with None for a cell of spaces."""
        if not self.is_spreadsheet:
            return fields
        texts = {k: _LINE_BREAK.sub("\n", c) for k, c in fields.items() if isinstance(c, str)}
        return fields | {key: text if text.strip() else None for key, text in texts.items()}

    def _opening(self) -> list[Fields]:
        return list(map(self._tidy, islice(self._looking_ahead(), ROWS_TO_CHOOSE_FROM)))

    def _looking_ahead(self) -> Iterator[Fields]:
        """The rows as far as the limit. One that is skipped is counted when it is really read."""
        records = (r for _, r in self._records() if not (r.fault and self.options.skip_bad_rows))
        for record in islice(records, self.options.limit):
            if record.fault:
                self._refuse(record.place, record.fault)
            yield record.fields

    def _records(self) -> Iterator[tuple[int, Record]]:
        expected = expected_names(self.options.chosen_fields())
        for number, record in enumerate(self.source.records(expected), 1):
            if record.fault or not self._places:
                yield number, record
                continue
            inner = [record.fields]
            for place in self._places:
                inner = [row for outer in inner for row in inner_rows(outer, place) or [outer]]
            for at, fields in enumerate(inner, 1):
                item = Record(f"{record.place}, item {at}", fields)
                yield at if self._is_one_record else number, item

    def _refuse(self, place: str, fault: object) -> None:
        message = f"{self.source.name}, {place}: {fault}."
        if not self.options.skip_bad_rows:
            raise CotgraphError(f"{message} Mend the row, or add --skip-bad-rows.")
        self.summary.skipped += 1
        if self.summary.skipped <= BAD_ROWS_NAMED:
            logger.warning(f"Skipping {message}")


def open_readers(sources: Sequence[Source], options: ReadOptions) -> list[RowReader]:
    """A reader for each source that holds traces. A folder with a reply in each file has one."""
    readers = []
    for source in _with_folders_joined(sources, options):
        try:
            readers.append(RowReader(source, options))
        except NoTraceFieldError:
            if not (source.is_in_folder and source.name.endswith(".json")):
                raise
            logger.warning(f"Passing over {source.name}: no field in it looks like a trace.")
    if not readers:
        raise CotgraphError("None of these files holds traces. Name the field with --text-field.")
    return readers


def _with_folders_joined(sources: Sequence[Source], options: ReadOptions) -> list[Source]:
    """The sources, with one for each folder whose files, as a few of them show, hold one row."""
    parents = {source: source.path.parent for source in sources if source.path and not source.run}
    sizes = Counter(parents.values())
    folders: dict[Path, list[Source]] = defaultdict(list)
    for source, parent in parents.items():  # An agent's log may have a folder to itself.
        folders[parent if sizes[parent] > 1 else parent.parent].append(source)
    joined: dict[Source, Source] = {}
    for folder, files in folders.items():
        # A few files that the user names one by one are meant as groups, however small.
        if len(files) > (1 if files[0].is_in_folder else _FILES_PROBED):
            probed = files[:: math.ceil(len(files) / _FILES_PROBED)]
            counts = filter(None, (_rows_in(source, options) for source in probed))
            first = next(counts, 0)
            if first == 1 and set(counts) == {1}:
                joined |= dict.fromkeys(files, folder_source(folder, files))
    return list(dict.fromkeys(joined.get(source, source) for source in sources))


def _rows_in(source: Source, options: ReadOptions) -> int:
    """0 for a file of settings, 1 for one row, and 2 for more."""
    with suppress(CotgraphError):
        reader = RowReader(source, options.model_copy(update={"limit": None}))
        return len(list(islice(reader.rows(), 2)))
    return 0
