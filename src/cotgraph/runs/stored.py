"""A finished run's files, as the rest of cotgraph reads them. Users get `Run` instead."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load_file

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.metrics.annotations import COLUMNS, Annotations
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import Metric, metrics_for
from cotgraph.runs import folder as names
from cotgraph.runs import upgrade
from cotgraph.runs.manifest import Codebook, read_manifest, write_manifest
from cotgraph.runs.vectors.shards import Arrays, VectorStore
from cotgraph.saving import FilePath, as_path, locate, swapping, write_file
from cotgraph.text.kinds import KINDS, KindClassifier
from cotgraph.topology.paths import Paths
from cotgraph.traces.kinds_file import fit_kinds_file

logger = logging.getLogger(__name__)

T = TypeVar("T")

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
        self._manifest, self.analysis = manifest, manifest.analysis
        self.setup = manifest.setups[self.analysis.vectors]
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
    def empty(self) -> pd.DataFrame:
        """The attempts that have no text, with the columns of `traces`."""
        return self.table(names.EMPTY) if self.has(names.EMPTY) else self.traces.iloc[:0]

    @cached_property
    def steps(self) -> pd.DataFrame:
        return self.table(names.STEPS)

    @cached_property
    def offsets(self) -> Integers:
        """The row of `steps` at which each trace begins, and then the number of rows."""
        return np.append(np.flatnonzero(self.steps["step"] == 0), len(self.steps))

    @cached_property
    def split(self) -> SplitTraces:
        return SplitTraces(self.traces, self.steps, self.offsets, self.kinds, self._annotations)

    def _annotations(self) -> Annotations:
        tables = {name: self.table(names.ANNOTATIONS.format(name)) for name in COLUMNS}
        return Annotations(self.kinds, **tables)

    def own_classifier(self) -> KindClassifier | None:
        """The one that --kinds fitted."""
        remedy = "Run analyze again with --kinds."
        fitted = self.analysis.own_kinds
        return self.load(names.OWN_KINDS, KindClassifier.load, remedy) if fitted else None

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each codebook and trace."""
        return self.table(names.VALUES)

    @cached_property
    def tokens(self) -> Integers:
        """For each trace, the tokens of its steps."""
        return np.add.reduceat(self.steps["tokens"].to_numpy(np.int64), self.offsets[:-1])

    @cached_property
    def centroid_sets(self) -> Integers:
        """For each trace, which of a codebook's sets of centroids it belongs to."""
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

    def metrics_of(self, codebook: Codebook) -> pd.DataFrame:
        """A row for each trace, in the order of `traces`."""
        rows = (self.metrics["layer"] == codebook.layer) & (self.metrics["k"] == codebook.k)
        return self.metrics[rows].reset_index(drop=True)

    def comparison(self, name: str = names.COMPARISON) -> pd.DataFrame | None:
        """The one that `analyze` stored. A run of one group has none."""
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

    def table(self, name: str) -> pd.DataFrame:
        """One of the run's Parquet files."""
        if content := self._upgraded.get(name):
            return pd.read_parquet(BytesIO(content))
        return self.load(name, pd.read_parquet)

    def record(self, name: str, remedy: str = _REBUILD) -> Any:
        """One of the run's JSON files."""
        content = self._upgraded.get(name)
        return self.load(name, lambda path: json.loads(content or path.read_bytes()), remedy)

    def load(self, name: str, read: Callable[[Path], T], remedy: str = _REBUILD) -> T:
        """What `read` makes of one of the run's files."""
        self._reopened()
        try:
            return read(self.locate(name))
        except (OSError, ValueError, SafetensorError) as error:
            raise CotgraphError(f"{self.folder / name} is missing or damaged. {remedy}") from error

    def _reopened(self) -> "RunFolder":
        now = RunFolder(self.folder, self._draft)
        if now.analysis.id != self.analysis.id:
            raise CotgraphError(f"{self.folder} was analyzed again after it was opened. Reopen it.")
        return now

    @cached_property
    def _upgraded(self) -> dict[str, bytes]:
        """Brings an older run up to date. Gives the new files that could not be stored, by name."""
        if self._reopened().analysis.tables_format == upgrade.RUN.number:
            return {}
        files = upgrade.run_files(self.folder, self.analysis.model_dump(), self.setup, self.load)
        with suppress(CotgraphError), names.locked(self.folder):  # It may be read-only, or held.
            now = self._reopened()
            if now.analysis.tables_format < upgrade.RUN.number:
                now.analysis.tables_format = upgrade.RUN.number
                with swapping(self.folder) as draft:
                    for name, content in files.items():
                        write_file(draft / name, content)
                    write_manifest(draft, now._manifest)
                logger.info(f"{self.folder} is upgraded to format {upgrade.RUN.number}.")
            return {}
        return files


def open_with_shared_codebook(folder: FilePath) -> RunFolder:
    """A run whose nodes mean the same in every group."""
    run = RunFolder(folder)
    if run.analysis.per_group:
        raise CotgraphError(
            f"{run.folder} has a codebook for each group, and this needs a shared one. Analyze it "
            "again with --codebook shared; no trace is read again."
        )
    return run


def own_classifier(choice: str | None, run: RunFolder | None) -> KindClassifier | None:
    """One fitted on the file that --kinds names, else the run's. None means the shipped one."""
    if choice is None:
        return run.own_classifier() if run else None
    return None if choice == "shipped" else fit_kinds_file(choice)


def _listing(codebooks: list[Codebook]) -> str:
    return "; ".join(f"depth {book.depth:g} (layer {book.layer}), k {book.k}" for book in codebooks)
