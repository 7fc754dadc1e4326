"""The stages of an analysis into one folder. Only the last needs torch, so text is told first."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.runs.folder import inspect_destination, locked, remove_drafts
from cotgraph.runs.manifest import Analysis, write_manifest
from cotgraph.runs.options import INHERITED_OPTIONS, AnalyzeOptions
from cotgraph.runs.stored import RunFolder, open_with_shared_codebook, own_classifier
from cotgraph.runs.trace_set import TraceSet
from cotgraph.text.kinds import KindClassifier
from cotgraph.traces.reading import Reading


class RunBuilder:
    """Call `trace_set`, and then `building` inside `claimed`. Nothing is written before that."""

    def __init__(self, folder: Path, given: AnalyzeOptions) -> None:
        self.folder, self.manifest = folder, inspect_destination(folder)
        self.options, self._codebook_run = _inherit(given, folder, self.manifest.analysis)
        self._source_groups: dict[str, str] = {}
        self._classifier: KindClassifier | None = None

    def trace_set(self, reading: Reading) -> TraceSet:
        """The traces with the run's kinds, and with the steps that it has for them already.

        So a trace stays as it was read, whichever version of the splitter comes later.
        """
        earlier = RunFolder(self.folder) if self.manifest.analysis else None
        with_kinds = earlier if earlier and earlier.analysis.own_kinds else self._codebook_run
        self._classifier = own_classifier(self.options.kinds, with_kinds)
        self._source_groups = reading.source_groups
        for run in filter(None, (self._codebook_run, earlier)):
            if run.setup.split == self.options.split:
                with suppress(CotgraphError):  # A damaged run is about to be rebuilt.
                    reading = _with_steps_of(RunFolder(run.folder), reading)
        return TraceSet.of_reading(reading, self._classifier)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder's lock. From here on it is a run, finished or not."""
        with locked(self.folder):
            remove_drafts(self.folder)
            self.manifest = inspect_destination(self.folder)
            self.manifest.source_groups |= self._source_groups
            write_manifest(self.folder, self.manifest)
            yield

    @contextmanager
    def building(self, traces: TraceSet) -> Iterator[RunFolder]:
        """The new analysis as a draft, which replaces the old one when the block ends."""
        from cotgraph.runs.building import building
        from cotgraph.runs.preparing import prepare

        prepared = prepare(self.options, self.manifest, self._codebook_run)
        with building(self.folder, self.manifest, traces, prepared, self._classifier) as draft:
            yield draft


def _with_steps_of(run: RunFolder, reading: Reading) -> Reading:
    stored = dict(zip(map(digest, run.traces["text"]), run.split.spans(), strict=True))
    texts = map(digest, reading.traces["text"])
    return replace(reading, spans=list(map(stored.get, texts, reading.spans)))


def _inherit(
    options: AnalyzeOptions, folder: Path, earlier: Analysis | None
) -> tuple[AnalyzeOptions, RunFolder | None]:
    """The options, filled in from --codebook or else from the run; and whose codebook to use."""
    given = options.given()
    if options.borrows_codebook:
        if not Path(options.codebook).is_dir():
            raise CotgraphError(
                f"--codebook takes shared, per-group or a run's folder, not {options.codebook!r}."
            )
        run = open_with_shared_codebook(options.codebook)
        inherited = _inherited_from(run.analysis) | {
            "depth": sorted({codebook.depth for codebook in run.analysis.codebooks}),
            "k": sorted({codebook.k for codebook in run.analysis.codebooks}),
        }
        return AnalyzeOptions.check(inherited | given), run
    inherited = _inherited_from(earlier) if earlier else {}
    options = AnalyzeOptions.check(inherited | given)
    if earlier and options.borrows_codebook:  # The run has a copy, wherever the original now is.
        inherited["discard_vectors"] = earlier.settings.discard_vectors
        return AnalyzeOptions.check(inherited | given), RunFolder(folder)
    if options.discard_vectors:
        raise CotgraphError(
            "--discard-vectors needs --codebook RUN, since a codebook is fitted on the vectors."
        )
    return options, None


def _inherited_from(analysis: Analysis) -> dict[str, Any]:
    inherited = analysis.settings.model_dump(include=set(INHERITED_OPTIONS))
    if analysis.observer.kind == "sentence":
        del inherited["depth"]  # It had none, so another observer starts from the default.
    return inherited | {"model": analysis.observer.name}
