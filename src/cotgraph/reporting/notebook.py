"""What a notebook shows of a run: its answer, and any of the page's figures."""

from pathlib import Path
from typing import Literal, get_args

import jinja2
import plotly.graph_objects as go

from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.result import Comparison
from cotgraph.comparison.sentences import PART_TITLES
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import find_metric
from cotgraph.options import PartChoice
from cotgraph.reporting.figures import Figures
from cotgraph.reporting.sides import AllSides
from cotgraph.reporting.trends import Trends
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet

TEMPLATE = Path(__file__).with_name("assets") / "notebook.html"

Against = Literal["group", "length", "accuracy", "training"]


def summary_html(about: str, report: Path, comparison: Comparison) -> str:
    """The groups, and each contrast's sentences and leading phrases."""
    template: jinja2.Template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True)
    return template.render(
        about=about, report=report, comparison=comparison, part=PART_TITLES[comparison.part]
    )


def figure_of(
    trace_set: TraceSet,
    metric: str,
    against: Against | None,
    setting: DepthAndK,
    part: PartChoice | None,
) -> go.Figure:
    """With no `part`, it is of the one that the report leads with."""
    of_graph = find_metric(metric, trace_set.metrics).needs == "codebook"
    comparison = Comparison(trace_set, CompareOptions.check({"part": part} if part else {}))
    figures = Figures(comparison, AllSides(comparison), comparison.part)
    match against:
        case None:
            chart = figures.distribution(setting, metric)
        case "group":
            chart, of_graph = figures.by_group(metric), False
        case "length":
            chart = figures.against_length(setting, metric)
        case "accuracy" if figures.is_graded:
            chart = figures.against_accuracy(setting, metric)
        case "accuracy":
            raise CotgraphError("No trace of this run is graded. Give it gold answers or grades.")
        case "training" if comparison.series:
            chart = Trends(comparison).of_metric(comparison.series, metric, setting)
        case "training":
            raise CotgraphError("This run's groups are not named after training steps.")
        case _:
            choices = ", ".join(get_args(Against))
            raise CotgraphError(f"against cannot be {against!r}. It can be {choices}, or None.")
    codebook = f", {setting}" if of_graph else ""
    return chart.figure(f"{PART_TITLES[comparison.part].capitalize()}{codebook}.")
