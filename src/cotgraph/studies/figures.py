"""The paper's figures across runs: by benchmark and depth, by model size, and by accuracy."""

from collections.abc import Iterator

import pandas as pd

from cotgraph.insights.pool import Pool
from cotgraph.reporting.charts import Chart, Series, means, numbers
from cotgraph.reporting.glossary import label_of
from cotgraph.studies.design import Design
from cotgraph.studies.writing_systems import switches_writing_system
from cotgraph.topology.compiled import METRICS


def summarize(design: Design, pool: Pool) -> pd.DataFrame:
    """A row for each model, benchmark, depth and k: means, and half-widths of 95% intervals."""
    about = pool.traces[["group", "question_id"]].assign(
        accuracy=pool.traces["correct"].astype(float),
        switches_writing_system=pool.traces["text"].map(switches_writing_system).astype(float),
    )
    cells = pd.DataFrame(
        [
            (cell.group, cell.benchmark, cell.name, cell.entry.family, cell.entry.size)
            for cell in design.cells
        ],
        columns=["group", "benchmark", "model", "family", "size"],
    ).astype({"size": float})
    cells["traces"] = cells["group"].map(about["group"].value_counts())
    tables = []
    for setting in pool.settings:
        table = about.assign(**dict(zip(METRICS, pool.graphs(setting).values.T, strict=True)))
        mean, error = means(
            table, ["group"], ["accuracy", "switches_writing_system", *pool.metrics]
        )
        tables.append(
            cells.assign(**setting._asdict()).join(
                mean.join(error.add_suffix("_error")), on="group"
            )
        )
    return pd.concat(tables, ignore_index=True)


def study_charts(summary: pd.DataFrame, pool: Pool) -> Iterator[Chart]:
    hop = "" if pool.one_observer else "hop_"
    metrics = ["has_cycle", "cycle_count", f"{hop}diameter", f"{hop}small_world"]
    several_depths = summary["depth"].nunique() > 1
    for index, setting in enumerate(pool.settings):
        only = {"setting": index}
        here = summary[(summary["depth"] == setting.depth) & (summary["k"] == setting.k)]
        # Length comes with them, since it explains much of the rest.
        for metric in (*metrics, "steps"):
            label = label_of(metric)
            yield Chart(
                "By benchmark",
                label,
                "bar",
                "",
                "Mean",
                _series(here, ["model"], "benchmark", metric),
                only=only,
            )
            if series := _series(here, ["benchmark", "family"], "size", metric):
                yield Chart(
                    "Against model size",
                    label,
                    "line",
                    "Parameters, billions",
                    "Mean",
                    series,
                    log_x=True,
                    only=only,
                )
            if series := _series(here, ["benchmark", "family"], "accuracy", metric):
                yield Chart(
                    "Against accuracy", label, "scatter", "Share right", "Mean", series, only=only
                )
        series = _series(here, ["model"], "benchmark", "switches_writing_system")
        note = "Traces with lines in another script, as when English drifts into Chinese."
        yield Chart(
            "By benchmark",
            "Switches of writing system",
            "bar",
            "",
            "Share of traces",
            series,
            note,
            only=only,
        )
        for benchmark, own in summary[(summary["k"] == setting.k) & several_depths].groupby(
            "benchmark", sort=False
        ):
            for metric in metrics:
                series = _series(own, ["model"], "depth", metric)
                yield Chart(
                    f"By depth: {benchmark}",
                    label_of(metric),
                    "line",
                    "Depth",
                    "Mean",
                    series,
                    only=only,
                )


def _series(table: pd.DataFrame, by: list[str], x: str, y: str) -> list[Series]:
    found = []
    for colour, (names, own) in enumerate(table.dropna(subset=x).groupby(by, sort=False)):
        points = own if x == "benchmark" else own.sort_values(x)
        found.append(
            Series(
                ", ".join(map(str, filter(None, names))),
                colour,
                points[x].tolist() if x == "benchmark" else numbers(points[x]),
                numbers(points[y]),
                numbers(points[f"{y}_error"]),
                labels=points["model"].tolist(),
            )
        )
    return found
