"""Gathering what the report shows, and writing it as one file that needs no network."""

import base64
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from cotgraph import __version__
from cotgraph.atomic import replacing
from cotgraph.insights import verdicts
from cotgraph.insights.nodes import NodeDescriber
from cotgraph.insights.pool import Pool
from cotgraph.insights.themes import read_themes
from cotgraph.progress import progress_bar
from cotgraph.reporting.atlas import atlases
from cotgraph.reporting.carried import carry_traces
from cotgraph.reporting.charts import Chart, numbers
from cotgraph.reporting.encoding import to_json
from cotgraph.reporting.figures import figures
from cotgraph.reporting.glossary import GLOSSARY
from cotgraph.reporting.likeness import likeness, most_unusual
from cotgraph.runs.embedding import find_embedding
from cotgraph.topology.compiled import METRICS

ASSETS = files("cotgraph.reporting") / "assets"
GENERATOR = '<meta name="generator" content="cotgraph'
# With plotly's 5 MB, this keeps the file under 30 MB.
DATA_BYTES = 21_000_000
FEWEST_TRACE_BYTES = 2_000_000
# With more nodes than this over all codebooks, only the main one's are named and mapped.
MOST_NODES_MAPPED = 8000
_SCRIPT_URL = "data:text/javascript;base64,"
_FIGURES = (
    "group_mean",
    "baseline_mean",
    "difference",
    "ci_low",
    "ci_high",
    "p_value",
    "n",
    "missing",
)


def write_report(
    pool: Pool,
    comparison: pd.DataFrame | None,
    path: Path,
    more_charts: Sequence[Chart] = (),
    title: str = "",
) -> None:
    seed = pool.runs[0].analysis.settings["seed"]
    themes = {key: theme for run in pool.runs for key, theme in read_themes(run).items()}
    describer = NodeDescriber(pool)
    data: dict[str, Any] = {
        "total": len(pool.traces),
        "groups": list(_groups(pool)),
        "settings": [setting._asdict() for setting in pool.settings],
        "mainSetting": pool.settings.index(pool.main_setting),
        "metrics": [
            {
                "name": name,
                "label": GLOSSARY[name][0],
                "meaning": GLOSSARY[name][1],
                "column": METRICS.index(name),
            }
            for name in pool.metrics
        ],
        "notes": [*pool.notes, *_notes(pool)],
        "margin": verdicts.MARGIN,
        "contrasts": [] if comparison is None else list(_contrasts(pool, comparison)),
        "charts": [*more_charts, *figures(pool)],
        "atlases": [],
    }
    nodes = sum(setting.k * len(pool.graphs(setting).centroids) for setting in pool.settings)
    with progress_bar("Drawing", len(pool.settings), "") as advance:
        for setting in pool.settings:
            mapped = setting == pool.main_setting or nodes <= MOST_NODES_MAPPED
            data["atlases"].append(
                list(atlases(pool, setting, describer, themes, seed)) if mapped else None
            )
            advance()
    budget = max(DATA_BYTES - len(to_json(data).encode()), FEWEST_TRACE_BYTES)
    # Two runs' embeddings are two different spaces, so only a single run's is shown.
    embedding = find_embedding(pool.runs[0]) if len(pool.runs) == 1 else None
    carried = carry_traces(pool, budget, most_unusual(embedding) if embedding else [], seed)
    data["likeness"] = likeness(embedding, list(carried), seed) if embedding and carried else None
    data["traces"] = list(carried.values())
    with replacing(path) as draft:
        draft.write_text(_render(pool, data, title), encoding="utf-8")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)


def _render(pool: Pool, data: dict[str, Any], title: str) -> str:
    # An import map of data URLs lets the script stay as plain modules, with no build step.
    modules = {
        f"cotgraph/{module.name}": _SCRIPT_URL + base64.b64encode(module.read_bytes()).decode()
        for module in sorted((ASSETS / "script").iterdir(), key=lambda module: module.name)
    }
    template: jinja2.Template = jinja2.Template(
        (ASSETS / "page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        title=title or ", ".join(run.folder.resolve().name for run in pool.runs),
        version=__version__,
        traces=f"{len(pool.traces):,}",
        steps=f"{sum(len(run.steps) for run in pool.runs):,}",
        observers=", ".join(
            dict.fromkeys(Path(run.analysis.observer.name).name for run in pool.runs)
        ),
        style=Markup((ASSETS / "style.css").read_text("utf-8")),
        import_map=Markup(to_json({"imports": modules})),
        data=Markup(to_json(data)),
        plotly=Markup(get_plotlyjs()),
    )


def _groups(pool: Pool) -> Iterator[dict[str, Any]]:
    steps = pool.graphs(pool.main_setting).paths.lengths
    about = pool.traces[["group", "correct", "truncated"]].assign(steps=steps)
    for name, own in about.groupby("group", sort=False):
        mean_steps, accuracy = numbers([own["steps"].mean(), own["correct"].astype(float).mean()])
        cut_off = int(own["truncated"].sum())
        yield {
            "name": name,
            "traces": len(own),
            "steps": mean_steps,
            "accuracy": accuracy,
            "cutOff": cut_off,
        }


def _notes(pool: Pool) -> Iterator[str]:
    if (
        "provenance" in pool.traces
        and (said := pool.traces["provenance"].dropna().unique()).size == 1
    ):
        yield said[0]
    for run in pool.runs:
        if cut := run.steps["cut"].sum():
            yield f"{cut:,} steps were longer than the observer can read, and were cut."
        if dominated := run.steps["dominated"].sum():
            yield f"{dominated:,} steps are dominated by outsized tokens. Prefer the hop forms."
    if len(pool.graphs(pool.main_setting).centroids) > 1:
        yield "Not all groups share a codebook, so their nodes do not correspond."


def _contrasts(pool: Pool, comparison: pd.DataFrame) -> Iterator[dict[str, Any]]:
    columns = verdicts.contrast_columns(comparison)
    for names, rows in comparison.groupby(columns, sort=False):
        by_setting = dict(iter(rows.groupby(["depth", "k"])))
        yield dict(zip(columns, names, strict=True)) | {
            "basis": verdicts.basis(rows),
            "settings": [_contrast_at(by_setting[setting]) for setting in pool.settings],
        }


def _contrast_at(rows: pd.DataFrame) -> dict[str, Any]:
    cells: dict[str, dict[str, Any]] = {}
    for row in rows.to_dict("records"):
        values = dict(zip(_FIGURES, numbers([row[name] for name in _FIGURES]), strict=True))
        cells.setdefault(row["metric"], {})[row["control"]] = values | {"verdict": row["verdict"]}
    return {"sentences": list(verdicts.sentences(rows)), "cells": cells}
