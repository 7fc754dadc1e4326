"""Turn language models' chains of thought into graphs, and measure how they reason."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cotgraph.errors import CotgraphError

if TYPE_CHECKING:
    from cotgraph.ddgae.embedder import GraphEmbedder
    from cotgraph.ddgae.files import read_graphs

__version__ = "0.1.0"

__all__ = [
    "CotgraphError",
    "GraphEmbedder",
    "read_graphs",
]

# Imported on first use: torch alone takes seconds, and `--help` needs none of these.
_HOMES: dict[str, str] = {
    "GraphEmbedder": "ddgae.embedder",
    "read_graphs": "ddgae.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cotgraph' has no attribute {name!r}")
    return getattr(import_module(f"cotgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
