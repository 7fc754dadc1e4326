"""The traces of some files or runs as one table, with their steps, graphs and metrics."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.answers.grades import correctness
from cotgraph.arrays import Floats
from cotgraph.errors import CotgraphError
from cotgraph.metrics.annotations import Annotations
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.measuring import values_of
from cotgraph.metrics.phrases import phrase_metrics
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import metrics_for
from cotgraph.options import Options, PartChoice, spread
from cotgraph.progress import progress_bar
from cotgraph.runs.codebooks import DepthAndK, chosen_codebook, main_setting
from cotgraph.runs.manifest import Codebook, read_manifest
from cotgraph.runs.refits import affordable_refits, refitted
from cotgraph.runs.stored import RunFolder, own_classifier
from cotgraph.saving import as_path
from cotgraph.text.kinds import KindClassifier, shipped_classifier
from cotgraph.topology.graphs import Graphs
from cotgraph.topology.paths import Paths
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.traces.options import StepOptions
from cotgraph.traces.reading import Reading, read_sources
from cotgraph.traces.sources import Inputs


class TraceSet(SplitTraces):
    """What the features work on. Runs bring their graphs, and files have only their text."""

    def __init__(
        self, split: SplitTraces, runs: Sequence[RunFolder] = (), empty: pd.DataFrame | None = None
    ) -> None:
        super().__init__(**{field.name: getattr(split, field.name) for field in fields(split)})
        self.runs = list(runs)
        self.empty = self.traces.iloc[:0] if empty is None else empty
        """The attempts that have no text, and so no steps."""
        self.seed = runs[0].seed if runs else 0
        self.settings = _common_settings(runs) if runs else []
        self.groups: list[str] = list(self.traces["group"].unique())
        self.one_observer = len({run.analysis.observer.revision for run in runs}) <= 1
        self.metrics = {
            name: metric
            for name, metric in metrics_for(self.kinds, graphs=bool(runs)).items()
            if self.one_observer or not metric.is_observers_own
        }
        self._graphs: dict[tuple[DepthAndK, int], Graphs] = {}
        self._values: dict[tuple[DepthAndK | None, PartChoice, int], pd.DataFrame] = {}

    @classmethod
    def of_runs(cls, runs: Sequence[RunFolder]) -> Self:
        """Their traces end to end, with the depths and values of k that all of them have."""
        runs = list({run.folder.resolve(): run for run in runs}.values())
        empty = _joined_tables(runs, [run.empty for run in runs])
        return cls(runs[0].split if len(runs) == 1 else _joined(runs), runs, empty)

    @classmethod
    def of_reading(cls, reading: Reading, classifier: KindClassifier | None = None) -> Self:
        traces, classifier = reading.traces, classifier or shipped_classifier()
        split = SplitTraces.of(traces, reading.spans, classifier, never_left_thinking(traces))
        return cls(split, empty=reading.empty)

    @property
    def main_setting(self) -> DepthAndK:
        """The depth and k to show first."""
        return main_setting(self.settings)

    @property
    def notes(self) -> list[str]:
        """What had to be left out to join the runs, or could mislead."""
        notes = []
        if not self.one_observer:
            left_out = ", ".join(name for name in metrics_for(()) if name not in self.metrics)
            notes.append(
                f"These runs have different observers, so {left_out}, which are in an observer's "
                "own units, are left out. Their forms in hops remain, and words."
            )
        if len({run.analysis.settings.split for run in self.runs}) > 1:
            notes.append(
                "These runs split their steps differently, which alone changes every metric."
            )
        if not self.kinds:
            notes.append("These runs have different kinds of sentence, so those are left out.")
        return notes

    @cached_property
    def has_thinking(self) -> bool:
        """Whether any trace tells its thinking from its reply."""
        return bool(self.thinks.any())

    @cached_property
    def thinks(self) -> NDArray[np.bool_]:
        """Which traces do."""
        in_thinking = (self.steps["part"] == "thinking").to_numpy(bool)
        return np.logical_or.reduceat(in_thinking, self.offsets[:-1])

    @cached_property
    def correct(self) -> Floats:
        """For each trace 1 or 0: its label, or else its grade against the gold. NaN is unknown."""
        return correctness(self.traces, never_left_thinking(self.traces))

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """The traces and then the empty attempts, with each one's `accuracy`: 1, 0 or NaN."""
        of_empty = self.empty["correct"].to_numpy(float, na_value=np.nan)
        table = pd.concat([self.traces, self.empty], ignore_index=True)
        return table.assign(accuracy=np.append(self.correct, of_empty))

    def with_column(self, *names: str | None) -> pd.DataFrame:
        """The traces, with `correct` filled in by grading if that is one of the names."""
        if "correct" not in names:
            return self.traces
        return self.traces.assign(correct=self.correct).astype({"correct": "boolean"})

    @cached_property
    def refits(self) -> int:
        """How many codebooks a graph metric is averaged over, unless the user says."""
        if not self.runs or (count := affordable_refits(self.runs)) == 1:
            return 1
        try:
            self.graphs(self.main_setting, 1)
        except CotgraphError:  # The vectors were discarded.
            return 1
        return count

    def graphs(self, setting: DepthAndK, refit: int = 0) -> Graphs:
        """Refit 0 is the runs' own codebook."""
        if (setting, refit) not in self._graphs:
            centroids: list[NDArray[np.float32]] = []
            nodes, sets = {}, {}
            for codebook, sharers in self._sharers(setting).items():
                for run, arrays in zip(sharers, refitted(sharers, codebook, refit), strict=True):
                    nodes[run], sets[run] = arrays["nodes"], run.centroid_sets + len(centroids)
                centroids.extend(arrays["centroids"])
            paths = Paths(np.concatenate([nodes[run] for run in self.runs]), self.offsets)
            in_order = np.concatenate([sets[run] for run in self.runs])
            self._graphs[setting, refit] = Graphs(paths, centroids, in_order)
        return self._graphs[setting, refit]

    def choose(
        self, setting: DepthAndK | None = None, part: PartChoice = "all", refit: int = 0
    ) -> ChosenSteps:
        """Each trace's steps in that part, if it has any. A `setting` adds their graphs."""
        return ChosenSteps.of(self, setting and self.graphs(setting, refit), part)

    def values(
        self, setting: DepthAndK | None = None, part: PartChoice = "all", refits: int | None = 1
    ) -> pd.DataFrame:
        """A row for each trace and a column for each metric, averaged over `refits` codebooks.

        None is the default number. With no `setting`, metrics that need a codebook are left out.
        """
        table = self.measured(None, part, 0)
        if setting:
            draws, refits = [], refits or self.refits
            with progress_bar("Refitting", refits, "codebooks", show=refits > 1) as advance:
                for refit in range(refits):
                    draws.append(self.measured(setting, part, refit))
                    advance()
            table = table.join(pd.concat(draws).groupby(level=0).mean())
        return table[[name for name in self.metrics if name in table]]

    def measured(self, setting: DepthAndK | None, part: PartChoice, refit: int) -> pd.DataFrame:
        """The metrics of one codebook or, with no `setting`, those that need none."""
        if (key := (setting, part, refit)) not in self._values:
            wanted = {
                name: metric
                for name, metric in self.metrics.items()
                if (metric.needs == "codebook") == bool(setting)
            }
            values = values_of(self.choose(*key), wanted.values())
            self._values[key] = pd.DataFrame(values, columns=list(wanted))
        return self._values[key]

    def origins(self, setting: DepthAndK) -> list[tuple[str, int]]:
        """For each of the graphs' sets of centroids, its codebook's hash and its place there."""
        return [
            (codebook.hash, number)
            for codebook, sharers in self._sharers(setting).items()
            for number in range(len(sharers[0].arrays(codebook)["centroids"]))
        ]

    def _sharers(self, setting: DepthAndK) -> dict[Codebook, list[RunFolder]]:
        sharers = defaultdict(list)
        for run in self.runs:
            sharers[chosen_codebook(run, *setting)].append(run)
        return sharers

    def distances_to_centroids(self, setting: DepthAndK) -> NDArray[np.float32]:
        arrays = (run.arrays(chosen_codebook(run, *setting)) for run in self.runs)
        return np.concatenate([of_run["distances"] for of_run in arrays])


def open_trace_set(sources: Sequence[Inputs], options: Options | None = None) -> TraceSet:
    """Runs with their graphs or, if any source is not a run, the text of them all.

    Of `options`, those that concern reading, kinds and phrases are heeded. One that changes how
    traces are read, such as `limit`, has a run read as a file is.
    """
    if not (sources := spread(sources)):
        raise CotgraphError("Name at least one file of traces, or a run.")
    heeded = {*StepOptions.model_fields, "kinds", "phrase"}
    given = (options or Options()).model_dump(include=heeded, exclude_unset=True, exclude_none=True)
    phrases = given.pop("phrase", ())
    if all(map(_is_run, sources)) and not given:
        trace_set = TraceSet.of_runs([RunFolder(source) for source in sources])
    else:
        classifier = own_classifier(given.pop("kinds", None), None)
        trace_set = TraceSet.of_reading(read_sources(sources, StepOptions(**given)), classifier)
    trace_set.metrics |= phrase_metrics(phrases)
    return trace_set


def _is_run(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and bool(read_manifest(as_path(source, "A run")))


def _joined(runs: Sequence[RunFolder]) -> SplitTraces:
    columns = ["start", "end", "tokens", "part", "either_part"]
    steps = pd.concat([run.steps[columns] for run in runs], ignore_index=True)
    lengths = np.concatenate([[0], *(np.diff(run.offsets) for run in runs)])
    kinds = runs[0].kinds if len({run.kinds for run in runs}) == 1 else ()

    def annotations() -> Annotations:
        pieces = [run.split.annotations for run in runs]
        return Annotations.joined(pieces, [len(run.traces) for run in runs])

    traces = _joined_tables(runs, [run.traces for run in runs])
    return SplitTraces(traces, steps, lengths.cumsum(), kinds, annotations)


def _common_settings(runs: Sequence[RunFolder]) -> list[DepthAndK]:
    offered = [{DepthAndK(book.depth, book.k) for book in run.analysis.codebooks} for run in runs]
    if common := set.intersection(*offered):
        return sorted(common)
    listing = "; ".join(
        f"{run.folder} has {' and '.join(map(str, sorted(settings)))}"
        for run, settings in zip(runs, offered, strict=True)
    )
    lowest = min(setting.k for settings in offered for setting in settings)
    raise CotgraphError(
        f"These runs have no depth and k in common: {listing}. Analyze each with --k {lowest} and "
        f"the same --depth, or the others with --codebook {runs[0].folder}. A sentence observer is "
        "always at depth 1."
    )


def _joined_tables(runs: Sequence[RunFolder], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A table of each run's, end to end. A group whose name is in several gets its run's too."""
    uses = Counter(group for run in runs for group in run.analysis.groups)
    names = [run.folder.resolve().name for run in runs]
    if len(set(names)) < len(names):
        names = [str(run.folder) for run in runs]
    joined = []
    for run, name, table in zip(runs, names, tables, strict=True):
        renamed = {group: f"{name}/{group}" for group in run.analysis.groups if uses[group] > 1}
        joined.append(table.assign(group=table["group"].replace(renamed)))
    return pd.concat(joined, ignore_index=True)
