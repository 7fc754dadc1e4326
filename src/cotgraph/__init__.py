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

__version__ = "0.1.0"

__all__ = [
    "CotgraphError",
    "Run",
    "analyze",
    "fit_codebook",
    "measure",
    "open_run",
    "read_traces",
]

# Imported on first use: torch alone takes seconds, and `--help` needs none of these.
_HOMES = {
    "Run": "runs.run",
    "analyze": "workflows.analyze",
    "fit_codebook": "topology.codebook",
    "measure": "topology.metrics",
    "open_run": "runs.run",
    "read_traces": "traces.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cotgraph' has no attribute {name!r}")
    return getattr(import_module(f"cotgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
