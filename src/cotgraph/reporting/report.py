"""The report of some files or runs: one HTML file that needs no network."""

import base64
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from cotgraph.comparison.compare import open_comparison
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.result import Comparison
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.reporting.charts import Chart
from cotgraph.reporting.content import content_of
from cotgraph.reporting.encoding import to_json
from cotgraph.runs.folder import REPORT, locked
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.saving import FilePath, as_path, write_file
from cotgraph.traces.sources import Inputs
from cotgraph.version import __version__

logger = logging.getLogger(__name__)

ASSETS = Path(__file__).with_name("assets")
GENERATOR = b'<meta name="generator" content="cotgraph'
GROUPS_IN_A_TITLE = 3
# A report under one of these names would open in a program that cannot show it.
OTHER_FORMATS = (
    *(".svg", ".png", ".jpg", ".jpeg", ".pdf", ".md", ".txt", ".tex", ".docx", ".pptx", ".xlsx"),
    *(".csv", ".json", ".jsonl", ".parquet", ".ipynb"),
)


@takes(CompareOptions)
def report(*sources: Inputs, out: FilePath | None = None, **keywords: Any) -> Path:
    """Write the report of some files or runs, and return where it is.

    Unless `out` names a file, that is report.html: in the run or, for files, several runs or one
    that is read-only, in the working folder. Files need no model, and their report has no graphs.
    """
    options = CompareOptions.check(keywords)
    path = None if out is None else _free_path(out)
    comparison = open_comparison(sources, options)
    if path is None and len(runs := comparison.trace_set.runs) == 1:
        if os.access(runs[0].folder, os.W_OK):
            with locked(runs[0].folder):
                return write_report(comparison, runs[0].destination(REPORT))
        logger.warning(
            f"{runs[0].folder} is read-only, so the report goes to {Path.cwd() / REPORT}."
        )
    return write_report(comparison, path or _free_path(REPORT))


def refresh_report(run: RunFolder) -> Path:
    """Write a run's usual report again, and return where it is. The caller holds its lock."""
    return write_report(Comparison(TraceSet.of_runs([run])), run.destination(REPORT))


def write_report(
    comparison: Comparison, path: Path, charts: Sequence[Chart] = (), title: str | None = None
) -> Path:
    """Write a comparison's report, with any further `charts`, and return `path`."""
    page = jinja2.Template(_read("page.html"), autoescape=True).render(
        title=title or _title(comparison.trace_set),
        version=__version__,
        style=Markup(_style()),
        import_map=Markup(to_json({"imports": _modules()})),
        data=Markup(to_json(content_of(comparison, charts))),
        plotly=Markup(get_plotlyjs()),
        temml=Markup(_read("temml/temml.min.js")),
        temml_licence=_read("temml/LICENSE"),
    )
    write_file(path, page)
    return path


def _free_path(out: FilePath) -> Path:
    path = as_path(out, "out")
    if path.suffix.lower() in OTHER_FORMATS:
        raise CotgraphError(
            f"{path}: a report is an HTML file, so end its name in .html. For one figure, use "
            "Save SVG in the report, or run.figure() from Python."
        )
    if path.exists() and not (path.is_file() and _is_report(path)):
        raise CotgraphError(
            f"{path} exists and is not a cotgraph report. Name another file in --out."
        )
    return path


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return GENERATOR in file.read(1000)


def _title(trace_set: TraceSet) -> str:
    names = [run.folder.resolve().name for run in trace_set.runs] or trace_set.groups
    return ", ".join(names) if len(names) <= GROUPS_IN_A_TITLE else f"{names[0]} to {names[-1]}"


def _style() -> str:
    font = _data_url(ASSETS / "temml/Temml.woff2", "font/woff2")
    for_formulas = _read("temml/Temml-Local.css").replace("'Temml.woff2'", f"'{font}'")
    return for_formulas + _read("style/page.css") + _read("style/reading.css")


def _modules() -> dict[str, str]:
    """An import map of data URLs lets the script stay as plain modules, with no build step."""
    folder = ASSETS / "script"
    return {
        f"cotgraph/{module.relative_to(folder).as_posix()}": _data_url(module, "text/javascript")
        for module in sorted(folder.rglob("*.js"))
    }


def _data_url(path: Path, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _read(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")
