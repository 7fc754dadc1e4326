"""Doing a study's work: traces for every cell, then the runs, then one comparison and report."""

import gc
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from cotgraph.analysis.analyze import analyze
from cotgraph.comparison.result import Comparison
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.metrics.table import METRICS
from cotgraph.models.loading import revision_of
from cotgraph.reporting.report import write_report
from cotgraph.runs.clustering import affordable_ks
from cotgraph.runs.folder import COMPARISON, LOCK, REPORT
from cotgraph.runs.manifest import MANIFEST
from cotgraph.runs.options import INHERITED_OPTIONS, AnalyzeOptions
from cotgraph.runs.stored import open_with_shared_codebook
from cotgraph.runs.trace_set import open_trace_set
from cotgraph.saving import FilePath, exclusive, require_empty, write_file
from cotgraph.studies.cells import content_of, traces_of
from cotgraph.studies.ledger import LEDGER, Ledger
from cotgraph.studies.plan import Cell, Plan, read_plan
from cotgraph.studies.summary import study_charts, summarize
from cotgraph.text.steps import split_steps
from cotgraph.version import __version__

SUMMARY = "summary.parquet"


def study(file: FilePath, *, out: FilePath | None = None, dry_run: bool = False) -> pd.DataFrame:
    """Run the study in a TOML file, and return the means of each model on each benchmark.

    With `dry_run`, only check the file, and return the list of work instead.
    """
    path = Path(file).expanduser()
    plan = read_plan(path)
    if dry_run:
        return _work_list(plan)
    if out is None:
        raise CotgraphError("Name the study's folder with --out, or check the file with --dry-run.")
    folder = Path(out).expanduser()
    if not (folder / LEDGER).exists():
        require_empty(folder, "a study")
    with exclusive(folder / LOCK, folder):
        ledger = Ledger(folder)
        traces, shortfalls = {}, []
        for cell in plan.cells:
            table, shortfall = traces_of(cell, ledger)
            traces[cell.group] = table.assign(group=cell.group)
            shortfalls += [shortfall] if shortfall else []
            _free_memory()
        runs = _analyze_all(plan, _comparable(plan, traces), ledger)
        inputs = (
            [ledger.made[ledger.name_of(run / MANIFEST)] for run in runs],
            plan.contrasts,
            [cell.entry for cell in plan.cells],
            (__version__, list(METRICS), path.stem),
        )
        outputs = [REPORT, SUMMARY, *([COMPARISON] if plan.contrasts else [])]
        conclude = partial(_conclude, plan, runs, folder, path.stem)
        ledger.make([folder / name for name in outputs], inputs, conclude)
    if shortfalls:
        raise CotgraphError("\n".join([*shortfalls, f"{folder / REPORT} was made without them."]))
    return pd.read_parquet(folder / SUMMARY)


def _free_memory() -> None:
    """A model's hooks form cycles, which would keep it in memory beside the next one."""
    gc.collect()
    torch.cuda.empty_cache()


def _work_list(plan: Plan) -> pd.DataFrame:
    def work(cell: Cell) -> str:
        if cell.generate:
            return f"generate ×{cell.generate.samples}, grade"
        return f"grade {Path(cell.source).name}"

    rows = [(cell.benchmark, cell.name, work(cell), cell.observer) for cell in plan.cells]
    return pd.DataFrame(rows, columns=["benchmark", "model", "traces", "observer"])


def _comparable(plan: Plan, traces: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    if not plan.common_questions:
        return traces
    kept = {}
    for cell in plan.cells:
        rivals = (traces[rival.group] for rival in plan.on_benchmark(cell.benchmark))
        common = set.intersection(*(set(rival["question_id"]) for rival in rivals))
        if not common:
            raise CotgraphError(f"The models have no question of {cell.benchmark} in common.")
        kept[cell.group] = traces[cell.group][traces[cell.group]["question_id"].isin(common)]
    return kept


def _analyze_all(plan: Plan, traces: dict[str, pd.DataFrame], ledger: Ledger) -> list[Path]:
    runs: dict[Path, list[Cell]] = {}
    for cell in plan.cells:
        runs.setdefault(ledger.folder / "runs" / cell.run, []).append(cell)
    options = AnalyzeOptions.check(plan.analyze)
    steps = {
        group: sum(len(split_steps(text, options.split)) for text in table["text"])
        for group, table in traces.items()
    }
    common = dict(plan.analyze)
    if not options.borrows_codebook:
        # Spelled out, or a run would keep what has since been taken out of the study's file.
        common |= options.model_dump(include=set(INHERITED_OPTIONS))
        common.setdefault("kinds", "shipped")
        # Runs are compared at one k, so what the smallest can afford holds for all.
        combine = min if options.codebook == "per-group" else sum
        fewest = min(combine([steps[cell.group] for cell in cells]) for cells in runs.values())
        common["k"] = affordable_ks(options.k, fewest)
    for out, cells in runs.items():
        tables = [traces[cell.group] for cell in cells]
        keywords = common | {"model": cells[0].observer}
        ledger.make(
            [out / MANIFEST],
            (list(map(content_of, tables)), keywords, _files_behind(keywords)),
            partial(analyze, tables, out=out, **keywords),
        )
        _free_memory()
    return list(runs)


def _files_behind(keywords: dict[str, Any]) -> list[object]:
    """What the options' paths hold now: the observer, a borrowed codebook and the user's kinds."""
    options = AnalyzeOptions.check(keywords)
    kinds = Path(options.kinds or "")
    return [
        Path(options.model).is_dir() and revision_of(options.model),
        options.borrows_codebook and open_with_shared_codebook(options.codebook).analysis.codebooks,
        kinds.is_file() and digest(kinds.read_bytes()),
    ]


def _conclude(plan: Plan, runs: Sequence[Path], folder: Path, title: str) -> None:
    trace_set = open_trace_set(runs)
    summary = summarize(plan, trace_set)
    write_file(folder / SUMMARY, summary.to_parquet(index=False))
    comparison = Comparison(trace_set, pairs=plan.contrasts)
    if plan.contrasts:
        write_file(folder / COMPARISON, comparison.table_of("all").to_parquet(index=False))
    else:
        (folder / COMPARISON).unlink(missing_ok=True)
    write_report(comparison, folder / REPORT, list(study_charts(summary, trace_set)), title)
