"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, RunFolders
from cotgraph.comparison.options import CompareOptions
from cotgraph.terminal import say


def report(
    *runs: RunFolders,
    out: Path | None = None,
    options: Annotated[CompareOptions, FLAGS] = CompareOptions(),
) -> None:
    """Write a run's report again, or one report over several runs.

    Args:
        out: The HTML file. By default report.html, in the run or, for several, in this folder.
    """
    say(f"Report: {cotgraph.report(*runs, out=out, **options.given())}")
