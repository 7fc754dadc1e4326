"""Tables whose columns have types: Parquet, Arrow, DataFrames and the hub's data sets."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cotgraph.errors import CotgraphError
from cotgraph.extras import require_extra
from cotgraph.row_files import plain_rows
from cotgraph.traces.records import Fields, Record


def read_parquet(path: Path) -> Iterator[Record]:
    with pq.ParquetFile(path) as file:
        yield from _numbered(_rows(file.iter_batches(batch_size=256)))


def read_arrow(*paths: Path) -> Iterator[Record]:
    """Arrow's stream format, which `datasets` writes, or its file format."""

    def batches(path: Path) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(path)) as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                yield from map(reader.get_batch, range(reader.num_record_batches))
            else:
                file.seek(0)
                yield from pa.ipc.open_stream(file)

    return _numbered(_rows(batch for path in paths for batch in batches(path)))


def read_frame(frame: pd.DataFrame) -> Iterator[Record]:
    return _numbered(plain_rows(frame))


def read_hub(repository: str, configuration: str, split: str) -> Iterator[Record]:
    require_extra(f"{repository} is not a file, and reading it from the hub", "datasets")
    import datasets
    from datasets.exceptions import DatasetsError

    from cotgraph.models.hub import allow_only_downloads

    allow_only_downloads()
    try:
        splits = datasets.load_dataset(repository, configuration or None, streaming=True)
        split = split or ("train" if "train" in splits else next(iter(splits)))
        if split not in splits:
            raise ValueError(f"its splits are {', '.join(splits)}")
        rows = splits[split]
        # Audio and images stay as they are. CSV and JSON have no features, and refuse the call.
        if rows.features:
            rows = _with_json_parsed(rows.decode(False), rows.features.arrow_schema)
        yield from _numbered(rows)
    except (OSError, ValueError, TypeError, RuntimeError, DatasetsError) as error:
        raise CotgraphError(
            f"{repository} is not a file, and cannot be read from the Hugging Face hub: {error}\n"
            "A data set is named owner/name, or owner/name:configuration:split."
        ) from error


def _numbered(rows: Iterable[Fields]) -> Iterator[Record]:
    return (Record(f"row {number}", row) for number, row in enumerate(rows, 1))


def _rows(batches: Iterable[pa.RecordBatch]) -> Iterator[Fields]:
    for batch in batches:
        yield from _with_json_parsed(batch.to_pylist(), batch.schema)


def _with_json_parsed(rows: Iterable[Fields], schema: pa.Schema) -> Iterator[Fields]:
    """`datasets` stores values of mixed shape as JSON text."""
    encoded = [column for column in schema if "arrow.json" in str(column.type)]
    for row in rows:
        yield row | {column.name: _parsed(row[column.name], column.type) for column in encoded}


def _parsed(value: Any, arrow_type: pa.DataType) -> Any:
    if isinstance(value, list):
        return [_parsed(item, arrow_type.value_type) for item in value]
    if isinstance(value, dict):
        return {key: _parsed(inner, arrow_type.field(key).type) for key, inner in value.items()}
    return json.loads(value) if value and isinstance(arrow_type, pa.JsonType) else value
