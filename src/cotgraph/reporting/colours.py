"""The colours of groups and kinds. Each is legible on white and on the dark theme."""

from collections.abc import Sequence

import numpy as np
from plotly.colors import make_colorscale, sample_colorscale

# Okabe and Ito's palette, which is safe for colour-blind readers, and then four more.
DISTINCT = (
    *("#e69f00", "#1f83c4", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8b8f99", "#b8ad1c"),
    *("#8c62d9", "#a9714b", "#e0457b", "#6fbf4a"),
)
GREY = "#7d8590"
OF_OUTCOMES = {"right": "#1f83c4", "wrong": "#d55e00"}
_IN_ORDER = ("#2f7fe0", "#9460dc", "#dd4f8b", "#f0762f", "#ddb000")
# From Paul Tol's light palette, so that dark text can stand on them. Most sentences are work, so
# that is the quietest.
_OF_KINDS = {
    "restate": "#eedd88",
    "plan": "#77aadd",
    "recall": "#c9a6e8",
    "work": "#c5dbe8",
    "check": "#44bb99",
    "doubt": "#ee8866",
    "conclude": "#bbcc33",
}
_FOR_OTHER_KINDS = (*_OF_KINDS.values(), "#ffaabb", "#99ddff", "#aaaa00")


def in_order(count: int) -> list[str]:
    """For groups that follow one another, such as checkpoints."""
    return list(sample_colorscale(make_colorscale(_IN_ORDER), np.linspace(0, 1, count).tolist()))


def nth(palette: Sequence[str], number: int) -> str:
    return palette[number % len(palette)]


def of_kinds(kinds: Sequence[str]) -> list[str]:
    if set(kinds) <= set(_OF_KINDS):
        return [_OF_KINDS[kind] for kind in kinds]
    return [nth(_FOR_OTHER_KINDS, number) for number in range(len(kinds))]
