"""A study's file, checked, and laid out as one cell for each model on each benchmark."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from cotgraph.errors import CotgraphError
from cotgraph.generation.options import GenerateOptions
from cotgraph.generation.questions import question_sources
from cotgraph.hashing import digest
from cotgraph.models.adapters import ADAPTER_CONFIG
from cotgraph.options import Options, first_cause
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.saving import natural_order
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.sources import find_sources

Some = TypeVar("Some", bound=Options)


class Benchmark(BaseModel, extra="forbid"):
    questions: str | None = None
    """A file. Without one, the benchmark's name says which."""
    generate: dict[str, Any] = {}


class ModelEntry(BaseModel, extra="forbid"):
    name: str
    model: str | None = None
    checkpoints: str | None = None
    traces: dict[str, str] = {}
    """By benchmark, a file that exists already."""
    baseline: str | None = None
    family: str = ""
    size: float | None = Field(None, gt=0)
    generate: dict[str, Any] = {}


class StudyFile(BaseModel, extra="forbid"):
    observer: str | None = None
    common_questions: bool = False
    analyze: dict[str, Any] = {}
    generate: dict[str, Any] = {}
    benchmarks: dict[str, Benchmark] = Field(min_length=1)
    models: list[ModelEntry] = Field(min_length=1)


@dataclass(frozen=True)
class Cell:
    benchmark: str
    name: str
    entry: ModelEntry
    group: str
    observer: str
    source: str
    """The questions to answer or, with no `generate`, the traces to grade."""
    generate: GenerateOptions | None
    run: str


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    analyze: dict[str, Any]
    common_questions: bool

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        """Pairs of groups on one benchmark: as `baseline` says, else each against the first."""
        stated = any(cell.entry.baseline for cell in self.cells)
        pairs = []
        for cell in self.cells:
            rivals = self.on_benchmark(cell.benchmark)
            if stated:
                rivals = [rival for rival in rivals if rival.entry.name == cell.entry.baseline]
            if rivals and rivals[0] is not cell:
                pairs.append((cell.group, rivals[0].group))
        return pairs

    def on_benchmark(self, benchmark: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.benchmark == benchmark]


def file_name(name: str) -> str:
    """A user's name as one harmless part of a path. Names that had to change get a hash."""
    safe = re.sub(r"[^\w.+-]+", "-", name).strip(".-")[:80]
    return safe if name and safe == name else f"{safe}-{digest(name)[:6]}".lstrip("-")


def read_plan(path: Path) -> Plan:
    try:
        study = StudyFile(**tomllib.loads(path.read_text("utf-8-sig")))
        _check_names(study)
        # The observer has its own key, and the traces are read before they are analyzed.
        if misplaced := {"model", *ReadOptions.model_fields} & set(study.analyze):
            raise CotgraphError(f"in [analyze]: {min(misplaced)} cannot be set here.")
        analyze = _checked(AnalyzeOptions, study.analyze, "analyze").given()
        cells = [cell for entry in study.models for cell in _cells(study, entry, path.parent)]
    except ValidationError as error:
        raise CotgraphError(f"{path}: {_explain(error)}") from None
    except (CotgraphError, OSError, ValueError) as error:
        raise CotgraphError(f"{path}: {error}") from None
    if AnalyzeOptions.check(analyze).borrows_codebook:
        analyze["codebook"] = _located(analyze["codebook"], path.parent)
    if analyze.get("kinds", "shipped") != "shipped":
        analyze["kinds"] = _located(analyze["kinds"], path.parent)
    return Plan(cells, analyze, study.common_questions)


def _explain(error: ValidationError) -> str:
    fault = first_cause(error)
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
    if fault["type"] != "extra_forbidden":
        return f"{key}: {fault['msg']}."
    known = [name for table in (StudyFile, ModelEntry, Benchmark) for name in table.model_fields]
    alike = get_close_matches(str(fault["loc"][-1]), known, 1)
    return f"there is no key {key}." + (f" Did you mean {alike[0]}?" if alike else "")


def _checked(kind: type[Some], given: dict[str, Any], table: str) -> Some:
    try:
        return kind.check(given)
    except CotgraphError as error:
        raise CotgraphError(f"in [{table}]: {error}") from None


def _check_names(study: StudyFile) -> None:
    names = Counter(entry.name for entry in study.models)
    for entry in study.models:
        if names[entry.name] > 1:
            raise CotgraphError(f"two models are called {entry.name}.")
        if entry.baseline and entry.baseline not in names:
            raise CotgraphError(f"the baseline {entry.baseline} is not the name of a model.")
        if unknown := set(entry.traces) - set(study.benchmarks):
            raise CotgraphError(
                f"{entry.name} has traces for {unknown.pop()}, which is not under [benchmarks]."
            )
        if bool(entry.checkpoints) == bool(entry.model or entry.traces):
            raise CotgraphError(
                f"{entry.name} needs a model, traces or both, or else only checkpoints."
            )
        if not (study.observer or entry.model or entry.checkpoints):
            raise CotgraphError(
                f"{entry.name} has no model to read its traces. Give it one, or name an observer."
            )


def _located(name: str, folder: Path) -> str:
    """Paths are relative to the study's file. What is not there may be a hub id."""
    path = folder / Path(name).expanduser()
    return str(path.resolve()) if path.exists() else name


def _models(entry: ModelEntry, folder: Path) -> dict[str, str | None]:
    if not entry.checkpoints:
        return {entry.name: entry.model and _located(entry.model, folder)}
    parent = Path(_located(entry.checkpoints, folder))
    configurations = ("config.json", ADAPTER_CONFIG)
    found = {path.parent for name in configurations for path in parent.glob(f"*/{name}")}
    if not found:
        raise CotgraphError(
            f"{entry.checkpoints} holds no checkpoints: no folder in it has a config.json or "
            f"an {ADAPTER_CONFIG}."
        )
    return {f"{entry.name}/{path.name}": str(path) for path in sorted(found, key=natural_order)}


def _cells(study: StudyFile, entry: ModelEntry, folder: Path) -> list[Cell]:
    cells = []
    for name, model in _models(entry, folder).items():
        for title, benchmark in study.benchmarks.items():
            if title in entry.traces:
                source, generate = _located(entry.traces[title], folder), None
                find_sources(source)
            elif model:
                source = _located(benchmark.questions, folder) if benchmark.questions else title
                question_sources(source)
                given = study.generate | benchmark.generate | entry.generate
                generate = _checked(GenerateOptions, {"model": model} | given, "generate")
            else:
                continue
            group = f"{title}/{name}" if len(study.benchmarks) > 1 else name
            run = file_name(title if study.observer else f"{title}.{name}")
            observer = _located(study.observer, folder) if study.observer else str(model)
            cells.append(Cell(title, name, entry, group, observer, source, generate, run))
    return cells
