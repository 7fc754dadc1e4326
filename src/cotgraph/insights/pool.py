"""The traces of one run or several as one table, joined on depth and k."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.errors import CotgraphError
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import Runs, StoredRun
from cotgraph.topology.compiled import METRICS
from cotgraph.topology.metrics import UNIT_BEARING, metric_values_by_part, node_distances
from cotgraph.topology.paths import Paths


class Setting(NamedTuple):
    depth: float
    k: int


def main_setting(settings: Sequence[tuple[float, int]]) -> Setting:
    """The one to show first: nearest the paper's depth, and then its k."""
    return Setting(
        *min(settings, key=lambda setting: (abs(setting[0] - 0.9), abs(setting[1] - 200)))
    )


def chosen_codebook(run: StoredRun, depth: float | None, k: int | None) -> Codebook:
    """The main one of those that fit."""
    fitting = {(book.depth, book.k): book for book in run.matching(depth=depth, k=k)}
    return fitting[main_setting(list(fitting))]


@dataclass(frozen=True)
class Graphs:
    """Every pooled trace's graph under one setting."""

    paths: Paths
    values: NDArray[np.float64]
    """(traces, metrics)."""
    parts: NDArray[np.int64]
    """For each trace, which of `centroids` its nodes refer to."""
    centroids: list[NDArray[np.float32]]
    origins: list[tuple[str, int]]
    """For each of `centroids`, its codebook's hash and its place in that codebook."""

    @cached_property
    def walks(self) -> Paths:
        return self.paths.walks()

    @cached_property
    def _distances(self) -> list[NDArray[np.float64]]:
        return [node_distances(centroids) for centroids in self.centroids]

    def measure(self, paths: Paths, traces: NDArray[np.int64]) -> NDArray[np.float64]:
        """The metrics of paths that were made from these traces' own."""
        return metric_values_by_part(paths, self.parts[traces], self._distances)


class Pool:
    def __init__(self, runs: Sequence[StoredRun]) -> None:
        if not runs:
            raise CotgraphError("Name at least one run.")
        self.runs = list({run.folder.resolve(): run for run in runs}.values())
        self.settings = _common_settings(self.runs)
        self.main_setting = main_setting(self.settings)
        self.traces = _joined_traces(self.runs)
        self.groups: list[str] = list(self.traces["group"].unique())
        self.one_observer = len({run.analysis.observer.revision for run in self.runs}) == 1
        self.metrics = [name for name in METRICS if self.one_observer or name not in UNIT_BEARING]
        self.notes = self._caveats()
        self._graphs: dict[Setting, Graphs] = {}

    def _caveats(self) -> list[str]:
        notes = []
        if not self.one_observer:
            notes.append(
                "These runs have different observers, so diameter, path_length and small_world, "
                "which are in an observer's own units, are left out. Use their hop forms."
            )
        if len({run.analysis.settings["split"] for run in self.runs}) > 1:
            notes.append(
                "These runs split their steps differently, which alone changes every metric."
            )
        return notes

    def graphs(self, setting: Setting) -> Graphs:
        if setting not in self._graphs:
            self._graphs[setting] = self._join_graphs(setting)
        return self._graphs[setting]

    def _join_graphs(self, setting: Setting) -> Graphs:
        centroids: dict[tuple[str, int], NDArray[np.float32]] = {}
        nodes, values, parts = [], [], []
        for run in self.runs:
            codebook = run.codebook(depth=setting.depth, k=setting.k)
            own = {
                (codebook.hash, at): one for at, one in enumerate(run.arrays(codebook)["centroids"])
            }
            centroids |= own  # Runs that share a codebook share its nodes.
            parts.append(np.array([list(centroids).index(origin) for origin in own])[run.parts])
            nodes.append(run.paths(codebook).nodes)
            values.append(run.metrics_of(codebook)[list(METRICS)].to_numpy(float))
        lengths = np.concatenate([np.diff(run.offsets) for run in self.runs])
        return Graphs(
            Paths.of_lengths(np.concatenate(nodes), lengths),
            np.concatenate(values),
            np.concatenate(parts),
            list(centroids.values()),
            list(centroids),
        )

    def distances_to_centroids(self, setting: Setting) -> NDArray[np.float32]:
        return np.concatenate(
            [
                run.arrays(run.codebook(depth=setting.depth, k=setting.k))["distances"]
                for run in self.runs
            ]
        )

    def step_texts(self, rows: NDArray[np.int64]) -> list[str]:
        texts = np.empty(len(rows), object)
        first = 0
        for run in self.runs:
            own = (rows >= first) & (rows < first + len(run.steps))
            texts[own] = np.array(run.step_texts(rows[own] - first), object)
            first += len(run.steps)
        return list(texts)


def open_pool(runs: Sequence[Runs]) -> Pool:
    lists = ([run] if isinstance(run, str | os.PathLike) else run for run in runs)
    return Pool([StoredRun(run) for some in lists for run in some])


def _common_settings(runs: Sequence[StoredRun]) -> list[Setting]:
    offered = [{Setting(book.depth, book.k) for book in run.analysis.codebooks} for run in runs]
    if common := set.intersection(*offered):
        return sorted(common)
    listing = "; ".join(
        f"{run.folder} has " + ", ".join(f"depth {depth:g} k {k}" for depth, k in sorted(settings))
        for run, settings in zip(runs, offered, strict=True)
    )
    raise CotgraphError(
        f"These runs have no depth and k in common: {listing}. Analyze them with the same --depth "
        "and --k. A sentence observer is always at depth 1."
    )


def _joined_traces(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """A group whose name is in several runs gets its run's name before it."""
    uses = Counter(group for run in runs for group in run.analysis.groups)
    names = [run.folder.resolve().name for run in runs]
    if len(set(names)) < len(names):
        names = [str(run.folder) for run in runs]
    tables = []
    for run, name in zip(runs, names, strict=True):
        renamed = {group: f"{name}/{group}" for group in run.analysis.groups if uses[group] > 1}
        tables.append(run.traces.assign(group=run.traces["group"].replace(renamed)))
    return pd.concat(tables, ignore_index=True)
