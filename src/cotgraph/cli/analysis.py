"""The commands that read traces, analyze them and look at the result."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli import tables
from cotgraph.cli.output import notice, print_json, say
from cotgraph.cli.parameters import FLAGS, AsJson
from cotgraph.options import AnalyzeOptions, CompareOptions, LabelOptions, StepOptions


def demo(*, out: Path = Path("runs/demo"), as_json: AsJson = False) -> None:
    """Analyze the bundled sample traces.

    Args:
        out: The run's folder.
    """
    notice("The sample traces are model-written illustrations, not findings.")
    tables.print_run(cotgraph.demo(out), as_json)


def read(
    *files: str,
    out: Path | None = None,
    options: Annotated[StepOptions, FLAGS] = StepOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how trace files are understood.

    Args:
        files: Trace files, folders of them, or Hugging Face data set ids.
        out: Also write the traces, with plain fields, to this new file.
    """
    summaries = cotgraph.read(*files, out=out, **options.given())
    (print_json if as_json else tables.print_sources)(summaries)


def analyze(
    *files: str,
    out: Path,
    options: Annotated[AnalyzeOptions, FLAGS] = AnalyzeOptions(),
    as_json: AsJson = False,
) -> None:
    """Turn traces into graphs, measure and compare them, and write a report.

    Args:
        files: Trace files, folders of them, or Hugging Face data set ids.
        out: The run's folder. If it is a run already, stored vectors are used again.
    """
    tables.print_run(cotgraph.analyze(*files, out=out, **options.given()), as_json)


def compare(
    *runs: Path,
    options: Annotated[CompareOptions, FLAGS] = CompareOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how groups differ, and whether it is more than length.

    Args:
        runs: One run, or several.
    """
    comparison = cotgraph.compare(*runs, **options.given())
    (print_json if as_json else tables.print_comparison)(comparison)


def report(
    *runs: Path,
    out: Path | None = None,
    options: Annotated[CompareOptions, FLAGS] = CompareOptions(),
) -> None:
    """Write a run's report again, or one report over several runs.

    Args:
        runs: One run, or several.
        out: The HTML file. By default report.html, in the run or, for several, in this folder.
    """
    say(f"Report: {cotgraph.report(*runs, out=out, **options.given())}")


def label(
    run: Path, /, *, options: Annotated[LabelOptions, FLAGS], as_json: AsJson = False
) -> None:
    """Have a language model give each node a theme.

    Args:
        run: The run whose nodes to label.
    """
    themes = cotgraph.label(run, **options.given())
    (print_json if as_json else tables.print_frame)(themes)


COMMANDS = (demo, read, analyze, compare, report, label)
