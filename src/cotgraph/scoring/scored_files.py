"""Writing the user's own rows, with their scores beside them, to `--out` or `--rejected`."""

import logging
from collections.abc import Iterator
from itertools import compress, islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cotgraph.metrics.table import METRICS
from cotgraph.row_files import Types, Write
from cotgraph.scoring.batches import ScoredBatch
from cotgraph.traces.records import Fields

logger = logging.getLogger(__name__)

REJECTED_BY = "rejected_by"
PREFIX = "cotgraph_"


class ScoredFiles:
    def __init__(self, kept: Write | None, rejected: Write | None) -> None:
        self._kept, self._rejected = kept, rejected
        self._as_lists = False
        self._names: dict[str, str] = {}

    def write(self, scored: ScoredBatch) -> None:
        """A row is kept if every trace in it passes."""
        if not (self._kept or self._rejected):
            return
        self._adapt_to(scored)
        names = [self._names[name] for name in scored.metrics.columns]
        rows = [
            row.fields | dict(zip(names, values, strict=True))
            for row, values in zip(scored.batch.rows, self._values(scored), strict=True)
        ]
        reasons, types = list(_reasons(scored)), self._types(scored)
        if self._kept:
            self._kept(rows, [not reason for reason in reasons], types)
        if self._rejected:
            name = self._names[REJECTED_BY]
            rows = [row | {name: reason} for row, reason in zip(rows, reasons, strict=True)]
            self._rejected(rows, list(map(bool, reasons)), types)

    def _adapt_to(self, scored: ScoredBatch) -> None:
        rows = scored.batch.rows
        if not self._as_lists and any(len(row.traces) != 1 for row in rows):
            self._as_lists = True
            logger.warning(
                "These rows hold several traces each, so their scores are lists, and a row is kept "
                "only if all of them pass. `cotgraph read --out` gives each trace its own row."
            )
        taken: Fields = {}
        for row in rows:
            taken |= row.fields
        for name in [*scored.metrics, *[REJECTED_BY] * bool(self._rejected)]:
            before = self._names.setdefault(name, name)
            while self._names[name] in taken:
                self._names[name] = PREFIX + self._names[name]
            if self._names[name] != before:
                logger.info(f"The rows have their own {before}, so ours is {self._names[name]}.")

    def _types(self, scored: ScoredBatch) -> Types:
        """The metrics' types, and those of the rows' own columns if they are from Parquet."""
        ours = pa.Schema.from_pandas(_with_whole_offsets(scored.metrics), preserve_index=False)
        types = {
            self._names[field.name]: pa.list_(field.type) if self._as_lists else field.type
            for field in ours
        }
        path, *others = {row.source.path for row in scored.batch.rows}
        if path and not others and path.suffix.lower() == ".parquet":
            # The reader has parsed the JSON in a column, so its type no longer holds.
            types = {
                f.name: f.type for f in pq.read_schema(path) if "json" not in str(f.type)
            } | types
        return types

    def _values(self, scored: ScoredBatch) -> Iterator[Any]:
        """For each row, a plain value for each metric, or a list with one for each trace."""
        table = _with_whole_offsets(scored.metrics)
        columns = [own.astype(object).where(own.notna(), None).tolist() for _, own in table.items()]
        if not self._as_lists:
            return zip(*columns, strict=True)
        cells = list(map(iter, columns))
        return ([list(islice(own, len(row.traces))) for own in cells] for row in scored.batch.rows)


def _with_whole_offsets(metrics: pd.DataFrame) -> pd.DataFrame:
    """So that `text[:loop_start]` works."""
    offsets = [name for name, metric in METRICS.items() if metric.unit == "characters"]
    return metrics.astype(dict.fromkeys(offsets, "Int64"))


def _reasons(scored: ScoredBatch) -> Iterator[str]:
    """For each row, the conditions that any trace in it fails."""
    conditions, failures = list(scored.where.conditions), iter(scored.failures.tolist())
    for row in scored.batch.rows:
        own = list(islice(failures, len(row.traces))) or [[True] * len(conditions)]
        yield "; ".join(compress(conditions, map(any, zip(*own, strict=True))))
