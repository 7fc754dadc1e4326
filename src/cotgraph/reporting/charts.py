"""A chart as data, and as the plotly figure that the page and a notebook both draw."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cotgraph.reporting.encoding import Content, inert, numbers

Form = Literal["line", "bar", "scatter"]

# Okabe and Ito's palette, which is safe for colour-blind readers, and then four more. Each is
# legible on white and on the dark theme.
DISTINCT = (
    *("#e69f00", "#1f83c4", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8b8f99", "#b8ad1c"),
    *("#8c62d9", "#a9714b", "#e0457b", "#6fbf4a"),
)
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")


@dataclass(frozen=True)
class Points:
    """One line, one set of bars or one cloud of a chart."""

    name: str
    colour: int
    x: list[Any]
    y: list[float | None]
    low: list[float | None] | None = None
    high: list[float | None] | None = None
    labels: list[str] | None = None
    """For each point, such as how many traces it rests on."""
    links: list[Content] | None = None
    """For each point, the filter of the list of traces that it opens."""
    dash: int = 0

    @classmethod
    def of_means(
        cls, name: str, colour: int, x: list[Any], means: pd.DataFrame, column: str, **more: Any
    ) -> Self:
        """A point for each row of `means`, with its interval as whiskers."""
        y, low, high = (numbers(means[column + ending]) for ending in ("", "_low", "_high"))
        return cls(name, colour, x, y, low, high, **more)


@dataclass(frozen=True)
class Chart:
    section: str
    title: str
    form: Form
    series: list[Points]
    x_title: str = ""
    y_title: str = "Mean"
    note: str = ""
    log_x: bool = False
    meaning: str = ""
    """What the metric is, for a figure that stands alone."""
    in_percent: str = ""
    """The axes that show shares, such as "xy"."""
    palette: Sequence[str] = DISTINCT
    only: dict[str, Any] = field(default_factory=dict)
    """Shown only while the page's `setting`, `part`, `metric` or `within` has this value."""

    def content(self) -> Content:
        """For the page, which adds its theme to the `series` and the `layout`."""
        words = {name: getattr(self, name) for name in ("section", "title", "note", "meaning")}
        series = [self._plotted(one) for one in self.series]
        return words | {"only": self.only, "series": series, "layout": self._layout()}

    def figure(self, subject: str) -> go.Figure:
        """A figure that stands alone. `subject` says which part and codebook it is of."""
        words = " ".join(filter(None, [self.meaning, subject, self.note]))
        caption = "<br>".join(map(inert, textwrap.wrap(words, 110)))
        title = {"text": inert(self.title), "subtitle": {"text": caption}}
        layout = self._layout() | {"title": title, "template": "plotly_white", "showlegend": True}
        return go.Figure([self._plotted(one) for one in self.series], layout)

    def _plotted(self, series: Points) -> Content:
        colour = nth(self.palette, series.colour)
        plotted: Content = {
            "name": inert(series.name),
            "x": [inert(x) if isinstance(x, str) else x for x in series.x],
            "y": series.y,
            "marker": {"color": colour},
        }
        if series.labels:
            plotted["hovertext"] = list(map(inert, series.labels))
        if series.links:
            plotted["customdata"] = series.links
        if any(end is not None for end in series.low or ()):
            y, low, high = np.array([series.y, series.low, series.high], float)
            reach = {"array": numbers(high - y, 4), "arrayminus": numbers(y - low, 4)}
            ink = "#7d8590" if self.form == "bar" else colour
            plotted["error_y"] = reach | {"thickness": 1, "width": 3, "color": ink}
        if self.form == "bar":
            return plotted | {"type": "bar"}
        plotted["marker"] |= {"symbol": nth(_SYMBOLS, series.colour), "size": 7}
        if self.form == "line":
            line = {"color": colour, "dash": nth(_DASHES, series.dash)}
            return plotted | {"mode": "lines+markers", "line": line}
        if not series.labels:
            plotted["marker"] |= {"size": 5, "opacity": 0.5}
        return plotted | {"mode": "markers"}

    def _layout(self) -> Content:
        xs = [x for series in self.series for x in series.x if x is not None]
        named = any(isinstance(x, str) for x in xs)
        scale = {"type": "category"} if named else _number_scale(xs or [0], self.log_x)
        layout: Content = {
            "xaxis": {"title": {"text": inert(self.x_title)}, "showgrid": False, **scale},
            "yaxis": {"title": {"text": inert(self.y_title)}, "rangemode": "tozero"},
            "bargap": 0.5 if named else 0.2,
            "bargroupgap": 0.08,
        }
        for axis in self.in_percent:
            layout[f"{axis}axis"] |= {"tickformat": ".3~p"}
        return layout


def nth(choices: Sequence[str], number: int) -> str:
    """After the last comes the first again."""
    return choices[number % len(choices)]


def _number_scale(xs: list[float], logarithmic: bool) -> Content:
    # Over a short range, a logarithmic axis has hardly a tick.
    if logarithmic and max(xs) > 5 * min(xs) > 0:
        return {"type": "log", "dtick": "D2", "minorloglabels": "complete"}
    few_whole_numbers = all(x % 1 == 0 for x in xs) and max(xs) - min(xs) < 8
    return {"type": "linear", "dtick": 1} if few_whole_numbers else {"type": "linear"}
