"""JSON Lines and JSON arrays, read a record at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.traces.records import Record, nests_too_deep

_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff]*")
_CHUNK = 1 << 20
_TOO_DEEP = f"it nests deeper than the limit of {limits.NESTING} levels"
ROW_TOO_LONG = f"the row is longer than the limit of {limits.ROW_CHARACTERS:,} characters"


def bounded_lines(file: TextIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise CotgraphError(f"{name}, line {number}: {ROW_TOO_LONG}. Split it into rows.")
        yield line


def read_json(file: TextIO, name: str, opening: str) -> Iterator[Record]:
    """Either form, whatever the file's ending: people mix them up."""
    spans_lines = re.match(r"\s*(?:\[|\{(?:[^\n]*[\[{,])?[ \t]*\n(?!\{))", opening)
    return _read_values(file, name) if spans_lines else _read_lines(file, name)


def _read_lines(file: TextIO, name: str) -> Iterator[Record]:
    for number, line in enumerate(bounded_lines(file, name), 1):
        if line := line.strip().lstrip("\ufeff"):  # Joined files keep each one's byte order mark.
            yield parse_record(f"line {number}", line)


def parse_record(place: str, text: str | bytes) -> Record:
    try:
        return _record(place, json.loads(text))
    except ValueError as error:
        return Record(place, fault=f"it is not valid JSON ({_reason(error)})")
    except RecursionError:
        return Record(place, fault=_TOO_DEEP)


def _read_values(file: TextIO, name: str) -> Iterator[Record]:
    """The objects of an array, or of several that were written one after another.

    ijson refuses the NaN and the long integers that Python writes, and names no line for a fault.
    """
    decode = json.JSONDecoder().raw_decode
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
            raise CotgraphError(f"{name}, line {line}: {_TOO_DEEP}.") from None
        except ValueError as error:
            held = len(text) - at
            if held <= limits.ROW_CHARACTERS and (more := file.read(max(_CHUNK, held))):
                text, at = text[at:] + more, 0
                continue
            if not held and not open_arrays:
                return
            line += text.count("\n", at, getattr(error, "pos", at))
            reason = _reason(error) if held else "the array never closes"
            past = f", or {ROW_TOO_LONG}" if held > limits.ROW_CHARACTERS else ""
            raise CotgraphError(
                f"{name}, line {line}: it is not valid JSON ({reason}){past}. Mend the file there."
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
