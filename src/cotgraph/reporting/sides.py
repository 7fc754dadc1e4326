"""The sets of traces that a report holds against each other.

They are its groups, unless --by or --within splits the traces in another way. Figures and lists
follow them, so that a link's evidence is of its claim.
"""

from dataclasses import dataclass

import numpy as np
from plotly.colors import make_colorscale, sample_colorscale

from cotgraph.arrays import Integers
from cotgraph.comparison.contrasts import Contrast, side_name
from cotgraph.comparison.result import Comparison
from cotgraph.reporting.charts import DISTINCT, nth

FEWEST_FOR_COLOURS_IN_ORDER = 4
_IN_ORDER = make_colorscale(["#2f7fe0", "#9460dc", "#dd4f8b", "#f0762f", "#ddb000"])
_OF_OUTCOMES = {"right": "#009e73", "wrong": "#d1395c"}


@dataclass(frozen=True, eq=False)
class Side:
    number: int
    name: str
    colour: str
    rows: Integers
    within: str | None = None
    """Under --within, the value that it shares with the sides that it is held against."""


class AllSides(list[Side]):
    """A comparison's sides. `of_trace` has each trace's, by number, or -1."""

    def __init__(self, comparison: Comparison) -> None:
        options, trace_set = comparison.options, comparison.trace_set
        self.are_groups = options.by == "group" and not options.within
        self.group_colours = _group_colours(comparison)
        self.of_trace = np.full(len(trace_set.traces), -1)
        self._numbers: dict[tuple[str | None, str], int] = {}
        if self.are_groups:
            members = trace_set.traces.groupby("group").indices
            for name in trace_set.groups:
                self._add(None, name, np.asarray(members[name]))
        for contrast in () if self.are_groups else comparison.contrasts:
            (group, baseline), sides = contrast.side_names, contrast.sides
            self._add(_within(contrast), baseline, sides.traces[~sides.in_group])
            self._add(_within(contrast), group, sides.traces[sides.in_group])
        names = list(dict.fromkeys(name for _, name in self._numbers))
        of_groups = dict(zip(trace_set.groups, self.group_colours, strict=True))
        named = of_groups if options.by == "group" else _OF_OUTCOMES
        for (within, name), number in self._numbers.items():
            title = f"{name}, {within}" if within else name
            colour = named.get(name) or nth(DISTINCT, names.index(name))
            rows = np.flatnonzero(self.of_trace == number)
            self.append(Side(number, title, colour, rows, within))

    def of(self, contrast: Contrast) -> list[Side]:
        """Its group, and its baseline."""
        return [self[self._numbers[_within(contrast), name]] for name in contrast.side_names]

    def _add(self, within: str | None, name: str, rows: Integers) -> None:
        self.of_trace[rows] = self._numbers.setdefault((within, name), len(self._numbers))


def _within(contrast: Contrast) -> str | None:
    return side_name(contrast.within, contrast.labels["within"]) if contrast.within else None


def _group_colours(comparison: Comparison) -> list[str]:
    """Groups that lie on one series get colours in their order, and any others distinct ones."""
    groups = comparison.trace_set.groups
    for series in comparison.series:
        if set(series.labels) == set(groups) and len(groups) >= FEWEST_FOR_COLOURS_IN_ORDER:
            palette = sample_colorscale(_IN_ORDER, len(groups))
            return [palette[series.labels.index(group)] for group in groups]
    return [nth(DISTINCT, number) for number in range(len(groups))]
