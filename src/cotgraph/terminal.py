"""Results to standard output, notices to standard error. Users' text is never markup."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cotgraph.wording import preview

if TYPE_CHECKING:
    import pandas as pd

WIDEST_UNFOLDED = 24
NARROWEST_PROSE = 16
# Of a long table, the rows that are shown, and the characters of a text in one.
ROWS = 10
PREVIEW = 30
# Escape codes, the marks that turn the direction of writing, and halves of a character.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_BLOCKS = "▁▂▃▄▅▆▇█"
LONGEST_CURVE = 12
# The most that pandas writes. Its usual ten would turn a small p-value into 0.
JSON_DECIMALS = 15


def plain(text: str, style: str = "") -> Text:
    """The text with escape codes spelled out, so that it cannot drive the terminal."""
    return Text(_CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text), style=style)


def say(text: str, style: str = "") -> None:
    Console().print(plain(text, style), soft_wrap=True)


def notice(text: str, style: str = "") -> None:
    Console(stderr=True).print(plain(text, style), soft_wrap=True)


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    labels: int = 1,
    last_is_prose: bool = False,
) -> None:
    """Print formatted cells: `labels` columns of names, then columns of numbers.

    A last column of prose takes the width that is left.
    """
    console = Console()
    if not console.is_terminal:  # A pipe has no width, and folded cells would get in grep's way.
        console = Console(width=10_000)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    cells, left = [list(map(plain, row)) for row in rows], console.width
    for index, name in enumerate(header):
        # Headings wrap first. A name or a number is folded only if it is very long.
        widest = max((row[index].cell_len for row in cells), default=0)
        is_prose = last_is_prose and index == len(header) - 1
        table.add_column(
            plain(name),
            justify="left" if index < labels or is_prose else "right",
            overflow="fold",
            min_width=None if is_prose else min(widest, WIDEST_UNFOLDED),
            max_width=max(left, NARROWEST_PROSE) if is_prose else None,
        )
        left -= max(widest, len(name)) + 3
    for row in cells:
        table.add_row(*row)
    with console.capture() as drawn:
        console.print(table, crop=False)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def print_frame(table: "pd.DataFrame") -> None:
    kinds = [dtype.kind for dtype in table.dtypes]
    labels = next((at for at, kind in enumerate(kinds) if kind in "iuf"), len(kinds))
    rows = ([cell(value) for value in row.values()] for row in table.to_dict("records"))
    print_table(
        [name.replace("_", " ") for name in table.columns], rows, labels=labels or len(kinds)
    )


def show(
    table: "pd.DataFrame", as_json: bool, for_people: Callable[["pd.DataFrame"], None] = print_frame
) -> None:
    if as_json:
        print(table.to_json(orient="records", indent=2, double_precision=JSON_DECIMALS))
    else:
        for_people(table)


def cell(value: Any, decimals: int = 2) -> str:
    """Any value in a few characters."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if type(value) is int:
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.05 else f"{value:.{decimals}f}"


def curve(values: Sequence[float]) -> str:
    """A line of blocks, from the least value to the greatest. A long one is averaged down."""
    size = math.ceil(len(values) / LONGEST_CURVE)
    stretches = (values[first : first + size] for first in range(0, len(values), size))
    known = ([value for value in stretch if not math.isnan(value)] for stretch in stretches)
    means = [sum(stretch) / len(stretch) if stretch else None for stretch in known]
    drawn = [mean for mean in means if mean is not None]
    least, span = min(drawn, default=0), max(drawn, default=0) - min(drawn, default=0)
    return "".join(
        " " if mean is None else _BLOCKS[round(7 * (mean - least) / (span or 1))] for mean in means
    )


class NoticeHandler(logging.Handler):
    """Shows the library's log records as notices."""

    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "dim")


def with_previews(table: "pd.DataFrame", *columns: str) -> "pd.DataFrame":
    cut = partial(preview, length=PREVIEW)
    return table.assign(**{name: table[name].map(cut, na_action="ignore") for name in columns})
