"""The paper's figures, and a few that keep them honest, computed over every trace.

Tables here have a row for each trace, and give its group by number.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.comparison.means import interval, means_over_questions
from cotgraph.options import PartChoice
from cotgraph.reporting.binning import band_means, bins_of
from cotgraph.reporting.charts import Chart, Form, Series
from cotgraph.reporting.encoding import numbers
from cotgraph.reporting.scope import Scope
from cotgraph.reporting.trends import Trend, find_trend, group_colours
from cotgraph.runs.codebooks import DepthAndK

PAPER_METRICS = (
    *("has_cycle", "cycle_count", "diameter", "small_world", "hop_diameter", "hop_small_world"),
)
TREND_METRICS = (
    *("steps", "words", "has_loop", "after_answer_share", "doubt_share"),
    *("cycle_count", "hop_diameter", "hop_small_world"),
)
ONE_METRIC = "One metric"
MOST_GROUPS = 24
MOST_GROUPS_AS_BARS = 3
SCATTER_POINTS = 1500


class Figures:
    """The figures of one part of the traces."""

    def __init__(self, scope: Scope, part: PartChoice) -> None:
        self.scope, self.trace_set, self.part = scope, scope.trace_set, part
        traces = self.trace_set.traces
        self.about = pd.DataFrame(
            {
                "group": pd.Index(self.trace_set.groups).get_indexer(pd.Index(traces["group"])),
                "question_id": pd.factorize(traces["question_id"])[0],
                "correct": traces["correct"].astype(float),
            }
        )
        self.is_graded = bool(self.about["correct"].notna().any())
        self.trend = find_trend(self.trace_set, scope.options.by)
        self.palette = group_colours(self.trace_set)
        count = len(self.trace_set.groups)
        self.groups = np.linspace(0, count - 1, min(count, MOST_GROUPS)).round().astype(int)
        self.table = cache(self._table)

    def for_the_page(self) -> Iterator[Chart]:
        for chart in self._all():
            yield replace(chart, only=chart.only | {"part": self.part})

    def _all(self) -> Iterator[Chart]:
        metrics = self.trace_set.metrics
        if self.trend:
            for setting, metric, only in self._choices(TREND_METRICS):
                yield replace(self.along(self.trend, setting, metric), only=only)
            if self.is_graded:
                yield self.along(self.trend, self.trace_set.main_setting, "correct")
        for setting, metric, only in self._choices(tuple(metrics)):
            charts = [self.distribution(setting, metric)]
            charts += [self.against_length(setting, metric)] if metric != "steps" else []
            charts += [self.against_accuracy(setting, metric)] if self.is_graded else []
            yield from (replace(chart, only=only | {"metric": metric}) for chart in charts)
        yield from (self.by_group(metric) for metric in PAPER_METRICS if metric in metrics)
        for number, setting in enumerate(self.trace_set.settings):
            yield replace(self._clustering_against_path_length(setting), only={"setting": number})
        if self.is_graded:
            yield self._accuracy()

    def _choices(
        self, names: tuple[str, ...]
    ) -> Iterator[tuple[DepthAndK, str, dict[str, object]]]:
        """Each metric under each codebook, or just once if it needs none."""
        known = (self.trace_set.metrics[name] for name in names if name in self.trace_set.metrics)
        for metric, (number, setting) in product(known, enumerate(self.trace_set.settings)):
            if metric.needs == "codebook":
                yield setting, metric.name, {"setting": number}
            elif setting == self.trace_set.main_setting:
                yield setting, metric.name, {}

    def along(self, trend: Trend, setting: DepthAndK, metric: str) -> Chart:
        table = self.table(setting).join(trend.places, how="inner")
        label = "Accuracy" if metric == "correct" else self._label(metric)
        lines = list(table["line"].unique())
        are_groups = set(lines) <= set(self.trace_set.groups)
        series = []
        for number, line in enumerate(lines):
            own = table[table["line"] == line]
            means = means_over_questions(own.assign(group=own["x"]), [metric]).sort_index()
            colour = self.trace_set.groups.index(line) if are_groups else number + 1
            series.append(
                Series.of_means(line or label, colour, numbers(means.index), means, metric)
            )
        chart = Chart(trend.section, label, "line", series, trend.x_title)
        return self._explained(
            replace(chart, palette=self.palette) if are_groups else chart, metric
        )

    def by_group(self, metric: str) -> Chart:
        section, label = "By depth, group and k", self._label(metric)
        means = pd.concat(
            means_over_questions(self.table(setting), [metric])
            .reset_index()
            .assign(**setting._asdict())
            for setting in self.trace_set.settings
        )
        if means["depth"].nunique() == 1:
            bars = [
                Series.of_means(name, number, [f"k = {k}" for k in own["k"]], own, metric)
                for name, number, own in self._groups_of(means)
            ]
            return self._finish(Chart(section, label, "bar", bars), metric)
        ks = sorted(set(means["k"]), reverse=True)
        lines = []
        for (name, number, own), (dash, k) in product(self._groups_of(means), enumerate(ks)):
            line, title = own[own["k"] == k], f"{name}, k = {k}" if len(ks) > 1 else name
            depths = numbers(line["depth"])
            lines.append(Series.of_means(title, number, depths, line, metric, dash=dash))
        note = "Each depth has its own units: compare groups here, not depths."
        note = note if self.trace_set.metrics[metric].is_observers_own else ""
        return self._finish(Chart(section, label, "line", lines, "Depth", note=note), metric)

    def distribution(self, setting: DepthAndK, metric: str) -> Chart:
        label, values = self._label(metric), self.table(setting)[metric].to_numpy()
        known = ~np.isnan(values)
        bins, centres, has_outliers = bins_of(values[known])
        series = []
        for name, number, own in self._members(known):
            shares = np.bincount(bins[own[known]], minlength=len(centres)) / own.sum()
            series.append(Series(name, number, numbers(centres), numbers(shares)))
        note = "The last bin also holds everything above it." * has_outliers + _undefined(known)
        form: Form = "bar" if len(series) <= MOST_GROUPS_AS_BARS else "line"
        chart = Chart(ONE_METRIC, f"{label}: distribution", form, series, label, "Share of traces")
        return self._finish(replace(chart, note=note), metric, "x", "y")

    def against_length(self, setting: DepthAndK, metric: str) -> Chart:
        label, (series, note) = self._label(metric), self._banded(setting, "steps", metric)
        note = f"Where the groups' curves meet, length explains their difference.{note}"
        chart = Chart(ONE_METRIC, f"{label} against length", "line", series, "Steps", label, note)
        return self._finish(replace(chart, log_x=True), metric)

    def against_accuracy(self, setting: DepthAndK, metric: str) -> Chart:
        label, (series, note) = self._label(metric), self._banded(setting, metric, "correct")
        chart = Chart(ONE_METRIC, f"{label} and accuracy", "line", series, label, "Right", note)
        return self._finish(chart, metric, "x", "y")

    def _banded(self, setting: DepthAndK, x: str, y: str) -> tuple[list[Series], str]:
        """For each group, the mean of y in bands of x, and a note on the traces left out."""
        xs, ys = (self.table(setting)[name].to_numpy() for name in (x, y))
        known, series = ~np.isnan(xs + ys), []
        for name, number, own in self._members(known):
            places, means, errors, sizes = band_means(xs[own], ys[own])
            low, high = map(numbers, interval(y, means, errors, sizes))
            labels = [f"n = {n}" for n in sizes]
            series.append(
                Series(name, number, numbers(places), numbers(means), low, high, labels=labels)
            )
        return series, _undefined(known)

    def _clustering_against_path_length(self, setting: DepthAndK) -> Chart:
        x = "path_length" if self.trace_set.one_observer else "hop_path_length"
        known = self.table(setting)[["group", x, "clustering"]].dropna()
        shown = known.sample(min(len(known), SCATTER_POINTS), random_state=0)
        series = [
            Series(name, number, numbers(own[x]), numbers(own["clustering"]))
            for name, number, own in self._groups_of(shown)
        ]
        note = f"A random {len(shown):,} of {len(known):,} traces." * (len(shown) < len(known))
        title = "Clustering against path length"
        chart = Chart("Overall", title, "scatter", series, self._label(x), "Clustering", note)
        return self._finish(chart, "clustering")

    def _accuracy(self) -> Chart:
        means = means_over_questions(self.about.dropna(), ["correct"]).reset_index()
        series = [
            Series.of_means(name, number, ["Graded traces"], own, "correct")
            for name, number, own in self._groups_of(means)
        ]
        chart = Chart("Overall", "Accuracy by group", "bar", series, y_title="Right")
        return self._finish(chart, "correct")

    def _finish(self, chart: Chart, metric: str, axis: str = "y", shares: str = "") -> Chart:
        """Add the groups' colours, and what a chart with `metric` on `axis` needs to stand alone.

        `shares` names another axis that shows shares.
        """
        shown, count = len(self.groups), len(self.trace_set.groups)
        note = chart.note + f" {shown} of the {count} groups, evenly spaced." * (shown < count)
        chart = replace(chart, palette=self.palette, note=note.strip())
        return self._explained(chart, metric, axis, shares)

    def _explained(self, chart: Chart, metric: str, axis: str = "y", shares: str = "") -> Chart:
        entry = self.trace_set.metrics.get(metric)
        is_share = not entry or entry.unit == "share"
        meaning = entry.meaning if entry else "The share of the graded traces that are right."
        return replace(chart, meaning=meaning, in_percent=shares + axis * is_share)

    def _members(self, among: NDArray[np.bool_]) -> Iterator[tuple[str, int, NDArray[np.bool_]]]:
        groups = self.about["group"].to_numpy()
        for number in self.groups.tolist():
            if (own := among & (groups == number)).any():
                yield self.trace_set.groups[number], number, own

    def _table(self, setting: DepthAndK) -> pd.DataFrame:
        return self.about.join(self.scope.values(setting, self.part))

    def _groups_of(self, table: pd.DataFrame) -> Iterator[tuple[str, int, pd.DataFrame]]:
        by_group: dict[Any, pd.DataFrame] = dict(iter(table.groupby("group")))
        for number, own in by_group.items():
            if number in self.groups:
                yield self.trace_set.groups[number], int(number), own

    def _label(self, metric: str) -> str:
        return self.trace_set.metrics[metric].label


def _undefined(known: NDArray[np.bool_]) -> str:
    return "" if known.all() else f" Undefined for {(~known).sum():,} of {len(known):,} traces."
