"""Turn language models' chains of thought into graphs, and measure how they reason."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cotgraph.errors import CotgraphError

if TYPE_CHECKING:
    from cotgraph.runs.run import Run, open_run
    from cotgraph.topology.codebook import fit_codebook
    from cotgraph.topology.metrics import measure
    from cotgraph.traces.reading import read_traces
    from cotgraph.workflows.analyze import analyze
    from cotgraph.workflows.compare import compare
    from cotgraph.workflows.demo import demo
    from cotgraph.workflows.label import label
    from cotgraph.workflows.read import read
    from cotgraph.workflows.report import report

__version__ = "0.1.0"

__all__ = [
    "CotgraphError",
    "Run",
    "analyze",
    "compare",
    "demo",
    "fit_codebook",
    "label",
    "measure",
    "open_run",
    "read",
    "read_traces",
    "report",
]

# Imported on first use: torch alone takes seconds, and `--help` needs none of these.
_HOMES = {
    "Run": "runs.run",
    "analyze": "workflows.analyze",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "fit_codebook": "topology.codebook",
    "label": "workflows.label",
    "measure": "topology.metrics",
    "open_run": "runs.run",
    "read": "workflows.read",
    "read_traces": "traces.reading",
    "report": "workflows.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cotgraph' has no attribute {name!r}")
    return getattr(import_module(f"cotgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
