"""From a file to numbered lines, within a limit on its size."""

from collections.abc import Iterator
from io import BufferedIOBase
from typing import IO

from cotgraph.errors import CotgraphError

MAX_FILE_BYTES = 2**30


def read_bytes(stream: IO[bytes] | BufferedIOBase, name: str) -> bytes:
    content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise CotgraphError(
            f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes, unpacked. Split the collection."
        )
    return content


def decode(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CotgraphError(f"{name}, line {line}: not UTF-8 text. Save it as UTF-8.") from None


def numbered_lines(content: bytes, name: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number in the file."""
    # Not `str.splitlines`, which also splits at characters that JSON allows inside a string.
    lines = decode(content, name).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
