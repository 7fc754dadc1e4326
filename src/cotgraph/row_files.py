"""The one writer of tables. Whatever rows go in come back equal, if the format can hold them."""

import base64
import csv
import json
import logging
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cotgraph.saving import creating, replacing

logger = logging.getLogger(__name__)

Row = dict[str, Any]

ENDINGS = (".jsonl", ".json", ".parquet", ".csv", ".tsv")
PREFIX = "cotgraph_"
"""What an added column gets in front, where the rows have a field of its name."""

_ROWS_IN_A_BATCH = 2000
_ANY_SHAPE = pa.json_()
_DOES_NOT_FIT = (pa.ArrowException, OverflowError, TypeError, ValueError)
# Many readers take the first three for the end of a line, and half an emoji cannot be encoded.
_TO_ESCAPE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
# Cells that already look escaped get another, so that reading can take one off. Numbers are safe.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?!(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?\Z))")


def write_table(table: pd.DataFrame, path: Path, *, replace: bool = False) -> None:
    """Write a table in the format of the path's ending, to a new file unless `replace`."""
    with (replacing if replace else creating)(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            _write_text(plain_rows(table), list(table), draft, path)


def write_rows(rows: Iterable[Row], path: Path, *, replace: bool = False) -> None:
    """Write rows of any shape in the format of the path's ending."""
    rows = iter(rows)
    with row_file(path, replace=replace) as file:
        while batch := list(islice(rows, _ROWS_IN_A_BATCH)):
            file.add(batch, [{}] * len(batch))


def plain_rows(table: pd.DataFrame) -> Iterator[Row]:
    """The table's rows, in Python's own types, with None for what is missing."""

    def plain(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value  # Parquet's lists are arrays.
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, dict):
            return {str(key): plain(inner) for key, inner in value.items()}
        return None if pd.isna(value) is True else value

    names = [str(name) for name in table.columns]
    for row in table.itertuples(index=False, name=None):
        yield dict(zip(names, map(plain, row), strict=True))


class RowFile:
    """Users' rows, with columns added.

    They wait in a spool, since only the last row settles the columns' names and types.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._batches = spool, 0
        self.types: dict[str, pa.DataType] = {}
        """The types of the rows' own fields, where their source has any."""
        self.added_types: dict[str, pa.DataType] = {}
        self._fields: dict[str, None] = {}
        self._added: dict[str, None] = {}

    def add(self, rows: Sequence[Row], added: Sequence[Row], chosen: Sequence[bool] = ()) -> None:
        """Add the rows, or those `chosen`. A table has the columns of the others too."""
        self._fields |= dict.fromkeys(chain.from_iterable(rows))
        self._added |= dict.fromkeys(chain.from_iterable(added))
        pairs = list(zip(rows, added, strict=True))
        if pairs := [pair for at, pair in enumerate(pairs) if not chosen or chosen[at]]:
            pickle.dump(pairs, self._spool)
            self._batches += 1

    def write(self, draft: Path, path: Path) -> None:
        names = {name: self._free_name(name) for name in self._added}
        if taken := [f"{name} is {free}" for name, free in names.items() if name != free]:
            logger.info(f"The rows keep their own fields, so in {path} our {', '.join(taken)}.")

        def batches() -> Iterator[list[Row]]:
            self._spool.seek(0)
            for _ in range(self._batches):
                pairs = pickle.load(self._spool)
                yield [row | {names[name]: added[name] for name in added} for row, added in pairs]

        columns = [*self._fields, *names.values()]
        if path.suffix.lower() != ".parquet":
            _write_text(chain.from_iterable(batches()), columns, draft, path)
            return
        known = self.types | {names[n]: one for n, one in self.added_types.items() if n in names}
        types = {name: known.get(name, pa.null()) for name in columns}
        for rows in batches():
            types = {name: _widened(one, _column(rows, name)) for name, one in types.items()}
        for rows in batches():  # A type that a later batch widened may not hold an earlier one.
            types |= {n: _ANY_SHAPE for n in types if not _holds(types[n], _column(rows, n))}
        with pq.ParquetWriter(draft, schema := pa.schema(types)) as writer:
            for rows in batches():
                arrays = [_array(_column(rows, name), one) for name, one in types.items()]
                writer.write_table(pa.table(arrays, schema=schema))

    def _free_name(self, name: str) -> str:
        return self._free_name(PREFIX + name) if name in self._fields else name


@contextmanager
def row_file(path: Path, *, replace: bool = False) -> Iterator[RowFile]:
    """Yield a file to add rows to, in flat memory. It appears only if the block finishes."""
    opened = (replacing if replace else creating)(path)
    with opened as draft, tempfile.TemporaryFile(dir=draft.parent) as spool:
        yield (file := RowFile(spool))
        file.write(draft, path)


def unescaped(cell: str) -> str:
    """A cell of a CSV, less the apostrophe that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _write_text(rows: Iterable[Row], names: list[Any], draft: Path, path: Path) -> None:
    ending = path.suffix.lower()
    encoding = "utf-8" if "json" in ending else "utf-8-sig"  # Excel needs the mark.
    with draft.open("w", encoding=encoding, errors="replace", newline="") as file:
        if ending == ".jsonl":
            file.writelines(f"{_as_json(row)}\n" for row in rows)
        elif ending == ".json":
            file.write("[")
            file.writelines(f"{',' * (at > 0)}\n{_as_json(row)}" for at, row in enumerate(rows))
            file.write("\n]\n")
        else:
            writer = csv.writer(file, delimiter="\t" if ending == ".tsv" else ",")
            writer.writerow(map(_as_cell, names))
            writer.writerows([_as_cell(row.get(str(name))) for name in names] for row in rows)


def _as_cell(value: Any) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = _as_json(value) if isinstance(value, dict | list) else _as_text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_as_text)
    return text if text.isascii() else _TO_ESCAPE.sub(lambda c: f"\\u{ord(c[0]):04x}", text)


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _column(rows: Sequence[Row], name: str) -> list[Any]:
    return [row.get(name) for row in rows]


def _widened(known: pa.DataType, values: list[Any]) -> pa.DataType:
    """A type for these values and those before, which is JSON if no other will do."""
    if _holds(known, values):
        return known
    try:
        schemas = [pa.schema({"column": one}) for one in (known, pa.array(values).type)]
        found = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _DOES_NOT_FIT:
        return _ANY_SHAPE
    return _ANY_SHAPE if "struct<>" in str(found) else found  # Parquet has no empty records.


def _holds(arrow_type: pa.DataType, values: list[Any]) -> bool:
    """Whether the values come back from it as they are. Arrow would round, and add null keys."""
    try:
        back = values if arrow_type == _ANY_SHAPE else pa.array(values, arrow_type).to_pylist()
    except _DOES_NOT_FIT:
        return False
    return all(map(_same, values, back))


def _same(given: Any, back: Any) -> bool:
    is_equal = bool(given == back) or repr(given) == repr(back)  # NaN does not equal itself.
    return is_equal and isinstance(given, bool) == isinstance(back, bool)


def _array(values: list[Any], arrow_type: pa.DataType) -> pa.Array:
    if arrow_type == _ANY_SHAPE:
        values = [None if value is None else _as_json(value) for value in values]
    return pa.array(values, arrow_type)
