"""Opening a file by its ending, and unpacking it within bounds."""

import copy
import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.saving import natural_order
from cotgraph.traces.containers.json_files import parse_record, read_json
from cotgraph.traces.containers.spreadsheets import read_csv, read_xlsx
from cotgraph.traces.containers.tables import read_arrow, read_parquet
from cotgraph.traces.records import Record

_JSON, _CSV = (".jsonl", ".json", ".ndjson", ".jsonl.out"), (".csv", ".tsv")
_PACKED = (".gz", ".zst", ".zstd")
ENDINGS = (
    *(ending + packed for packed in ("", *_PACKED) for ending in _JSON + _CSV),
    *(".parquet", ".arrow", ".xlsx", ".eval"),
)
ENDINGS_IN_WORDS = ", ".join(end for end in ENDINGS if not end.endswith(_PACKED)) + ", .gz or .zst"
_DAMAGE = (
    OSError,
    EOFError,
    KeyError,
    ValueError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
)
_ZIP_ZSTD = 93
_OPENING = 1 << 16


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
        if path.is_dir():
            shards = json.loads((path / "state.json").read_bytes())["_data_files"]
            yield from read_arrow(*(path / Path(shard["filename"]).name for shard in shards))
        elif ending == ".arrow":
            yield from read_arrow(path)
        elif ending == ".parquet":
            yield from read_parquet(path)
        elif ending in (".xlsx", ".eval"):
            with zipfile.ZipFile(path) as archive:
                _check_growth(path, sum(member.file_size for member in archive.infolist()))
                yield from read_xlsx(path, expected) if ending == ".xlsx" else _samples(archive)
        else:
            with _open_text(path) as file:
                opening = file.read(_OPENING)
            with _open_text(path, None if ending.startswith(_JSON) else "") as file:
                if ending.startswith(_JSON):
                    yield from read_json(file, str(path), opening)
                else:
                    yield from read_csv(file, str(path), opening, expected)
    except UnicodeDecodeError:
        raise CotgraphError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except _DAMAGE as error:
        raise CotgraphError(f"{path} cannot be read as {ending[1:]}: {error}") from error


def _samples(log: zipfile.ZipFile) -> Iterator[Record]:
    """The samples of an Inspect log. Of one that was tried again, the last counts."""
    names = {name for name in log.namelist() if name.startswith("samples/") and name[-1] != "/"}
    for name in sorted(names, key=lambda name: natural_order(Path(name))):
        member = log.getinfo(name)
        if member.compress_type != _ZIP_ZSTD:
            yield parse_record(name, log.read(member))
            continue
        # Before Python 3.14, zipfile has no zstd. It hands over a stored member's bytes, though.
        stored = copy.copy(member)
        stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
        del stored.CRC
        with pa.input_stream(pa.py_buffer(log.read(stored)), compression="zstd") as stream:
            yield parse_record(name, stream.read(member.file_size))


def _open_text(path: Path, newline: str | None = None) -> TextIO:
    if not path.name.lower().endswith(_PACKED):
        return path.open(encoding="utf-8-sig", newline=newline)
    return io.TextIOWrapper(
        io.BufferedReader(_Unpacked(path), _OPENING), "utf-8-sig", None, newline
    )


class _Unpacked(io.RawIOBase):
    """A gzip or zstd file's bytes, refused as soon as they grow past the limit."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0
        is_gzip = path.suffix.lower() == ".gz"
        self._stream = gzip.GzipFile(path) if is_gzip else pa.input_stream(path, compression="zstd")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._size += count
        _check_growth(self._path, self._size)
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


def _check_growth(path: Path, unpacked: int) -> None:
    allowed = max(limits.ARCHIVE_BYTES_AT_ANY_RATIO, limits.ARCHIVE_RATIO * path.stat().st_size)
    if unpacked > allowed:
        raise CotgraphError(
            f"{path} unpacks to over {limits.ARCHIVE_RATIO} times its size, which is past the "
            "limit. If it really holds traces, unpack it first."
        )
