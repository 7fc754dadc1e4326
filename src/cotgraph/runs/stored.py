"""A finished run's files, as the rest of cotgraph reads them. Users get `Run` instead.

What an older run lacks, such as parts or a newer metric, is computed in memory when asked for.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.metrics.annotations import COLUMNS, Annotations
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.measuring import typed_table, values_of
from cotgraph.metrics.split import SplitTraces, annotate_all, spans_of, step_parts
from cotgraph.metrics.table import Metric, metrics_for
from cotgraph.runs import folder as names
from cotgraph.runs.manifest import Codebook, read_manifest
from cotgraph.runs.vectors.shards import Arrays
from cotgraph.runs.vectors.store import VectorStore
from cotgraph.saving import FilePath, as_path, locate
from cotgraph.text.kinds import KINDS, KindClassifier, shipped_classifier
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths
from cotgraph.traces.cutoffs import never_left_thinking

T = TypeVar("T")
Runs = FilePath | Sequence[FilePath]

_REBUILD = "Run analyze again to rebuild it from the stored vectors."


class RunFolder:
    """With a `draft`, this is the analysis that is being built there."""

    def __init__(self, folder: FilePath, draft: Path | None = None) -> None:
        self.folder = as_path(folder, "A run, which `analyze` makes from traces,")
        self._draft = draft
        manifest = read_manifest(draft or self.folder)
        if not self.folder.exists():
            raise CotgraphError(f"{self.folder} does not exist. Name the folder of a run.")
        if manifest is None:
            raise CotgraphError(f"{self.folder} is not a run. Make one with `cotgraph analyze`.")
        if manifest.analysis is None:
            raise CotgraphError(
                f"{self.folder} is unfinished. Run the same analyze command again to resume."
            )
        self.analysis = manifest.analysis
        self._arrays: dict[Codebook, Arrays] = {}

    @property
    def seed(self) -> int:
        return self.analysis.settings.seed

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(self.analysis.own_kinds or KINDS)

    @property
    def metric_table(self) -> dict[str, Metric]:
        return metrics_for(self.kinds)

    @cached_property
    def traces(self) -> pd.DataFrame:
        return self.load(names.TRACES, pd.read_parquet)

    @cached_property
    def steps(self) -> pd.DataFrame:
        steps = self.load(names.STEPS, pd.read_parquet)
        if "part" in steps:
            return steps
        spans = spans_of(steps, _offsets(steps))
        return steps.join(step_parts(self.traces["text"], spans, never_left_thinking(self.traces)))

    @cached_property
    def offsets(self) -> Integers:
        """The row of `steps` at which each trace begins, and then the number of rows."""
        return _offsets(self.steps)

    @cached_property
    def split(self) -> SplitTraces:
        return SplitTraces(self.traces, self.steps, self.offsets, self.kinds, self._annotations)

    def _annotations(self) -> Annotations:
        files = {name: names.ANNOTATIONS.format(name) for name in COLUMNS}
        if all(map(self.has, files.values())):
            tables = {name: self.load(file, pd.read_parquet) for name, file in files.items()}
            if all(set(COLUMNS[name]) <= set(table) for name, table in tables.items()):
                return Annotations(self.kinds, **tables)
        classifier = self.own_classifier() or shipped_classifier()
        spans = spans_of(self.steps, self.offsets)
        return annotate_all(self.traces, spans, classifier, never_left_thinking(self.traces))

    def own_classifier(self) -> KindClassifier | None:
        """The one that --kinds fitted."""
        remedy = "Run analyze again with --kinds."
        own = self.analysis.own_kinds
        return self.load(names.OWN_KINDS, KindClassifier.load, remedy) if own else None

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each codebook and trace."""
        stored = self.load(names.VALUES, pd.read_parquet)
        if not (lacking := [one for one in self.metric_table.values() if one.name not in stored]):
            return stored
        wholes = (ChosenSteps.of(self.split, self.graphs(book)) for book in self.analysis.codebooks)
        values = np.concatenate([values_of(chosen, lacking) for chosen in wholes])
        return stored.join(typed_table(values, lacking))

    @cached_property
    def tokens(self) -> Integers:
        """For each trace, the tokens of its steps."""
        return np.add.reduceat(self.steps["tokens"].to_numpy(np.int64), self.offsets[:-1])

    @cached_property
    def centroid_sets(self) -> Integers:
        """For each trace, which of a codebook's sets of centroids is its own."""
        groups = pd.Index(self.analysis.groups).get_indexer(pd.Index(self.traces["group"]))
        return groups if self.analysis.per_group else np.zeros_like(groups)

    @cached_property
    def traces_hash(self) -> str:
        return digest(*self.traces["trace_id"], self.offsets.tobytes())

    def matching(
        self, layer: int | None = None, k: int | None = None, depth: float | None = None
    ) -> list[Codebook]:
        codebooks = self.analysis.codebooks
        found = [
            codebook
            for codebook in codebooks
            if layer in (None, codebook.layer)
            and k in (None, codebook.k)
            and depth in (None, codebook.depth)
        ]
        if not found:
            raise CotgraphError(f"{self.folder} has no such codebook, only {_listing(codebooks)}.")
        return found

    def codebook(
        self, layer: int | None = None, k: int | None = None, depth: float | None = None
    ) -> Codebook:
        found = self.matching(layer, k, depth)
        if len(found) > 1:
            raise CotgraphError(f"Say which depth and k: {self.folder} has {_listing(found)}.")
        return found[0]

    def codebook_with(self, codebook_hash: str) -> Codebook | None:
        return next((book for book in self.analysis.codebooks if book.hash == codebook_hash), None)

    def arrays(self, codebook: Codebook) -> Arrays:
        """`centroids` (sets, k, width), and for each step `nodes` and `distances`."""
        if codebook not in self._arrays:
            self._arrays[codebook] = self.load(codebook.file, load_file)
        return self._arrays[codebook]

    def paths(self, codebook: Codebook) -> Paths:
        return Paths(self.arrays(codebook)["nodes"], self.offsets)

    def graphs(self, codebook: Codebook) -> Graphs:
        centroids = list(self.arrays(codebook)["centroids"])
        return Graphs(self.paths(codebook), centroids, self.centroid_sets)

    def metrics_of(self, codebook: Codebook) -> pd.DataFrame:
        """A row for each trace, in the order of `traces`."""
        own = (self.metrics["layer"] == codebook.layer) & (self.metrics["k"] == codebook.k)
        return self.metrics[own].reset_index(drop=True)

    def comparison(self, name: str = names.COMPARISON) -> pd.DataFrame | None:
        """One that the report shows. A run of one group has none."""
        return self.load(name, pd.read_parquet) if self.has(name) else None

    def locate(self, name: str) -> Path:
        """Where to read one of the run's files."""
        return locate(self.folder, name, self._draft)

    def destination(self, name: str) -> Path:
        """Where to write one, for whoever holds the run's lock."""
        return (self._draft or self.folder) / name

    def has(self, name: str) -> bool:
        return self.locate(name).exists()

    def store(self) -> VectorStore:
        keys = self.load(names.KEYS, pd.read_parquet)["key"].tolist()
        return VectorStore(self.folder / names.VECTORS / self.analysis.vectors, keys, self.offsets)

    def load(self, name: str, read: Callable[[Path], T], remedy: str = _REBUILD) -> T:
        if RunFolder(self.folder, self._draft).analysis.id != self.analysis.id:
            raise CotgraphError(f"{self.folder} was analyzed again after it was opened. Reopen it.")
        try:
            return read(self.locate(name))
        except (OSError, ValueError, SafetensorError) as error:
            raise CotgraphError(f"{self.folder / name} is missing or damaged. {remedy}") from error


def open_lender(folder: FilePath) -> RunFolder:
    """A run whose observer and codebook are to serve other traces."""
    lender = RunFolder(folder)
    if lender.analysis.per_group:
        raise CotgraphError(f"{lender.folder} has a codebook for each group. Name a shared one.")
    return lender


def _listing(codebooks: list[Codebook]) -> str:
    return "; ".join(f"depth {book.depth:g} (layer {book.layer}), k {book.k}" for book in codebooks)


def _offsets(steps: pd.DataFrame) -> Integers:
    return np.append(np.flatnonzero(steps["step"] == 0), len(steps))
