"""The names in a run's folder, and claiming it for one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cotgraph.runs.manifest import Manifest, read_manifest
from cotgraph.saving import DRAFT_ENDING, exclusive, finish_swap, require_empty

LOCK = ".lock"
TRACES = "traces.parquet"
EMPTY = "empty.parquet"
STEPS = "steps.parquet"
VALUES = "metrics.parquet"
KEYS = "keys.parquet"
ANNOTATIONS = "text/{}.parquet"
OWN_KINDS = "kinds.json"
VECTORS = "vectors"
REFITS = "refits"
DROPPED = "dropped"
THEMES = "themes.json"
REPORT = "report.html"
COMPARISON = "comparison.parquet"
THINKING_COMPARISON = "comparison-thinking.parquet"


def inspect_destination(folder: Path) -> Manifest:
    """The manifest of the run to continue, or a new one. Anything but a run is refused."""
    if manifest := read_manifest(folder):
        return manifest
    # Vectors may have been copied from another run, to save reading the traces again.
    copied = [VECTORS] if any(folder.glob(f"{VECTORS}/*/plan.json")) else []
    require_empty(folder, "a run", apart_from=copied)
    return Manifest()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the run for one command, once what an interrupted one left is finished."""
    with exclusive(folder / LOCK, folder):
        finish_swap(folder)
        yield


def remove_drafts(folder: Path) -> None:
    """Clear what a killed command was in the middle of writing."""
    draft = f".{'[0-9a-f]' * 32}{DRAFT_ENDING}"
    for place in ("", f"{VECTORS}/*/", f"{DROPPED}/"):
        for path in folder.glob(place + draft):
            path.unlink()
