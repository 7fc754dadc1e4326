"""The leading phrases, for the terminal."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from cotgraph.options import PartChoice
from cotgraph.terminal import curve, print_table, say
from cotgraph.wording import preview

MOST_SHOWN = 6
LONGEST_PHRASE = 44
LONGEST_EXAMPLE = 70
# Where most traces of both sides say a phrase, their shares hide the difference.
SHARE_TO_SHOW_RATES = 0.6
HEADINGS = {
    "thinking": "Traces whose thinking says",
    "reply": "Traces whose reply says",
    "all": "Traces that say",
}


def print_phrases(phrases: pd.DataFrame, part: PartChoice) -> None:
    """The first few of one contrast."""
    if phrases.empty:
        say("No phrase is clearly more common on one side.")
    else:
        sides = phrases[["group", "baseline"]].iloc[0]
        _print(phrases, [HEADINGS[part], *sides, "for example"], _difference)


def print_phrase_trends(trends: pd.DataFrame, part: PartChoice) -> None:
    """The first few of one series."""
    if trends.empty:
        say("No phrase clearly rises or falls.")
    else:
        _print(trends, [HEADINGS[part], "first", "last", "", ""], _trend)


def _print(phrases: pd.DataFrame, header: list[str], cells: Callable[[Any], list[str]]) -> None:
    shown = phrases.head(MOST_SHOWN)
    rows = ([_quoted(row), *cells(row)] for row in shown.itertuples())
    print_table(header, rows, last_is_prose=True)
    echo = "* is in the trace's own prompt too. " if shown["echoes_prompt"].any() else ""
    number = "A number stands for any number. " if shown["phrase"].str.contains(r"\d").any() else ""
    more = f"--json and the report have all {len(phrases)}." if len(phrases) > MOST_SHOWN else ""
    if notes := echo + number + more:
        say(notes, "dim")


def _difference(row: Any) -> list[str]:
    sides = [(row.share, row.rate), (row.baseline_share, row.baseline_rate)]
    is_common = min(row.share, row.baseline_share) > SHARE_TO_SHOW_RATES
    cells = (f"{share:.0%}" + f" ({rate:.1f} in 1,000 words)" * is_common for share, rate in sides)
    return [*cells, preview(row.example, LONGEST_EXAMPLE)]


def _trend(row: Any) -> list[str]:
    since = "" if math.isnan(row.appears_at) else f", from {row.appears_at:g}"
    shares = (f"{share:.0%}" for share in (row.first, row.last))
    return [*shares, curve(row.shares), row.verdict + since]


def _quoted(row: Any) -> str:
    opening, echo = "…" if row.opens_sentence else "", "*" if row.echoes_prompt else ""
    return f"“{preview(row.phrase, LONGEST_PHRASE)}{opening}”{echo}"
