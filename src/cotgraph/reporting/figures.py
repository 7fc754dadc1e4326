"""The paper's figures, and each metric's own, computed over every trace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import counted
from cotgraph.comparison.groups import interval, means_over_questions
from cotgraph.comparison.result import Comparison
from cotgraph.options import PartChoice
from cotgraph.reporting.charts import Chart, Form, Series
from cotgraph.reporting.encoding import numbers
from cotgraph.reporting.sides import AllSides, Side
from cotgraph.runs.codebooks import DepthAndK

PAPER_METRICS = (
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
        for chart in Figures(comparison, sides, part, within).all():
            only = {"part": part, **({"within": within} if within else {})}
            yield replace(chart, only=chart.only | only)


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

    def all(self) -> Iterator[Chart]:
        for name, metric in self.metrics.items():
            settings = enumerate(self.trace_set.settings) if metric.needs == "codebook" else None
            for number, setting in settings or [(None, None)]:
                charts = [self.distribution(setting, name)]
                charts += [self.against_length(setting, name)] if name != "steps" else []
                charts += [self.against_accuracy(setting, name)] if self.is_graded else []
                only = {"metric": name, **({"setting": number} if setting else {})}
                yield from (replace(chart, only=only) for chart in charts)
        drawn = dict.fromkeys(map(self._across_depths, PAPER_METRICS))
        yield from (self.by_group(metric) for metric in drawn if metric in self.metrics)
        for number, setting in enumerate(self.trace_set.settings):
            yield replace(self._clustering_against_path_length(setting), only={"setting": number})

    def by_group(self, metric: str) -> Chart:
        """The means that the comparison's table has, under every depth and k."""
        metric = self._across_depths(metric)
        label, settings = self.metrics[metric].label, self.trace_set.settings
        places = pd.DataFrame(settings)
        means = [
            (name, side, table.join(places))
            for name, side, table in self._compared(metric) or self._alone(metric)
        ]

        def series(name: str, side: Side, table: pd.DataFrame, x: str, dash: int = 0) -> Series:
            xs = numbers(table[x]) if x == "depth" else [f"k = {k}" for k in table[x]]
            labels = [f"From {counted(traces, 'trace')}" for traces in table["traces"]]
            return Series.of_means(name, side.number, xs, table, metric, labels=labels, dash=dash)

        if places["depth"].nunique() == 1:
            chart = Chart(GRAPHS, label, "bar", [series(*one, "k") for one in means])
        else:
            ks = sorted(set(places["k"]), reverse=True)
            lines = [
                series(
                    name + f", k = {k}" * (len(ks) > 1),
                    side,
                    table.query(f"k == {k}"),
                    "depth",
                    dash,
                )
                for (name, side, table), (dash, k) in product(means, enumerate(ks))
            ]
            chart = Chart(GRAPHS, label, "line", lines, "Depth")
        counts = pd.concat(table["traces"] for *_, table in means)
        basis = " to ".join(dict.fromkeys(f"{count:,}" for count in (counts.min(), counts.max())))
        note = (
            f"The means of the Metrics view: each pair rests on {basis} traces. A whisker is the "
            "95% interval of the difference, set on the baseline."
            if self.comparison.contrasts
            else f"Each mean rests on {basis} traces, and has its 95% interval."
        )
        return self._finish(replace(chart, note=note), metric)

    def _compared(self, metric: str) -> list[tuple[str, Side, pd.DataFrame]]:
        """Each series' name, side and means. A baseline is drawn once for each mean that it has,
        since a metric may be undefined on other questions in each contrast."""
        pairs = []
        for contrast in self.comparison.contrasts:
            group, baseline = self.all_sides.of(contrast)
            if group in self.sides:
                found = (
                    self._findings(contrast, self.part, one) for one in self.trace_set.settings
                )
                pairs.append((group, baseline, pd.DataFrame([one[metric].raw for one in found])))
        found_means: dict[object, tuple[str, Side, pd.DataFrame]] = {}
        for group, baseline, rows in pairs:
            level = rows["baseline_mean"]
            ends = {f"{metric}_{end}": level + rows[f"ci_{end}"] for end in ("low", "high")}
            bare = rows[["traces"]].assign(**{metric: level}, **dict.fromkeys(ends, np.nan))
            is_new = baseline not in (side for _, side, _ in found_means.values())
            name = baseline.name if is_new else f"{baseline.name}, beside {group.name}"
            key = baseline.number, *numbers(level, DIGITS)
            found_means.setdefault(key, (name, baseline, bare))
            table = bare.assign(**{metric: rows["group_mean"]}, **ends)
            found_means[group, baseline] = group.name, group, table
        return list(found_means.values())

    def _alone(self, metric: str) -> list[tuple[str, Side, pd.DataFrame]]:
        tables = [self.means(setting, [metric]) for setting in self.trace_set.settings]
        tables = [table.rename(columns={f"{metric}_traces": "traces"}) for table in tables]
        return [
            (
                side.name,
                side,
                pd.concat([one.loc[[side.number]] for one in tables], ignore_index=True),
            )
            for side in self.sides
        ]

    def means(self, setting: DepthAndK | None, metrics: Sequence[str]) -> pd.DataFrame:
        """By side: each metric's mean, with its `_low`, `_high` and `_traces`."""
        values = self._table(setting, self.part)[list(metrics)]
        about = {
            "group": self.all_sides.of_trace,
            "question_id": self.trace_set.traces["question_id"].array,
        }
        counts = values.groupby(self.all_sides.of_trace).count().add_suffix("_traces")
        return means_over_questions(values.assign(**about), metrics).join(counts)

    def distribution(self, setting: DepthAndK | None, metric: str) -> Chart:
        label, values = self.metrics[metric].label, self._values(setting, metric)
        members, note = self._members(values)
        shown = np.concatenate([np.empty(0, int), *(rows for _, rows in members)])
        bins = np.zeros(len(values), np.int64)
        bins[shown], centres, has_outliers = _bins_of(values[shown])
        series = []
        for side, rows in members:
            shares = np.bincount(bins[rows], minlength=len(centres)) / len(rows)
            xs, ys = numbers(centres, DIGITS), numbers(shares, DIGITS)
            series.append(Series(side.name, side.number, xs, ys))
        note += " The last bin also holds everything above it." * has_outliers
        form: Form = "bar" if len(series) <= MOST_SIDES_AS_BARS else "line"
        chart = Chart(ONE_METRIC, f"{label}: distribution", form, series, label, "Share of traces")
        return self._finish(replace(chart, note=note), metric, "x", "y")

    def against_length(self, setting: DepthAndK | None, metric: str) -> Chart:
        label = self.metrics[metric].label
        series, note = self._banded(setting, "steps", metric)
        note += " Where the curves meet, length explains the difference."
        chart = Chart(ONE_METRIC, f"{label} against length", "line", series, "Steps", label, note)
        return self._finish(replace(chart, log_x=True), metric)

    def against_accuracy(self, setting: DepthAndK | None, metric: str) -> Chart:
        label = self.metrics[metric].label
        series, note = self._banded(setting, metric, "correct")
        chart = Chart(ONE_METRIC, f"{label} and accuracy", "line", series, label, "Right", note)
        return self._finish(chart, metric, "x", "y")

    def _banded(self, setting: DepthAndK | None, x: str, y: str) -> tuple[list[Series], str]:
        """For each side, the mean of y in bands of x, and a note on the traces behind them."""
        xs, ys = self._values(setting, x), self._values(setting, y)
        (members, note), series = self._members(xs + ys), []
        for side, rows in members:
            places, means, errors, sizes = _band_means(xs[rows], ys[rows])
            drawn = [
                numbers(one, DIGITS) for one in (places, means, *interval(y, means, errors, sizes))
            ]
            series.append(
                Series(side.name, side.number, *drawn, labels=[f"n = {n}" for n in sizes])
            )
        return series, f"{note} Whiskers are 95% intervals of the mean."

    def _clustering_against_path_length(self, setting: DepthAndK) -> Chart:
        x = "path_length" if "path_length" in self.metrics else "hop_path_length"
        xs, ys = self._values(setting, x), self._values(setting, "clustering")
        (members, note), series = self._members(xs + ys), []
        share = min(1, SCATTER_POINTS / max(1, sum(len(rows) for _, rows in members)))
        for side, rows in members:
            some = np.random.default_rng(0).permutation(rows)[: round(share * len(rows))]
            drawn = numbers(xs[some], DIGITS), numbers(ys[some], DIGITS)
            series.append(Series(side.name, side.number, *drawn))
        note += f" A random {share:.0%} of them are drawn." * (share < 1)
        title, label = "Clustering against path length", self.metrics[x].label
        return self._finish(
            Chart(GRAPHS, title, "scatter", series, label, "Clustering", note), "clustering"
        )

    def _across_depths(self, metric: str) -> str:
        """Its form in hops, if it is a distance and there are several depths: distances grow with
        the size of the vectors, which differs from layer to layer."""
        has_depths = len({setting.depth for setting in self.trace_set.settings}) > 1
        return f"hop_{metric}" if has_depths and f"hop_{metric}" in self.metrics else metric

    def _finish(self, chart: Chart, metric: str, axis: str = "y", shares: str = "") -> Chart:
        """The chart in the sides' colours, with what it needs to stand alone.

        `metric` is on `axis`, and `shares` names another axis that shows shares.
        """
        return replace(
            chart,
            palette=[side.colour for side in self.all_sides],
            note=f"{chart.note} {self.spacing}".strip(),
            meaning=self.metrics[metric].meaning,
            in_percent=shares + axis * (self.metrics[metric].unit == "share"),
        )

    def _members(self, values: Floats) -> tuple[list[tuple[Side, Integers]], str]:
        """Each side that has a value, with the rows that have one, and a note on how many do."""
        members = [(side, side.rows[~np.isnan(values[side.rows])]) for side in self.sides]
        known, total = (
            sum(len(rows) for _, rows in members),
            sum(len(one.rows) for one in self.sides),
        )
        note = f"From {counted(known, 'trace')}" + f" of {total:,}: the rest have no value" * (
            known < total
        )
        return [(side, rows) for side, rows in members if len(rows)], f"{note}."

    def _values(self, setting: DepthAndK | None, name: str) -> Floats:
        if name == "correct":
            return self.comparison.correct
        return np.asarray(self._table(setting, self.part)[name], float)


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
