"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, TraceFiles
from cotgraph.comparison.options import CompareOptions
from cotgraph.terminal import say


def report(
    *sources: TraceFiles,
    out: Path | None = None,
    options: Annotated[CompareOptions, FLAGS] = CompareOptions(),
) -> None:
    """Write the report of trace files, with no model, or of one or more runs.

    Args:
        out: The HTML file. By default report.html, in the run if there is one, or else here.
    """
    say(f"Report: {cotgraph.report(*sources, out=out, **options.given())}")
