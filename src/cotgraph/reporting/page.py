"""The report as one HTML file that needs no network."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from cotgraph.reporting.charts import Chart
from cotgraph.reporting.content.assembling import content_of
from cotgraph.reporting.encoding import to_json
from cotgraph.reporting.scope import Scope
from cotgraph.saving import write_file
from cotgraph.version import __version__

ASSETS = Path(__file__).with_name("assets")
GENERATOR = b'<meta name="generator" content="cotgraph'


def write_report(
    scope: Scope, path: Path, more_charts: Sequence[Chart] = (), title: str = ""
) -> None:
    template = jinja2.Template(_read("page.html"), autoescape=True)
    page = template.render(
        title=title or ", ".join(run.folder.resolve().name for run in scope.trace_set.runs),
        version=__version__,
        style=Markup(_style()),
        import_map=Markup(to_json({"imports": _modules()})),
        data=Markup(to_json(content_of(scope, more_charts))),
        plotly=Markup(get_plotlyjs()),
        temml=Markup(_read("temml/temml.min.js")),
        temml_licence=_read("temml/LICENSE"),
    )
    write_file(path, page)


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return GENERATOR in file.read(1000)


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
