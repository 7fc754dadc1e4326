"""CSV, TSV and xlsx as spreadsheets save them, and the numbers that their cells spell."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.row_files import unescaped
from cotgraph.traces.records import MISSING, Record, as_text, canonical

SEPARATORS = ",;\t|"
ROWS_ABOVE_HEADER = 30
# An id or an answer is text, even where every one looks like a number: 1.10 is not 1.1.
_STAYS_TEXT = re.compile(
    r"(?<![a-z])(?i:u?u?id|gt|pred)s?$|(?<=[a-z])I[dD]s?$"
    r"|(?i:answer|gold|target|solution|truth|prediction|label|version)s?$"
)
# With a leading zero, or more digits than a float holds or a telephone number, it is an id too.
_NUMBER = re.compile(
    r"(?!\+\d{7})[+-]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?|[+-]?inf"
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.\s])\d{3}(?:\1\d{3})*(?:(?!\1)[,.]\d+)?")
_WHOLE = re.compile(r"[+-]?\d+")

Row = Sequence[Any]
Line = tuple[str, Row, str]
"""A row's place, its cells, and what is wrong with it, if anything."""


def read_csv(
    lines: Iterator[str], name: str, opening: str, expected: Collection[str]
) -> Iterator[Record]:
    """`expected` holds the canonical field names by which the header is recognised."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_CHARACTERS))

    def header(separator: str) -> Row:
        rows = islice(csv.reader(io.StringIO(opening), delimiter=separator), ROWS_ABOVE_HEADER)
        return max(rows, key=lambda row: _header_score(row, expected), default=[])

    def fit(separator: str) -> tuple[int, int]:
        known_names = _header_score(header(separator), expected)[0]
        return known_names, opening.partition("\n")[0].count(separator)

    separator = max(SEPARATORS, key=fit)
    # Elsewhere a cell's first space is its own: base models begin with one.
    is_spaced = {cell[:1] for cell in header(separator)[1:]} == {" "}
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)

    def rows() -> Iterator[Line]:
        while True:
            place = f"line {reader.line_num + 1}"
            try:
                yield place, [unescaped(cell) for cell in next(reader)], ""
            except StopIteration:
                return
            except csv.Error as error:
                yield place, [], f"its quotation marks do not match ({error})"

    return _under_header(rows(), name, expected, whole_rows=True)


def read_xlsx(path: Path, expected: Collection[str]) -> Iterator[Record]:
    """The one sheet that has a trace table on it."""
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        scores = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state a wrong size, which would drop rows.
            top = islice(sheet.values, ROWS_ABOVE_HEADER)
            scores[sheet.title] = max((_header_score(row, expected)[0] for row in top), default=0)
        best = max(scores, key=scores.__getitem__)
        enough = max(1, min(2, scores[best]))
        rivals = [title for title, score in scores.items() if score >= enough]
        if len(rivals) > 1:
            raise CotgraphError(
                f"{path}: the sheets {', '.join(rivals)} could each hold the traces. Save each as "
                "a file of its own."
            )
        rows = ((f"row {number}", row, "") for number, row in enumerate(book[best].values, 1))
        yield from _under_header(rows, str(path), expected, whole_rows=False)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _header_score(row: Row, expected: Collection[str]) -> tuple[int, int]:
    """How many known names a row has, and then whether it is more than a title."""
    cells = [cell for cell in row if not _is_blank(cell)]
    names = {canonical(cell) for cell in cells if isinstance(cell, str) and len(cell) < 100}
    return sum(name in expected for name in names), min(len(cells), 2)


def _under_header(
    rows: Iterator[Line], name: str, expected: Collection[str], whole_rows: bool
) -> Iterator[Record]:
    rows = (row for row in rows if row[2] or not all(map(_is_blank, row[1])))
    top = list(islice(rows, ROWS_ABOVE_HEADER))
    if not any(cells for _, cells, _ in top):
        yield from (Record(place, fault=fault) for place, _, fault in top)
        return
    start = max(range(len(top)), key=lambda at: _header_score(top[at][1], expected))
    header_cells = list(top[start][1])
    header = ["" if _is_blank(cell) else str(cell).strip() for cell in header_cells]
    uses = Counter(map(canonical, header))
    if twice := [column for column in uses if column in expected and uses[column] > 1]:
        raise CotgraphError(f"{name}: two columns are called {twice[0]}. Rename or delete one.")
    width = max(at for at, column in enumerate(header, 1) if column)
    # A name that comes again gets a number, as in pandas, so that no column is lost.
    repeats = pd.Series(header).groupby(header).cumcount()
    keys = [f"{key}.{n}" if n else key for key, n in zip(header, repeats, strict=True)]
    named = set(header) - {""}
    for place, cells, fault in chain(top[start + 1 :], rows):
        is_long = not all(map(_is_blank, cells[len(header) :]))
        if fault or is_long or (whole_rows and len(cells) < width):
            fault = fault or f"it has {len(cells)} cells, but the header has {width}"
            yield Record(place, fault=fault)
        elif list(cells) != header_cells:  # Joined files repeat the header.
            filled = {key: c for key, c in zip(keys, cells, strict=False) if c not in (None, "")}
            yield Record(place, {k: filled.get(k) for k in keys if k in named or k in filled})


def typed_column(name: str, cells: Sequence[Any]) -> list[bool | int | float | None] | None:
    """The values, if every cell is a number or every cell a boolean, or else is blank."""
    words = [(as_text(cell) or "").strip().lower().replace("−", "-") for cell in cells]
    filled = set(words) - MISSING
    if _STAYS_TEXT.search(name) or not filled:
        return None
    if filled <= {"true", "false"}:
        return [word == "true" if word in filled else None for word in words]
    plain = _plainly(filled)
    if not all(map(_NUMBER.fullmatch, plain.values())):
        return None
    values = {
        word: int(text) if _WHOLE.fullmatch(text) else float(text) for word, text in plain.items()
    }
    return list(map(values.get, words))


def plain_golds(golds: Sequence[str], texts: Sequence[str]) -> list[str]:
    """The golds with 2.5 for 2,5 and 1250 for 1.250, if all are numbers and a trace says so."""
    plain = _plainly(set(golds))
    unusual = {gold for gold in plain if plain[gold] != gold.replace(",", "")}
    says_so = any(plain[g] in text for g, text in zip(golds, texts, strict=True) if g in unusual)
    are_numbers = all(map(_NUMBER.fullmatch, plain.values()))
    return [plain[gold] if says_so and are_numbers else gold for gold in golds]


def _plainly(words: set[str]) -> dict[str, str]:
    """Each word with a decimal point and no grouping, as far as the column shows which is which."""
    grouped = {word: match[1] for word in words if (match := _GROUPED.fullmatch(word))}
    others = words - grouped.keys()
    if len(marks := set(grouped.values())) == 1:
        (mark,) = marks
        # 1.200 is 1.2 beside 0.5 or 3.000. Beside 35 it is 1200, or else it would have no zeros.
        is_padded = any(word.endswith("0") for word in grouped) and any(
            map(_WHOLE.fullmatch, others)
        )
        is_plain = mark.isspace() or any(len(re.findall("[,.]", word)) > 1 for word in grouped)
        is_plain |= mark == "." and any("," in word for word in others)
        if (is_padded or is_plain) and not any(mark in word for word in others):
            return {word: word.replace(mark, "").replace(",", ".") for word in words}
    # A comma is a decimal comma if some cell could have no other: 0,5, but not 1,500.
    is_decimal = any("," in word for word in others) and not any("." in word for word in words)
    return {word: word.replace(",", ".") if is_decimal else word for word in words}
