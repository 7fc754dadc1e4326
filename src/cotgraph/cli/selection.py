"""The commands that choose data."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
from cotgraph.selection.options import ExportOptions, SelectOptions
from cotgraph.terminal import notice, show


def select(
    *files: TraceFiles,
    n: Annotated[int | None, Parameter(name="-n")] = None,
    out: Path,
    options: Annotated[SelectOptions, FLAGS] = SelectOptions(),
    as_json: AsJson = False,
) -> None:
    """Pick traces to fine-tune on.

    Args:
        n: How many. By default, all that pass the filters.
        out: A new .jsonl file, in chat format.
    """
    from cotgraph.selection.terminal import print_choices

    show(cotgraph.select(list(files), n, out=out, **options.given()), as_json, print_choices)
    notice(f"Wrote {out}")


def export(
    run: Path,
    /,
    *,
    out: Path,
    options: Annotated[ExportOptions, FLAGS] = ExportOptions(),
) -> None:
    """Write a run's graphs, with their metrics, for other tools.

    Args:
        run: The run whose graphs to write.
        out: A new .graphml, .gexf or .jsonl (node-link) file.
    """
    notice(f"Wrote {len(cotgraph.export(run, out=out, **options.given())):,} graphs to {out}")
