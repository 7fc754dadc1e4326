"""Turn language models' chains of thought into graphs, and measure how they reason."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cotgraph.errors import CotgraphError
from cotgraph.version import __version__ as __version__

if TYPE_CHECKING:
    from cotgraph.ddgae.embedder import GraphEmbedder
    from cotgraph.ddgae.files import read_graphs
    from cotgraph.studies.running import study
    from cotgraph.topology.codebook import fit_codebook
    from cotgraph.topology.metrics import measure
    from cotgraph.traces.reading import read_traces
    from cotgraph.training.callback import ReasoningCallback
    from cotgraph.training.finetuning import finetune
    from cotgraph.workflows.analyze import analyze
    from cotgraph.workflows.compare import compare
    from cotgraph.workflows.demo import demo
    from cotgraph.workflows.generate import generate, grade
    from cotgraph.workflows.label import label
    from cotgraph.workflows.learn import embed, predict, select
    from cotgraph.workflows.read import read
    from cotgraph.workflows.report import report
    from cotgraph.workflows.run import Run, open_run

__all__ = [
    "CotgraphError",
    "GraphEmbedder",
    "ReasoningCallback",
    "Run",
    "analyze",
    "compare",
    "demo",
    "embed",
    "finetune",
    "fit_codebook",
    "generate",
    "grade",
    "label",
    "measure",
    "open_run",
    "predict",
    "read",
    "read_graphs",
    "read_traces",
    "report",
    "select",
    "study",
]

# Imported on first use: torch alone takes seconds, and `--help` needs none of these.
_HOMES = {
    "GraphEmbedder": "ddgae.embedder",
    "ReasoningCallback": "training.callback",
    "Run": "workflows.run",
    "analyze": "workflows.analyze",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "embed": "workflows.learn",
    "finetune": "training.finetuning",
    "fit_codebook": "topology.codebook",
    "generate": "workflows.generate",
    "grade": "workflows.generate",
    "label": "workflows.label",
    "measure": "topology.metrics",
    "open_run": "workflows.run",
    "predict": "workflows.learn",
    "read": "workflows.read",
    "read_graphs": "ddgae.files",
    "read_traces": "traces.reading",
    "report": "workflows.report",
    "select": "workflows.learn",
    "study": "studies.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cotgraph' has no attribute {name!r}")
    return getattr(import_module(f"cotgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
