"""A study's means, for its table and its figures."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from cotgraph.comparison.groups import means_over_questions
from cotgraph.metrics.table import METRICS
from cotgraph.reporting.charts import Chart, Points
from cotgraph.reporting.encoding import numbers
from cotgraph.runs.trace_set import TraceSet
from cotgraph.studies.plan import Plan
from cotgraph.text.writing_systems import switches_writing_system


def summarize(plan: Plan, trace_set: TraceSet) -> pd.DataFrame:
    """A row for each model, benchmark, depth and k: whole traces' means, with 95% intervals."""
    about = trace_set.traces[["group", "question_id"]].assign(
        switches_writing_system=trace_set.traces["text"].map(switches_writing_system).astype(float),
    )
    cells = pd.DataFrame(
        [
            (cell.group, cell.benchmark, cell.name, cell.entry.family, cell.entry.size)
            for cell in plan.cells
        ],
        columns=["group", "benchmark", "model", "family", "size"],
    ).astype({"size": float})
    cells["traces"] = cells["group"].map(about["group"].value_counts())
    cells = cells.join(means_over_questions(trace_set.attempts, ["accuracy"]), on="group")
    columns = ["switches_writing_system", *trace_set.metrics]
    tables = []
    for setting in trace_set.settings:
        means = means_over_questions(about.join(trace_set.values(setting, "all")), columns)
        tables.append(cells.assign(**setting._asdict()).join(means, on="group"))
    return pd.concat(tables, ignore_index=True)


def study_charts(summary: pd.DataFrame, trace_set: TraceSet) -> Iterator[Chart]:
    hop = "" if trace_set.one_observer else "hop_"
    metrics = ["has_cycle", "cycle_count", f"{hop}diameter", f"{hop}small_world"]
    for index, setting in enumerate(trace_set.settings):
        # Length and loops come with them, since those explain much of the rest.
        charts = list(_across_models(setting.rows_of(summary), [*metrics, "steps", "has_loop"]))
        if summary["depth"].nunique() > 1:
            charts += _across_depths(summary[summary["k"] == setting.k])
        for chart in filter(lambda chart: chart.series, charts):
            note = f"Of whole traces, on each run's own codebook. {chart.note}".strip()
            yield replace(chart, only={"setting": index}, note=note)


def _across_models(means: pd.DataFrame, metrics: list[str]) -> Iterator[Chart]:
    for metric in metrics:
        label = METRICS[metric].label
        yield Chart("By benchmark", label, "bar", _series(means, ["model"], "benchmark", metric))
        series = _series(means, ["benchmark", "family"], "size", metric)
        yield Chart("Against model size", label, "line", series, "Parameters, billions", log_x=True)
        series = _series(means, ["benchmark", "family"], "accuracy", metric)
        yield Chart("Against accuracy", label, "scatter", series, "Share right")
    yield Chart(
        "By benchmark",
        "Switches of writing system",
        "bar",
        _series(means, ["model"], "benchmark", "switches_writing_system"),
        y_title="Share of traces",
        note="Traces with lines in another script, as when English drifts into Chinese.",
    )


def _across_depths(means: pd.DataFrame) -> Iterator[Chart]:
    """In hops, since a weighted distance grows with the size of a depth's vectors."""
    for benchmark, rows in means.groupby("benchmark", sort=False):
        for metric in ("has_cycle", "cycle_count", "hop_diameter", "hop_small_world"):
            series = _series(rows, ["model"], "depth", metric)
            yield Chart(f"By depth: {benchmark}", METRICS[metric].label, "line", series, "Depth")


def _series(means: pd.DataFrame, by: list[str], x: str, y: str) -> list[Points]:
    found = []
    for colour, (names, rows) in enumerate(means.dropna(subset=x).groupby(by, sort=False)):
        points = rows if x == "benchmark" else rows.sort_values(x)
        places = points[x].tolist() if x == "benchmark" else numbers(points[x])
        name = ", ".join(map(str, filter(None, names)))
        found.append(Points.of_means(name, colour, places, points, y, labels=list(points["model"])))
    return found
