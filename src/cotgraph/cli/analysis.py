"""The commands that read traces, analyze them and look at the result."""

from collections.abc import Sequence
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
    from cotgraph.analysis.demo import DEMO_K, samples_for

    notice("The sample traces are model-written illustrations, not findings.")
    _analyze(samples_for(out), out, AnalyzeOptions(k=[DEMO_K]), as_json)


def analyze(
    *files: TraceFiles,
    out: Path,
    options: Annotated[AnalyzeOptions, FLAGS] = AnalyzeOptions(),
    as_json: AsJson = False,
) -> None:
    """Compare traces by their text, then by their graphs, and write a report.

    Args:
        out: The run's folder. A run that is there keeps its vectors, and the options left out.
    """
    _analyze(files, out, options, as_json)


def label(
    run: Path, /, *, options: Annotated[LabelOptions, FLAGS], as_json: AsJson = False
) -> None:
    """Have a language model give each node a theme.

    Args:
        run: The run whose nodes to label.
    """
    show(cotgraph.label(run, **options.given()), as_json)


def _analyze(
    files: Sequence[str | Path], out: Path, options: AnalyzeOptions, as_json: bool
) -> None:
    from cotgraph.analysis.analyze import analyze_and_tell
    from cotgraph.analysis.terminal import print_stage

    if as_json:
        run = analyze_and_tell(files, out, options)
        show(run.summary(), as_json)
    else:
        run = analyze_and_tell(files, out, options, print_stage)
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
    from cotgraph.studies.summary import print_study

    table = cotgraph.study(file, out=out, dry_run=dry_run)
    if out and not dry_run:
        show(table, as_json, print_study)
        notice(f"Report: {out / REPORT}")
    else:
        show(table, as_json)
