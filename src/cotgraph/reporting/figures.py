"""The paper's figures, and a few that keep them honest, computed over every trace."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cotgraph.insights.pool import Pool
from cotgraph.reporting.charts import Chart, Kind, Series, means, numbers
from cotgraph.reporting.glossary import label_of
from cotgraph.topology.compiled import METRICS

PAPER_METRICS = (
    "has_cycle",
    "cycle_count",
    "diameter",
    "small_world",
    "hop_diameter",
    "hop_small_world",
)
TRAINING_METRICS = (
    "steps",
    "has_cycle",
    "cycle_count",
    "longest_stall",
    "hop_diameter",
    "hop_small_world",
)
MOST_GROUPS_BY_DEPTH = 12
BINS = 20
BANDS = 8
FEWEST_IN_A_BAND = 3
SCATTER_POINTS = 1500
_CHECKPOINT = re.compile(
    r"(?:(.*)/)?(?:(?:global[_-])?step|checkpoint)?[-_ ]?(\d{1,9})", re.IGNORECASE
)


def figures(pool: Pool) -> Iterator[Chart]:
    about = pd.DataFrame(
        {
            "group": pd.Index(pool.groups).get_indexer(pd.Index(pool.traces["group"])),
            "question_id": pd.factorize(pool.traces["question_id"])[0],
            "correct": pool.traces["correct"].astype(float),
        }
    )
    tables = [
        about.assign(**dict(zip(METRICS, pool.graphs(setting).values.T, strict=True)))
        for setting in pool.settings
    ]
    for index, table in enumerate(tables):
        yield from _over_training(pool, table, index)
    if len(pool.groups) <= MOST_GROUPS_BY_DEPTH:
        yield from _by_depth(pool, tables)
    for index, table in enumerate(tables):
        for metric in pool.metrics:
            only = {"setting": index, "metric": metric}
            yield _distribution(pool, table, metric, only)
            if metric != "steps":
                yield _banded(pool, table, "steps", metric, only)
            if about["correct"].notna().any():
                yield _banded(pool, table, metric, "correct", only)
        yield _clustering_against_path_length(pool, table, index)
    if about["correct"].notna().any():
        yield _accuracy(pool, about)


def _by_group(table: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame]]:
    return ((group, table[table["group"] == group]) for group in sorted(set(table["group"])))


def _by_depth(pool: Pool, tables: list[pd.DataFrame]) -> Iterator[Chart]:
    metrics = [metric for metric in PAPER_METRICS if metric in pool.metrics]
    found = dict(
        zip(pool.settings, (means(table, ["group"], metrics) for table in tables), strict=True)
    )
    ks = sorted({k for _, k in pool.settings}, reverse=True)
    several_depths = len({depth for depth, _ in pool.settings}) > 1
    lines = (
        [[s for s in pool.settings if s.k == k] for k in ks] if several_depths else [pool.settings]
    )
    for metric in metrics:
        series = [
            Series(
                name=f"{name}, k = {line[0].k}" if len(lines) > 1 else name,
                colour=group,
                x=[setting.depth if several_depths else f"k = {setting.k}" for setting in line],
                y=numbers([found[setting][0][metric][group] for setting in line]),
                error=numbers([found[setting][1][metric][group] for setting in line]),
                dash=dash,
            )
            for group, name in enumerate(pool.groups)
            for dash, line in enumerate(lines)
        ]
        own_units = several_depths and metric in ("diameter", "small_world")
        yield Chart(
            "By depth, group and k",
            label_of(metric),
            "line" if several_depths else "bar",
            "Depth" if several_depths else "",
            "Mean",
            series,
            note="Each depth has its own units: compare groups here, not depths."
            if own_units
            else "",
        )


def _distribution(pool: Pool, table: pd.DataFrame, metric: str, only: dict[str, object]) -> Chart:
    values = table[metric].dropna()
    top = max(float(values.quantile(0.99)), 1e-9) if len(values) else 1.0
    whole = bool((values % 1 == 0).all())
    width = np.ceil(top / BINS) if whole else top / BINS
    bins = (values.clip(upper=top) // width).astype(int)
    centres = np.arange(top // width + 1) * width + (width - whole) / 2
    series = [
        Series(
            pool.groups[group],
            group,
            numbers(centres),
            numbers(np.bincount(own, minlength=len(centres)) / len(own)),
        )
        for group, own in bins.groupby(table["group"])
    ]
    missing = len(table) - len(values)
    note = "The last bin holds the top 1%." if (values > top).any() else ""
    note += f" Undefined for {missing:,} traces." if missing else ""
    kind: Kind = "bar" if len(series) <= 3 else "line"
    return Chart(
        "One metric",
        "Distribution",
        kind,
        label_of(metric),
        "Share of traces",
        series,
        note,
        only=only,
    )


def _banded(pool: Pool, table: pd.DataFrame, x: str, y: str, only: dict[str, object]) -> Chart:
    """The mean of y in bands of x that hold about as many of a group's traces each."""
    known = table[["group", x, y]].dropna()
    bands = (known.groupby("group")[x].rank(pct=True) * BANDS).clip(upper=BANDS - 1).astype(int)
    grouped = known.groupby(known["group"] * BANDS + bands)
    points = grouped.mean().assign(error=1.96 * grouped[y].sem())[
        grouped.size() >= FEWEST_IN_A_BAND
    ]
    series = [
        Series(pool.groups[group], group, numbers(own[x]), numbers(own[y]), numbers(own["error"]))
        for group, own in _by_group(points.astype({"group": int}))
    ]
    if y == "correct":
        return Chart(
            "One metric", "Accuracy", "line", label_of(x), "Share right", series, only=only
        )
    note = "Where the groups' curves meet, length explains their difference."
    return Chart(
        "One metric", "Against length", "line", "Steps", label_of(y), series, note, True, only
    )


def _clustering_against_path_length(pool: Pool, table: pd.DataFrame, setting: int) -> Chart:
    x = "path_length" if pool.one_observer else "hop_path_length"
    known = table[["group", x, "clustering"]].dropna()
    shown = known.sample(min(len(known), SCATTER_POINTS), random_state=0)
    series = [
        Series(pool.groups[group], group, numbers(own[x]), numbers(own["clustering"]))
        for group, own in _by_group(shown)
    ]
    note = f"A random {len(shown):,} of {len(known):,} traces." if len(shown) < len(known) else ""
    title = "Clustering against path length"
    return Chart(
        "Overall",
        title,
        "scatter",
        label_of(x),
        "Clustering",
        series,
        note,
        only={"setting": setting},
    )


def _accuracy(pool: Pool, about: pd.DataFrame) -> Chart:
    mean, error = means(about.dropna(), ["group"], ["correct"])
    series = [
        Series(
            pool.groups[group],
            group,
            ["Labelled traces"],
            numbers(mean.loc[group]),
            numbers(error.loc[group]),
        )
        for group in mean.index
    ]
    return Chart("Overall", "Accuracy by group", "bar", "", "Share right", series)


def _over_training(pool: Pool, table: pd.DataFrame, setting: int) -> Iterator[Chart]:
    """For groups named like `step-20`, `checkpoint-20` or `20`: a line for each folder above."""
    lines: dict[str, dict[int, int]] = {}
    for group, name in enumerate(pool.groups):
        if named := _CHECKPOINT.fullmatch(name):
            lines.setdefault(named[1] or "", {})[int(named[2])] = group
    lines = {name: dict(sorted(line.items())) for name, line in lines.items() if len(line) > 1}
    if not lines:
        return
    metrics = [*TRAINING_METRICS, *(["correct"] if table["correct"].notna().any() else [])]
    mean, error = means(table, ["group"], metrics)
    for metric in metrics:
        title = "Accuracy" if metric == "correct" else label_of(metric)
        series = [
            Series(
                name or title,
                colour,
                list(line),
                numbers(mean[metric][list(line.values())]),
                numbers(error[metric][list(line.values())]),
            )
            for colour, (name, line) in enumerate(lines.items())
        ]
        yield Chart(
            "Over training",
            title,
            "line",
            "Training step",
            "Mean",
            series,
            only={"setting": setting},
        )
