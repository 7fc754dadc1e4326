"""What rises or falls along ordered groups, for the page: each trend's verdict and its curve."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cotgraph.comparison.contrasts import side_name
from cotgraph.comparison.result import Comparison
from cotgraph.comparison.series import Series
from cotgraph.comparison.verdicts import UNCLEAR, headline_metrics
from cotgraph.reporting.charts import Chart, Points
from cotgraph.reporting.encoding import Content, numbers, records
from cotgraph.reporting.traces import named
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.wording import counted

_AXES = {"step": "Training step", "size": "Parameters, billions"}


class Trends:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.series = [one for one in comparison.series if one.can_trend]

    def content(self) -> Iterator[Content]:
        """For each series, its `curves`. Each has the `key` of its chart."""
        metrics = self.comparison.metrics
        for series in self.series:
            trends = self.comparison.trends.query("series == @series.name")
            trends = trends[[not np.isnan(curve).all() for curve in trends["curve"]]]
            clear = trends[trends["verdict"] != UNCLEAR].set_index("metric")
            leading = headline_metrics(metrics, dict(clear["last"] - clear["first"]))
            of_metrics = trends.assign(
                key=trends["metric"],
                curve=trends["curve"].map(numbers),
                leads=trends["metric"].isin(leading),
            )
            of_phrases = self._phrases(series).rename(columns={"shares": "curve"})
            span = f"from {series.labels[0]} to {series.labels[-1]}"
            yield {
                "title": ", ".join(filter(None, [_section(series), series.name, span])),
                "last": self._links(series, series.points[-1:])[0]["point"],
                "metrics": records(of_metrics),
                "phrases": records(of_phrases),
            }

    def charts(self) -> Iterator[Chart]:
        part = self.comparison.part
        for metric in self.comparison.metrics if self.series else ():
            chart = self.of_metric(self.series, metric)
            yield replace(chart, only={"curve": metric, "part": part})
        for series in self.series:
            for row in self._phrases(series).itertuples():
                title, links = f"“{row.name}”", self._links(series, row.places, phrase=row.name)
                line = Points(series.name or title, 1, row.places, row.shares, links=links)
                chart = _chart(series, title, [line], "Traces that say it", f"As in: {row.example}")
                yield replace(chart, in_percent="y", only={"curve": row.key, "part": part})

    def of_metric(
        self, series: Sequence[Series], name: str, setting: DepthAndK | None = None
    ) -> Chart:
        """A metric's mean at each point, with a line for each series."""
        metric, lines = self.comparison.metrics[name], []
        for number, one in enumerate(series, 1):
            curve = self.comparison.curve(one, name, setting)
            xs, ys, low, high = (numbers(curve[key]) for key in ("place", "mean", "low", "high"))
            labels = [f"From {counted(traces, 'trace')}" for traces in curve["traces"]]
            links = self._links(one, xs, sort=name)
            lines.append(Points(one.name or metric.label, number, xs, ys, low, high, labels, links))
        chart = _chart(series[0], metric.label, lines, "Mean", "Whiskers are 95% intervals.")
        return replace(chart, meaning=metric.meaning, in_percent="y" * (metric.unit == "share"))

    def mark(self, traces: dict[int, Content]) -> None:
        """Give each of the page's traces the name of its `point` in a series."""
        for series in self.series:
            rows = [row for row in traces if not np.isnan(series.places[row])]
            for row, link in zip(rows, self._links(series, series.places[rows]), strict=True):
                traces[row] |= link

    def _links(self, series: Series, places: Any, **more: Any) -> list[Content]:
        """For each place, the filter that lists its traces."""
        by = self.comparison.options.by
        owner = f", {series.name}" if series.name and by != "group" else ""
        labels = (series.labels[at] for at in series.points.searchsorted(places))
        return [{"point": side_name(by, label) + owner, **more} for label in labels]

    def _phrases(self, series: Series) -> Any:
        phrases = named(self.comparison.phrase_trends.query("series == @series.name"))
        return phrases.assign(key=[f"phrase-{row}" for row in phrases.index])


def _chart(series: Series, title: str, lines: list[Points], y_title: str, note: str) -> Chart:
    x_title, is_size = _AXES.get(series.axis, series.axis), series.axis == "size"
    return Chart(_section(series), title, "line", lines, x_title, y_title, note, log_x=is_size)


def _section(series: Series) -> str:
    return "Over training" if series.is_training else f"By {series.axis}"
