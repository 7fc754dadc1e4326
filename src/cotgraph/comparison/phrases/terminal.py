"""The leading phrases, for the terminal."""

import math
from typing import Any

import pandas as pd

from cotgraph.terminal import curve, preview, print_table, say

MOST_SHOWN = 6
LONGEST_PHRASE = 44
LONGEST_EXAMPLE = 70
# Where most traces of both sides say a phrase, their shares hide the difference.
SHARE_TO_SHOW_RATES = 0.6


def print_phrases(phrases: pd.DataFrame) -> None:
    """The first few of one contrast."""
    if phrases.empty:
        say("No phrase is clearly more common on one side.")
        return
    header = ["Traces that say", *phrases[["group", "baseline"]].iloc[0], "for example"]
    print_table(header, map(_difference, phrases.head(MOST_SHOWN).itertuples()), last_is_prose=True)
    _print_key(phrases)


def print_phrase_trends(trends: pd.DataFrame) -> None:
    """The first few of one series."""
    if trends.empty:
        say("No phrase clearly rises or falls.")
        return
    header = ["Traces that say", "first", "last", "", ""]
    print_table(header, map(_trend, trends.head(MOST_SHOWN).itertuples()), last_is_prose=True)
    _print_key(trends)


def _difference(row: Any) -> list[str]:
    sides = [(row.share, row.rate), (row.baseline_share, row.baseline_rate)]
    is_common = min(row.share, row.baseline_share) > SHARE_TO_SHOW_RATES
    cells = (f"{share:.0%}" + f" ({rate:.1f} in 1,000 words)" * is_common for share, rate in sides)
    return [_quoted(row), *cells, preview(row.example, LONGEST_EXAMPLE)]


def _trend(row: Any) -> list[str]:
    since = "" if math.isnan(row.appears_at) else f", from {row.appears_at:g}"
    shares = (f"{share:.0%}" for share in (row.first, row.last))
    return [_quoted(row), *shares, curve(row.shares), row.verdict + since]


def _quoted(row: Any) -> str:
    opening, echo = "…" if row.opens_sentence else "", "*" if row.echoes_prompt else ""
    return f"“{preview(row.phrase, LONGEST_PHRASE)}{opening}”{echo}"


def _print_key(phrases: pd.DataFrame) -> None:
    echo = "* is in the trace's own prompt too. " * bool(
        phrases.head(MOST_SHOWN)["echoes_prompt"].any()
    )
    more = f"--json and the report have all {len(phrases)}." * (len(phrases) > MOST_SHOWN)
    if echo or more:
        say(echo + more, "dim")
