"""From a file, which may be gzipped or inside a zip, to numbered lines and their values."""

import gzip
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import networkx as nx

from cotgraph.errors import CotgraphError

MAX_FILE_BYTES = 2**30

Entry = Path | zipfile.Path

# What parsers raise on a malformed file. XML's errors are syntax errors.
_FAULTS = (nx.NetworkXError, SyntaxError, LookupError, ValueError, TypeError, AttributeError)


@contextmanager
def parsing(place: object, kind: str, remedy: str = "Mend or export it again.") -> Iterator[None]:
    """Turn a parser's complaint into a message that names the place."""
    try:
        yield
    except (*_FAULTS, RecursionError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        problem = str(problem).replace(": line 1 column", " at column")  # The place has the line.
        raise CotgraphError(f"{place}: not valid {kind} ({problem}). {remedy}") from None


def plain_name(file: Entry) -> str:
    """`edge.csv` for `Edge.CSV.gz`."""
    return file.name.lower().removesuffix(".gz")


def stem(file: Entry) -> str:
    """`Edge` for `Edge.CSV.gz`."""
    return file.name[: plain_name(file).rindex(".")]


def visible_entries(folder: Entry) -> list[Entry]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]


def files_beside(file: Entry) -> dict[str, Entry]:
    return {plain_name(entry): entry for entry in visible_entries(file.parent)}  # type: ignore[arg-type]


def read_bytes(file: Entry) -> bytes:
    with file.open("rb") as stream:
        is_packed = file.name.lower().endswith(".gz")
        content = (gzip.GzipFile(fileobj=stream) if is_packed else stream).read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise CotgraphError(
            f"{file} is over the limit of {MAX_FILE_BYTES:,} bytes, unpacked. Split the collection."
        )
    return content


def read_text(file: Entry) -> str:
    content = read_bytes(file)
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CotgraphError(f"{file}, line {line}: not UTF-8 text. Save it as UTF-8.") from None


def numbered_lines(file: Entry) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number in the file."""
    # Not `str.splitlines`, which also splits at characters that JSON allows inside a string.
    lines = read_text(file).split("\n")
    return ((number, line) for number, line in enumerate(lines, start=1) if line.strip())


def number_or_text(cell: str) -> int | float | str:
    if re.fullmatch(r"-?\d{1,30}", cell):
        return int(cell)
    if not re.fullmatch(r"-?(\d*\.\d+|\d+\.|\d(\.\d+)?[eE][-+]\d+)", cell):
        return unicodedata.normalize("NFC", cell)  # One node or label, however it was typed.
    return int(float(cell)) if float(cell).is_integer() else float(cell)
