"""Writing rows of any shape to a file, a batch at a time and in flat memory."""

import base64
import csv
import json
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cotgraph.saving import replacing

Rows = Sequence[dict[str, Any]]
Types = dict[str, pa.DataType]
Write = Callable[[Rows, Sequence[bool], Types], None]
"""Takes some rows, which of them to write, and the columns' types where they are known.

The rows that are not written still lend a table their columns."""

ENDINGS = (".jsonl", ".json", ".parquet", ".csv", ".tsv")

# Many readers take the first three for the end of a line, and half an emoji cannot be encoded.
_TO_ESCAPE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_ANY_SHAPE = pa.json_()


@contextmanager
def row_file(path: Path) -> Iterator[Write]:
    """The file appears only if the block finishes."""
    with replacing(path) as draft:
        ending = path.suffix.lower()
        opened = _json_file(draft, ending) if "json" in ending else _table_file(draft, ending)
        with opened as write:
            yield write


@contextmanager
def _json_file(draft: Path, ending: str) -> Iterator[Write]:
    opening, between, closing = ("[\n", ",\n", "\n]\n") if ending == ".json" else ("", "\n", "\n")
    with draft.open("w", encoding="utf-8", newline="") as file:
        file.write(opening)
        is_empty = True

        def write(rows: Rows, chosen: Sequence[bool], _: Types) -> None:
            nonlocal is_empty
            if any(chosen):
                file.write(between * (not is_empty))
                file.write(between.join(map(_as_json, compress(rows, chosen))))
                is_empty = False

        yield write
        file.write(closing if opening or not is_empty else "")


@contextmanager
def _table_file(draft: Path, ending: str) -> Iterator[Write]:
    """A table's columns must be known before its first row, so the rows wait in a spool."""
    columns: Types = {}
    with tempfile.TemporaryFile(dir=draft.parent) as spool:

        def write(rows: Rows, chosen: Sequence[bool], types: Types) -> None:
            for name in dict.fromkeys(chain.from_iterable(rows)):
                known = columns.setdefault(name, pa.null())
                if ending == ".parquet":
                    columns[name] = _widened(known, types.get(name) or _type_of(name, rows))
            pickle.dump(list(compress(rows, chosen)), spool)

        def batches() -> Iterator[Rows]:
            spool.seek(0)
            while spool.peek(1):
                yield pickle.load(spool)

        yield write
        if ending == ".parquet":
            _write_parquet(batches(), pa.schema(columns), draft)
        else:
            _write_csv(batches(), list(columns), draft, "," if ending == ".csv" else "\t")


def _type_of(name: str, rows: Rows) -> pa.DataType:
    try:
        found = pa.array([row.get(name) for row in rows]).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return _ANY_SHAPE
    return _ANY_SHAPE if "struct<>" in str(found) else found


def _widened(*types: pa.DataType) -> pa.DataType:
    try:
        schemas = [pa.schema({"column": one}) for one in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return _ANY_SHAPE


def _write_parquet(batches: Iterable[Rows], schema: pa.Schema, draft: Path) -> None:
    def column(rows: Rows, field: pa.Field) -> pa.Array:
        values = [row.get(field.name) for row in rows]
        if field.type == _ANY_SHAPE:
            values = [None if value is None else _as_json(value) for value in values]
        return pa.array(values, field.type)

    with pq.ParquetWriter(draft, schema) as writer:
        for rows in filter(None, batches):
            writer.write_table(pa.table([column(rows, field) for field in schema], schema=schema))


def _write_csv(batches: Iterable[Rows], names: list[str], draft: Path, separator: str) -> None:
    with draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(escaped, names))
        for row in chain.from_iterable(batches):
            writer.writerow(_as_cell(row.get(name)) for name in names)


def _as_cell(value: Any) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return escaped(_as_json(value) if isinstance(value, dict | list) else _as_text(value))


def _as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_as_text)
    return text if text.isascii() else _TO_ESCAPE.sub(lambda c: f"\\u{ord(c[0]):04x}", text)


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


# Cells that already look escaped get another, so that reading can take one off. Numbers are safe.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?!\d+(?:\.\d+)?$))")


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    texts = table.select_dtypes(exclude=["number", "bool"])
    inert = table.copy(deep=False)
    inert[texts.columns] = texts.map(escaped)
    inert.rename(columns=escaped).to_csv(path, index=False, sep=separator, encoding="utf-8-sig")


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
