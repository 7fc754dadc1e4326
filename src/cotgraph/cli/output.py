"""Results to standard output, notices to standard error. Users' text is never markup."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    """The text with escape codes spelled out, so that it cannot drive the terminal."""
    return Text(_CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text), style=style)


def say(text: str, style: str = "") -> None:
    Console().print(plain(text, style), soft_wrap=True)


def notice(text: str, style: str = "") -> None:
    Console(stderr=True).print(plain(text, style), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, labels: int = 1) -> None:
    """Print formatted cells: `labels` columns of names, then columns of numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(
            plain(name), justify="left" if index < labels else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console()
    # A pipe has no width, and folded cells would only get in the way of grep.
    (console if console.is_terminal else Console(width=10_000)).print(table)


def print_json(table: "pd.DataFrame") -> None:
    print(table.to_json(orient="records", indent=2))


class NoticeHandler(logging.Handler):
    """Shows the library's log records as notices."""

    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "dim")
