"""What a notebook shows of a run: its headlines, and any of the page's figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

import jinja2
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup

from cotgraph.comparison import verdicts, wording
from cotgraph.comparison.headlines import Headlines
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import find_metric
from cotgraph.options import PartChoice
from cotgraph.reporting.figures import Figures
from cotgraph.reporting.scope import Scope
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.trace_set import TraceSet

TEMPLATE = Path(__file__).with_name("assets") / "notebook.html"

Against = Literal["group", "length", "accuracy", "training"]


def summary_html(about: str, report: Path, headlines: Headlines) -> str:
    template: jinja2.Template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True)
    return template.render(
        about=about,
        report=report,
        setting=headlines.setting,
        means=Markup(
            headlines.means.to_html(index=False, float_format="{:.2f}".format, na_rep="undefined")
        ),
        contrasts=[(wording.title(rows), list(_sentences(rows))) for rows in headlines.contrasts],
    )


def _sentences(rows: pd.DataFrame) -> Iterator[str]:
    (part, leading), *_ = verdicts.by_part(rows).items()
    where = "" if part == "all" else f"In the {part}: "
    yield from (where + sentence for sentence in wording.sentences(leading).values())
    yield from filter(None, [wording.disagreement(rows), wording.pooling_note(rows)])


def figure_of(
    trace_set: TraceSet, metric: str, against: Against | None, setting: DepthAndK, part: PartChoice
) -> go.Figure:
    of_graph = find_metric(metric, trace_set.metrics).needs == "codebook"
    figures = Figures(Scope(trace_set), part)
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
        case "training" if figures.trend:
            chart = figures.along(figures.trend, setting, metric)
        case "training":
            raise CotgraphError("This run's groups are not named after training steps.")
        case _:
            choices = ", ".join(get_args(Against))
            raise CotgraphError(f"against cannot be {against!r}. It can be {choices}, or None.")
    codebook = f", {setting}" if of_graph else ""
    return chart.figure(f"{wording.PART_TITLES[part].capitalize()}{codebook}.")
