"""What changed, for the page: each contrast's sentences, figures and phrases, and the trends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Contrast, counted, side_name
from cotgraph.comparison.phrases.finding import occurrences
from cotgraph.comparison.result import Comparison
from cotgraph.comparison.series import Series as Ordered
from cotgraph.comparison.verdicts import UNCLEAR, headline_metrics
from cotgraph.options import PartChoice
from cotgraph.reporting.charts import Chart, Series
from cotgraph.reporting.encoding import Content, numbers, records, script_offsets
from cotgraph.reporting.sides import AllSides, within_of
from cotgraph.runs.codebooks import DepthAndK

# A cell is a list of these, with no names, since hundreds of contrasts must fit in the page.
CELL = [
    *("verdict", "group_mean", "baseline_mean", "difference", "ci_low", "ci_high", "p_value"),
    *("n", "missing", "traces"),
]
# Two groups are a contrast.
FEWEST_FOR_A_TREND = 3
# Of one phrase in one trace, and then of all phrases in the page.
MOST_MARKS_EACH, MOST_MARKS = 50, 150_000

_PHRASE = [
    "share",
    "baseline_share",
    "rate",
    "baseline_rate",
    "p_value",
    "example",
    "echoes_prompt",
]
_CURVE = ["first", "last", "verdict", "p_value"]


class Findings:
    def __init__(self, comparison: Comparison, sides: AllSides) -> None:
        self.comparison, self.sides = comparison, sides
        self.series = [one for one in comparison.series if len(one.points) >= FEWEST_FOR_A_TREND]
        tables = (
            [comparison.phrases, comparison.phrase_trends] if self.series else [comparison.phrases]
        )
        keys = ["phrase", "opens_sentence"]
        self.phrases = pd.concat(table[keys] for table in tables).drop_duplicates(ignore_index=True)
        self.examples = [name for table in tables for name in table["trace_id"]]
        self._numbers = {
            key: at for at, key in enumerate(self.phrases.itertuples(index=False, name=None))
        }
        # The points of all the series are numbered together.
        self.first_points = np.cumsum([0, *(len(one.points) for one in self.series)]).tolist()

    def content(self) -> Content:
        by = self.comparison.options.by
        return {
            "cell": CELL,
            "contrasts": [self._contrast(contrast) for contrast in self.comparison.contrasts],
            "trends": [self._trend(series) for series in self.series],
            "phraseTexts": [text + "…" * opens for text, opens in self._numbers],
            "points": [
                ", ".join(filter(None, [side_name(by, label), series.name * (by != "group")]))
                for series in self.series
                for label in series.labels
            ],
        }

    def charts(self) -> Iterator[Chart]:
        """Each trend's curve."""
        for metric in self.comparison.metrics if self.series else ():
            chart = curve_chart(self.comparison, self.series, metric)
            sort = {"sort": metric} if metric in self.comparison.trace_set.metrics else {}
            lines = [
                replace(line, links=self._links(series, line.x, sort))
                for line, series in zip(chart.series, self.series, strict=True)
            ]
            yield replace(chart, series=lines, only={"curve": metric, "part": self.comparison.part})
        for series in self.series:
            for row in self._rising_or_falling(series).itertuples():
                yield self._phrase_chart(series, row)

    def mark(self, traces: dict[int, Content]) -> None:
        """Add to each of the page's traces its `point` in a series, and where it says `phrases`."""
        rows = np.array(list(traces), np.int64)
        for series, first in zip(self.series, self.first_points, strict=False):
            for row in rows[~np.isnan(series.places[rows])]:
                traces[row]["point"] = first + int(series.points.searchsorted(series.places[row]))
        found = occurrences(self.comparison.trace_set, self.phrases, self.comparison.part, rows)
        ranks = found.groupby(["trace", "phrase"]).cumcount().to_numpy()
        # A trace's first mark always stays, since that is what lists it under the phrase.
        most = np.clip(np.bincount(ranks).cumsum().searchsorted(MOST_MARKS), 1, MOST_MARKS_EACH)
        marks = found[ranks < most].sort_values(["trace", "start"]).to_numpy(np.int64)
        for some in np.split(marks, 1 + np.flatnonzero(np.diff(marks[:, 1]))) if len(marks) else ():
            trace = traces[some[0, 1]]
            spans = script_offsets(trace["text"])(some[:, 2:])
            for phrase, span in zip(some[:, 0].tolist(), spans, strict=True):
                trace["phrases"].setdefault(phrase, []).append(span)

    def _contrast(self, contrast: Contrast) -> Content:
        comparison, (group, baseline) = self.comparison, self.sides.of(contrast)
        phrases = comparison.phrases_of(contrast)
        settings: Sequence[DepthAndK | None] = comparison.trace_set.settings or [None]
        return {
            "name": contrast.name,
            "basis": f"{contrast.basis[0].upper()}{contrast.basis[1:]}.",
            "cautions": comparison.cautions(contrast),
            "group": group.number,
            "baseline": baseline.number,
            "within": within_of(contrast),
            "phrases": None
            if contrast.confounded
            else records(
                phrases[_PHRASE].assign(phrase=list(map(self._number, phrases.itertuples())))
            ),
            "findings": {
                part: [self._metrics(contrast, part, setting) for setting in settings]
                for part in comparison.parts
            },
        }

    def _metrics(self, contrast: Contrast, part: PartChoice, setting: DepthAndK | None) -> Content:
        def cell(row: Any) -> list[Any]:
            return [row.verdict, *numbers([getattr(row, name) for name in CELL[1:]])]

        return {
            "sentences": self.comparison.sentences(contrast, part, setting),
            "remarks": self.comparison.remarks(contrast, setting),
            "cells": {
                metric: {control: cell(row) for control, row in finding.rows.items()}
                for metric, finding in self.comparison.findings(contrast, part, setting).items()
            },
        }

    def _trend(self, series: Ordered) -> Content:
        trends, phrases = self.comparison.trends, self._rising_or_falling(series)
        trends = trends[trends["series"] == series.name]
        trends = trends[[not np.isnan(curve).all() for curve in trends["curve"]]]
        clear = trends[trends["verdict"] != UNCLEAR].set_index("metric")
        leading = headline_metrics(self.comparison.metrics, dict(clear["last"] - clear["first"]))
        metrics = [self.comparison.metrics[name] for name in trends["metric"]]
        of_metrics = trends[[*_CURVE, "metric"]].assign(
            key=trends["metric"],
            label=[metric.label for metric in metrics],
            isShare=[metric.unit == "share" for metric in metrics],
            leads=trends["metric"].isin(leading),
            values=list(map(numbers, trends["curve"])),
        )
        of_phrases = phrases[[*_CURVE, "appears_at", "echoes_prompt"]].assign(
            key=[f"phrase-{label}" for label in phrases.index],
            label=list(map(_quoted, phrases.itertuples())),
            isShare=True,
            leads=True,
            values=list(map(numbers, phrases["shares"])),
        )
        span = f"from {series.labels[0]} to {series.labels[-1]}"
        title = ", ".join(filter(None, [_section(series), series.name, span]))
        return {"title": title, "curves": records(of_metrics) + records(of_phrases)}

    def _phrase_chart(self, series: Ordered, row: Any) -> Chart:
        links = self._links(series, row.places, {"phrase": self._number(row)})
        line = Series(
            series.name or _quoted(row), 1, numbers(row.places), numbers(row.shares), links=links
        )
        return Chart(
            _section(series),
            _quoted(row),
            "line",
            [line],
            _axis(series),
            "Traces that say it",
            note=f"For example: {row.example}",
            in_percent="y",
            only={"curve": f"phrase-{row.Index}", "part": self.comparison.part},
        )

    def _links(self, series: Ordered, places: list[float], more: Content) -> list[Content]:
        first = self.first_points[self.series.index(series)]
        return [{"point": first + at, **more} for at in series.points.searchsorted(places).tolist()]

    def _rising_or_falling(self, series: Ordered) -> pd.DataFrame:
        trends = self.comparison.phrase_trends
        return trends[trends["series"] == series.name]

    def _number(self, row: Any) -> int:
        return self._numbers[row.phrase, row.opens_sentence]


def curve_chart(
    comparison: Comparison, series: Sequence[Ordered], name: str, setting: DepthAndK | None = None
) -> Chart:
    """A metric's mean at each point, with a line for each series."""
    metric, lines = comparison.metrics[name], []
    for number, one in enumerate(series):
        curve = comparison.curve(one, name)
        drawn = [numbers(curve[column]) for column in ("place", "mean", "low", "high")]
        labels = [f"From {counted(traces, 'trace')}" for traces in curve["traces"]]
        lines.append(Series(one.name or metric.label, number + 1, *drawn, labels=labels))
    return Chart(
        _section(series[0]),
        metric.label,
        "line",
        lines,
        _axis(series[0]),
        note="Whiskers are 95% intervals of the mean.",
        log_x=series[0].axis == "size",
        meaning=metric.meaning,
        in_percent="y" * (metric.unit == "share"),
    )


def _quoted(row: Any) -> str:
    return f"“{row.phrase}{'…' * row.opens_sentence}”"


def _section(series: Ordered) -> str:
    return "Over training" if series.is_training else f"By {series.axis}"


def _axis(series: Ordered) -> str:
    return {"step": "Training step", "size": "Parameters, billions"}.get(series.axis, series.axis)
