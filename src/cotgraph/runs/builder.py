"""The stages of an analysis into one folder. Nothing here needs torch until `building`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cotgraph.runs.folder import inspect_destination, locked
from cotgraph.runs.kinds import own_classifier
from cotgraph.runs.manifest import write_manifest
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.traces.reading import Reading


class RunBuilder:
    def __init__(self, folder: Path, options: AnalyzeOptions) -> None:
        from cotgraph.runs.preparing import inherit_options

        self.folder, self.manifest = folder, inspect_destination(folder)
        self.options, self._lender = inherit_options(options, folder, self.manifest)

    def trace_set(self, reading: Reading) -> TraceSet:
        has_kinds = self.manifest.analysis and self.manifest.analysis.own_kinds
        run = RunFolder(self.folder) if has_kinds else self._lender
        self._reading, self._kinds = reading, own_classifier(self.options.kinds, run)
        return TraceSet.of_reading(reading, self._kinds)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with locked(self.folder):
            write_manifest(self.folder, inspect_destination(self.folder))
            yield

    @contextmanager
    def building(self, traces: TraceSet) -> Iterator[RunFolder]:
        from cotgraph.runs.building import building
        from cotgraph.runs.preparing import prepare

        prepared = prepare(self.options, self.folder, self.manifest, self._lender)
        with building(self.folder, self._reading, prepared, self.options, self._kinds) as run:
            yield run
