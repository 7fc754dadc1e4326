"""The paper's figures, and each metric's own, computed over every trace."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.groups import interval, means_over_questions
from cotgraph.comparison.result import Comparison
from cotgraph.options import PartChoice
from cotgraph.reporting.charts import Chart, Form, Points
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.sides import AllSides, Side
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.wording import counted

DRAWN_BY_GROUP = (
    *("has_cycle", "cycle_count", "diameter", "small_world", "hop_diameter", "hop_small_world"),
)
ONE_METRIC, GRAPHS = "One metric", "Revisits, diameter and small-world index"
MOST_SIDES = 24
MOST_SIDES_AS_BARS = 3
# Under --within, only this many of its values get figures.
MOST_WITHIN = 12
SCATTER_POINTS = 1500
BINS = 20
BANDS = 8
IN_A_BAND = 5
# Of a number that is only drawn.
DIGITS = 6


def page_charts(comparison: Comparison, sides: AllSides) -> Iterator[Chart]:
    withins = list(dict.fromkeys(side.within for side in sides))[:MOST_WITHIN]
    for part, within in product(comparison.parts, withins):
        for chart, only in Figures(comparison, sides, part, within).all():
            only = {**only, "part": part, "within": within}
            yield replace(chart, only={name: one for name, one in only.items() if one is not None})


class Figures:
    """The figures of one part, for the sides that share a value of --within or else for all."""

    def __init__(
        self, comparison: Comparison, sides: AllSides, part: PartChoice, within: str | None = None
    ) -> None:
        self.comparison, self.trace_set, self.part = comparison, comparison.trace_set, part
        self.all_sides, self.metrics = sides, comparison.trace_set.metrics
        alike = [side for side in sides if side.within == within]
        spaced = np.linspace(0, len(alike) - 1, min(len(alike), MOST_SIDES)).round().astype(int)
        self.sides = [alike[at] for at in spaced]
        self.spacing = f"{len(spaced)} of the {len(alike)} groups, evenly spaced."
        self.spacing *= len(spaced) < len(alike)
        self.is_graded = "accuracy" in comparison.metrics
        self._findings, self._table = cache(comparison.findings), cache(comparison.values)
        self.means = cache(self._means)

    def all(self) -> Iterator[tuple[Chart, Content]]:
        """Each with the number of the `setting`, and the `metric`, that it is shown under."""
        settings = list(enumerate(self.trace_set.settings))
        for name, metric in self.metrics.items():
            draws = [self.distribution, *[self.against_length] * (name != "steps")]
            draws += [self.against_accuracy] * self.is_graded
            for number, setting in settings if metric.needs == "codebook" else [(None, None)]:
                only = {"metric": name, "setting": number}
                yield from ((draw(setting, name), only) for draw in draws)
        drawn = dict.fromkeys(map(self._across_depths, DRAWN_BY_GROUP))
        yield from ((self.by_group(metric), {}) for metric in drawn if metric in self.metrics)
        yield from ((self._clustering(one), {"setting": number}) for number, one in settings)

    def by_group(self, metric: str) -> Chart:
        """The means that the comparison's table has, under every depth and k."""
        metric = self._across_depths(metric)
        is_compared = bool(self.comparison.contrasts)
        columns = ["name", "side", "depth", "k", "mean", "mean_low", "mean_high", "traces"]
        rows = self._compared(metric) if is_compared else self._alone(metric)
        table = pd.DataFrame(rows, columns=columns).drop_duplicates(["name", "depth", "k"])
        has_depths, ks = table["depth"].nunique() > 1, sorted(set(table["k"]), reverse=True)
        if has_depths and len(ks) > 1:
            table["name"] += ", k = " + table["k"].astype("str")
        series = []
        for name, some in table.groupby("name", sort=False):
            xs = numbers(some["depth"]) if has_depths else [f"k = {k}" for k in some["k"]]
            labels = [f"From {counted(traces, 'trace')}" for traces in some["traces"]]
            side, dash = some["side"].iloc[0], ks.index(some["k"].iloc[0])
            series += [Points.of_means(str(name), side, xs, some, "mean", labels=labels, dash=dash)]
        fewest, most = int(table["traces"].min()), int(table["traces"].max())
        basis = f"{fewest:,} to " * (fewest < most) + counted(most, "trace")
        note = (
            f"As in the table of metrics: each pair rests on {basis}. Where a whisker "
            "passes the baseline's mean, so does the 95% interval of the difference."
            if is_compared
            else f"Each mean rests on {basis}, and has its 95% interval."
        )
        form: Form = "line" if has_depths else "bar"
        chart = Chart(GRAPHS, self.metrics[metric].label, form, series, "Depth" * has_depths)
        return self._finish(chart, note, metric)

    def _compared(self, metric: str) -> Iterator[tuple[Any, ...]]:
        """A baseline is drawn once, unless its mean differs by contrast, as it does where the
        metric is undefined on other questions in each."""
        found = [
            (group, baseline, one, self._findings(contrast, self.part, one)[metric].raw)
            for contrast, one in product(self.comparison.contrasts, self.trace_set.settings)
            for group, baseline in [self.all_sides.of(contrast)]
            if group in self.sides
        ]
        means = {(side, one, *numbers([raw.baseline_mean], DIGITS)) for _, side, one, raw in found}
        is_steady = len(means) == len({mean[:2] for mean in means})
        for group, baseline, setting, raw in found:
            name = baseline.name if is_steady else f"{baseline.name}, beside {group.name}"
            ends = raw.baseline_mean + raw.ci_low, raw.baseline_mean + raw.ci_high
            yield name, baseline.number, *setting, raw.baseline_mean, np.nan, np.nan, raw.traces
            yield group.name, group.number, *setting, raw.group_mean, *ends, raw.traces

    def _alone(self, metric: str) -> Iterator[tuple[Any, ...]]:
        for setting in self.trace_set.settings:
            for side, means in zip(self.sides, self.means(setting), strict=True):
                yield side.name, side.number, *setting, *np.array(means[metric], float)

    def _means(self, setting: DepthAndK | None) -> list[dict[str, Any]]:
        """For each side, by metric: its mean, the interval's ends, and the traces behind it."""
        values, sides = self._table(setting, self.part), self.all_sides.of_trace
        about = values.assign(group=sides, question_id=self.trace_set.traces["question_id"].array)
        table = means_over_questions(about, list(self.metrics))
        table = table.join(values.groupby(sides).count().add_suffix("_traces"))
        ends = ("", "_low", "_high", "_traces")
        return [
            {name: numbers([row[name + end] for end in ends]) for name in self.metrics}
            | {"side": number}
            for number, row in table.loc[[side.number for side in self.sides]].iterrows()
        ]

    def distribution(self, setting: DepthAndK | None, metric: str) -> Chart:
        label, values = self.metrics[metric].label, self._values(setting, metric)
        members, note = self._members(values)
        shown = np.concatenate([np.empty(0, int), *(rows for _, rows in members)])
        bins = np.zeros(len(values), np.int64)
        bins[shown], centres, has_outliers = _bins_of(values[shown])
        series = []
        for side, rows in members:
            shares = np.bincount(bins[rows], minlength=len(centres)) / len(rows)
            series.append(_drawn(side, centres, shares))
        note += " The last bin also holds everything above it." * has_outliers
        form: Form = "bar" if len(series) <= MOST_SIDES_AS_BARS else "line"
        chart = Chart(ONE_METRIC, f"{label}: distribution", form, series, label, "Share of traces")
        return self._finish(chart, note, metric, "x", "y")

    def against_length(self, setting: DepthAndK | None, metric: str) -> Chart:
        label = self.metrics[metric].label
        series, note = self._banded(setting, "steps", metric)
        note += " Where the curves meet, length explains the difference."
        chart = Chart(ONE_METRIC, f"{label} against length", "line", series, "Steps", label)
        return self._finish(replace(chart, log_x=True), note, metric)

    def against_accuracy(self, setting: DepthAndK | None, metric: str) -> Chart:
        label = self.metrics[metric].label
        series, note = self._banded(setting, metric, "correct")
        chart = Chart(ONE_METRIC, f"{label} and accuracy", "line", series, label, "Right")
        return self._finish(chart, note, metric, "x", "y")

    def _banded(self, setting: DepthAndK | None, x: str, y: str) -> tuple[list[Points], str]:
        """For each side, the mean of y in bands of x, and a note on the traces behind them."""
        xs, ys = self._values(setting, x), self._values(setting, y)
        (members, note), series = self._members(xs + ys), []
        for side, rows in members:
            places, means, errors, sizes = _band_means(xs[rows], ys[rows])
            line = _drawn(side, places, means, *interval(y, means, errors, sizes))
            series.append(replace(line, labels=[f"n = {n}" for n in sizes]))
        return series, f"{note} Whiskers are 95% intervals of the mean."

    def _clustering(self, setting: DepthAndK) -> Chart:
        x = "path_length" if "path_length" in self.metrics else "hop_path_length"
        xs, ys = self._values(setting, x), self._values(setting, "clustering")
        (members, note), series = self._members(xs + ys), []
        share = min(1, SCATTER_POINTS / max(1, sum(len(rows) for _, rows in members)))
        for side, rows in members:
            some = np.random.default_rng(0).permutation(rows)[: round(share * len(rows))]
            series.append(_drawn(side, xs[some], ys[some]))
        note += f" A random {share:.0%} of them are drawn." * (share < 1)
        title, label = "Clustering against path length", self.metrics[x].label
        chart = Chart(GRAPHS, title, "scatter", series, label, "Clustering")
        return self._finish(chart, note, "clustering")

    def _across_depths(self, metric: str) -> str:
        """Its form in hops, if it is a distance and there are several depths: distances grow with
        the size of the vectors, which differs from layer to layer."""
        has_depths = len({setting.depth for setting in self.trace_set.settings}) > 1
        return f"hop_{metric}" if has_depths and f"hop_{metric}" in self.metrics else metric

    def _finish(
        self, chart: Chart, note: str, metric: str, axis: str = "y", also: str = ""
    ) -> Chart:
        """The chart in the sides' colours, with what it needs to stand alone.

        `metric` is on `axis`, and `also` names another axis that shows shares.
        """
        return replace(
            chart,
            palette=[side.colour for side in self.all_sides],
            note=f"{note} {self.spacing}".strip(),
            meaning=self.metrics[metric].meaning,
            in_percent=also + axis * (self.metrics[metric].unit == "share"),
        )

    def _members(self, values: Floats) -> tuple[list[tuple[Side, Integers]], str]:
        """Each side that has a value, with the rows that have one, and a note on how many do."""
        members = [(side, side.rows[~np.isnan(values[side.rows])]) for side in self.sides]
        known = sum(len(rows) for _, rows in members)
        total = sum(len(side.rows) for side in self.sides)
        rest = f" of {total:,}: the rest have no value" * (known < total)
        return [one for one in members if len(one[1])], f"From {counted(known, 'trace')}{rest}."

    def _values(self, setting: DepthAndK | None, name: str) -> Floats:
        if name == "correct":
            return self.comparison.trace_set.correct
        return np.asarray(self._table(setting, self.part)[name], float)


def _drawn(side: Side, *columns: Floats) -> Points:
    """From its x and y and, if it has whiskers, their ends."""
    rounded: list[Any] = [numbers(column, DIGITS) for column in columns]
    return Points(side.name, side.number, *rounded)


def _bins_of(values: Floats) -> tuple[Integers, Floats, bool]:
    """Each value's bin, the bins' centres, and whether the last bin also holds outliers."""
    top = max(float(np.quantile(values, 0.99, method="higher")), 1e-9) if len(values) else 1.0
    bottom, whole = values.min(initial=0), bool((values % 1 == 0).all())
    width = np.ceil((top - bottom) / BINS) if whole else (top - bottom) / BINS
    count = int((top - bottom) // width) + 1 if whole else BINS
    bins = ((values - bottom) // width).clip(max=count - 1).astype(np.int64)
    centres = bottom + np.arange(count) * width + (width - whole) / 2
    return bins, centres, bool((values > top).any())


@np.errstate(invalid="ignore", divide="ignore")
def _band_means(xs: Floats, ys: Floats) -> tuple[Floats, Floats, Floats, Integers]:
    """For each band of x: the means of x and of y, the latter's standard error, and the count.

    Every point is in a band, and equal values of x are in the same one.
    """
    count = np.clip(len(xs) // IN_A_BAND, 1, BANDS)
    _, bands = np.unique((rankdata(xs) - 1) * count // len(xs), return_inverse=True)
    sizes = np.bincount(bands)
    places, means = (np.bincount(bands, values) / sizes for values in (xs, ys))
    variances = np.bincount(bands, (ys - means[bands]) ** 2) / (sizes - 1)
    return places, means, np.sqrt(variances / sizes), sizes
