"""Giving users their own rows back, with our columns beside them."""

import logging
from collections.abc import Sequence
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cotgraph.options import spread
from cotgraph.row_files import RowFile, plain_rows
from cotgraph.traces.records import Fields
from cotgraph.traces.rows import Row, RowReader
from cotgraph.traces.sources import Inputs

logger = logging.getLogger(__name__)


def per_row(rows: Sequence[Row], table: pd.DataFrame, *, as_lists: bool) -> list[Fields]:
    """A table with a row for each trace, as the columns to add to each of the users' rows."""
    traces = plain_rows(table)
    added: list[Fields] = []
    for row in rows:
        some = list(islice(traces, len(row.traces)))
        if as_lists or len(some) > 1:
            added.append({str(name): [trace[str(name)] for trace in some] for name in table})
        else:
            added.append(some[0] if some else dict.fromkeys(map(str, table)))
    return added


def warn_of_unlike_rows(readers: Sequence[RowReader]) -> None:
    fields = {
        tuple(one.summary.fields.get(role) for role in ("question", "text")) for one in readers
    }
    if len(fields) > 1:
        logger.warning(
            "These sources name their fields differently, so their rows in one file cannot be read "
            "as traces again. `cotgraph read --out` gives them the same fields first."
        )


def set_types(
    file: RowFile, readers: Sequence[RowReader], ours: pd.DataFrame, as_lists: bool
) -> None:
    """Tell the file the types of our columns, and those of the rows' own if they are Parquet."""
    for column in pa.Schema.from_pandas(ours, preserve_index=False):
        file.added_types[column.name] = pa.list_(column.type) if as_lists else column.type
    for path in (reader.source.path for reader in readers):
        if path and path.suffix.lower() == ".parquet":
            # The reader has parsed the JSON in a column, so its type no longer holds.
            columns = (one for one in pq.read_schema(path) if "json" not in str(one.type))
            file.types = {column.name: column.type for column in columns} | file.types


def with_index_of(
    table: pd.DataFrame, sources: Sequence[Inputs], rows: Sequence[int]
) -> pd.DataFrame:
    """The table with the index of its one DataFrame or Series, so that the two can be joined."""
    given, *others = spread(sources)
    if others or not isinstance(given, pd.DataFrame | pd.Series) or max(rows) > len(given):
        return table
    return table.set_axis(given.index[[number - 1 for number in rows]])
