"""The commands that read traces, analyze them and look at the result."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
from cotgraph.nodes.options import LabelOptions
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.terminal import notice, say, show


def demo(*, out: Path = Path("runs/demo"), as_json: AsJson = False) -> None:
    """Analyze the bundled sample traces.

    Args:
        out: The run's folder.
    """
    notice("The sample traces are model-written illustrations, not findings.")
    _show_run(cotgraph.demo(out), as_json)


def analyze(
    *files: TraceFiles,
    out: Path,
    options: Annotated[AnalyzeOptions, FLAGS] = AnalyzeOptions(),
    as_json: AsJson = False,
) -> None:
    """Turn traces into graphs, measure and compare them, and write a report.

    Args:
        out: The run's folder. A run that is there keeps its vectors, and the options left out.
    """
    _show_run(cotgraph.analyze(*files, out=out, **options.given()), as_json, recheck=True)


def label(
    run: Path, /, *, options: Annotated[LabelOptions, FLAGS], as_json: AsJson = False
) -> None:
    """Have a language model give each node a theme.

    Args:
        run: The run whose nodes to label.
    """
    show(cotgraph.label(run, **options.given()), as_json)


def _show_run(run: "cotgraph.Run", as_json: bool, *, recheck: bool = False) -> None:
    from cotgraph.comparison.kept import recheck_note
    from cotgraph.comparison.terminal import print_answer
    from cotgraph.runs.trace_set import open_trace_set

    if as_json:
        show(run.summary(), as_json)
    else:
        trace_set = open_trace_set([run])
        fragile = recheck_note(trace_set) if recheck else None
        print_answer(trace_set)
        if fragile:
            notice(fragile, "yellow")
    (notice if as_json else say)(f"Report: {run.report}", "bold")


def study(
    file: Path, /, *, out: Path | None = None, dry_run: bool = False, as_json: AsJson = False
) -> None:
    """Generate, grade, analyze and compare a grid of models and benchmarks.

    Args:
        file: The study, in TOML.
        out: The study's folder. Work that is finished there is not done again.
        dry_run: Only check the file, and list the work.
    """
    from cotgraph.runs.folder import REPORT
    from cotgraph.studies.terminal import print_study

    table = cotgraph.study(file, out=out, dry_run=dry_run)
    if out and not dry_run:
        show(table, as_json, print_study)
        notice(f"Report: {out / REPORT}")
    else:
        show(table, as_json)
