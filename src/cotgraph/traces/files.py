"""The records of a file, by its ending and unpacked within bounds, or of a table or the hub."""

import copy
import io
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.extras import require_extra
from cotgraph.row_files import plain_rows
from cotgraph.saving import natural_order
from cotgraph.traces.records import Fields, Record, nests_too_deep
from cotgraph.traces.spreadsheets import read_csv, read_xlsx
from cotgraph.traces.turns import with_sessions_joined

_JSON, _CSV = (".jsonl", ".json", ".ndjson", ".jsonl.out", ".traj"), (".csv", ".tsv")
REPLY_ENDINGS = (".txt", ".md")
"""Of a file that is one reply."""
_PACKED = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_UNPACKED = (*_JSON, *_CSV, ".parquet", ".arrow", ".xlsx", ".eval", *REPLY_ENDINGS)
ENDINGS = (*_UNPACKED, *(ending + packed for packed in _PACKED for ending in _JSON + _CSV))
ENDINGS_IN_WORDS = f"{', '.join(_UNPACKED)}, .gz or .zst"
_DAMAGE = (OSError, EOFError, KeyError, ValueError, zlib.error, BadZipFile, pa.ArrowException)
_ZIP_ZSTD = 93
_OPENING = 1 << 16

_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff]*")
_CHUNK = 1 << 20
_TOO_DEEP = f"it nests deeper than the limit of {limits.NESTING} levels"
_TOO_LONG = f"the row is longer than the limit of {limits.ROW_CHARACTERS:,} characters"


def ending_of(path: Path) -> str | None:
    return next((ending for ending in ENDINGS if path.name.lower().endswith(ending)), None)


def is_spreadsheet(path: Path) -> bool:
    return (ending_of(path) or "").startswith((*_CSV, ".xlsx"))


def is_saved_dataset(folder: Path) -> bool:
    return (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()


def read_file(path: Path, expected: Collection[str]) -> Iterator[Record]:
    """`expected` holds the canonical field names by which a table's header is recognised."""
    ending = ".arrow" if path.is_dir() else ending_of(path) or ""
    try:
        if ending in (".arrow", ".parquet"):
            batches = (_with_json_parsed(one.to_pylist(), one.schema) for one in _batches(path))
            yield from _numbered(chain.from_iterable(batches))
        elif ending in (".xlsx", ".eval"):
            with ZipFile(path) as archive:
                _check_growth(path, sum(member.file_size for member in archive.infolist()))
                yield from read_xlsx(path, expected) if ending == ".xlsx" else _samples(archive)
        else:
            yield from _read_text(path, ending, expected)
    except UnicodeDecodeError:
        raise CotgraphError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except _DAMAGE as error:
        raise CotgraphError(f"{path} cannot be read as {ending[1:]}: {error}") from error


def _samples(log: ZipFile) -> Iterator[Record]:
    """The samples of an Inspect log. Of one that was tried again, the last counts."""
    names = {name for name in log.namelist() if name.startswith("samples/") and name[-1] != "/"}
    for name in sorted(names, key=lambda name: natural_order(Path(name))):
        member = log.getinfo(name)
        if member.compress_type != _ZIP_ZSTD:
            yield _parse_record(name, log.read(member))
            continue
        # Before Python 3.14, zipfile has no zstd. It hands over a stored member's bytes, though.
        stored = copy.copy(member)
        stored.compress_type, stored.file_size = ZIP_STORED, member.compress_size
        del stored.CRC
        with pa.input_stream(pa.py_buffer(log.read(stored)), compression="zstd") as stream:
            yield _parse_record(name, stream.read(member.file_size))


def _read_text(path: Path, ending: str, expected: Collection[str]) -> Iterable[Record]:
    opening = next(_pieces(path, lambda file: file.read(_OPENING)), "")
    if ending.startswith(_CSV):
        return read_csv(_lines(path, newline=""), str(path), opening, expected)
    if ending in REPLY_ENDINGS and not opening.startswith(('{"', "[{")):
        text = next(_pieces(path, lambda file: file.read(limits.TRACE_CHARACTERS + 1)), "")
        return [Record("line 1", {"text": text})]
    # Either form of JSON, whatever the file's ending: people mix them up.
    spans_lines = re.match(r"\s*(?:\[|\{(?:[^\n]*[\[{,])?[ \t]*\n(?!\{))", opening)
    return with_sessions_joined(_read_values(path) if spans_lines else _read_lines(path))


def _pieces(path: Path, read: Callable[[TextIO], str], newline: str | None = None) -> Iterator[str]:
    """A file's text, as `read` takes it, and refused as soon as it unpacks past the limit."""
    packing, size = _PACKED.get(path.suffix.lower()), 0
    stream = pa.input_stream(path.open("rb"), packing) if packing else path.open("rb")
    with io.TextIOWrapper(stream, "utf-8-sig", newline=newline) as file:
        while piece := read(file):
            if packing:
                _check_growth(path, size := size + len(piece))
            yield piece


def _lines(path: Path, newline: str | None = None) -> Iterator[str]:
    lines = _pieces(path, lambda file: file.readline(limits.ROW_CHARACTERS + 1), newline)
    for number, line in enumerate(lines, 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise CotgraphError(f"{path}, line {number}: {_TOO_LONG}. Split it into rows.")
        yield line


def _check_growth(path: Path, unpacked: int) -> None:
    is_large = unpacked > limits.ARCHIVE_BYTES_AT_ANY_RATIO
    if is_large and unpacked > limits.ARCHIVE_RATIO * path.stat().st_size:
        raise CotgraphError(
            f"{path} unpacks to over {limits.ARCHIVE_RATIO} times its size, which is past the "
            "limit. If it really holds traces, unpack it first."
        )


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    """Of a saved data set, of Parquet, or of Arrow's file or stream format."""
    if path.is_dir():
        for shard in json.loads((path / "state.json").read_bytes())["_data_files"]:
            yield from _batches(path / Path(shard["filename"]).name)
        return
    with pa.OSFile(str(path)) as file:
        if ending_of(path) == ".parquet":
            yield from pq.ParquetFile(file).iter_batches(batch_size=256)
        elif file.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(file)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            file.seek(0)
            yield from pa.ipc.open_stream(file)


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


def _read_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(_lines(path), 1):
        if line := line.strip().lstrip("\ufeff"):  # Joined files keep each one's byte order mark.
            yield _parse_record(f"line {number}", line)


def _parse_record(place: str, text: str | bytes) -> Record:
    try:
        return _record(place, json.loads(text))
    except ValueError as error:
        return Record(place, fault=f"it is not valid JSON ({_reason(error)})")
    except RecursionError:
        return Record(place, fault=_TOO_DEEP)


def _read_values(path: Path) -> Iterator[Record]:
    """The objects of an array, or of several that were written one after another.

    ijson refuses the NaN and the long integers that Python writes, and names no line for a fault.
    """
    decode, chunks = json.JSONDecoder().raw_decode, _pieces(path, lambda file: file.read(_CHUNK))
    text, at, line = "", 0, 1
    open_arrays = 0
    turns: list[Any] = []
    while True:
        gap = _BETWEEN_RECORDS.match(text, at)[0]  # type: ignore[index]
        open_arrays += gap.count("[") - gap.count("]")
        if turns and "]" in gap:
            yield _record(f"line {line}", {"messages": turns})
            turns = []
        line += gap.count("\n")
        at += len(gap)
        try:
            if open_arrays > limits.NESTING:
                raise RecursionError
            value, end = decode(text, at)
        except RecursionError:
            raise CotgraphError(f"{path}, line {line}: {_TOO_DEEP}.") from None
        except ValueError as error:
            held = len(text) - at
            more = "".join(islice(chunks, held // _CHUNK + 1))  # Doubling keeps the time linear.
            if more and held <= limits.ROW_CHARACTERS:
                text, at = text[at:] + more, 0
                continue
            if not held and not open_arrays:
                return
            line += text.count("\n", at, getattr(error, "pos", at))
            reason = _reason(error) if held else "the array never closes"
            past = f", or {_TOO_LONG}" if held > limits.ROW_CHARACTERS else ""
            raise CotgraphError(
                f"{path}, line {line}: it is not valid JSON ({reason}){past}. Mend the file there."
            ) from None
        if open_arrays and (turns or _opens_conversation(value)):
            turns.append(value)  # The array is one conversation.
        else:
            yield _record(f"line {line}", {"text": value} if isinstance(value, str) else value)
        line += text.count("\n", at, end)
        at = end


def _opens_conversation(value: Any) -> bool:
    speaker = value.get("role", value.get("from")) if isinstance(value, dict) else None
    return speaker in ("system", "developer", "user", "human") and "response" not in value


def _record(place: str, value: Any) -> Record:
    if not isinstance(value, dict):
        return Record(place, fault="it is not a JSON object with named fields")
    return Record(place, fault=_TOO_DEEP) if nests_too_deep(value) else Record(place, value)


def _reason(error: ValueError) -> str:
    return str(getattr(error, "msg", error)).removesuffix(" at").removesuffix(" starting")
