"""The commands that read trace files, and give their rows back."""

from collections import deque
from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
from cotgraph.scoring.options import ScoreOptions
from cotgraph.terminal import notice, show
from cotgraph.traces.options import ReadOptions, StepOptions


def read(
    *files: TraceFiles,
    out: Path | None = None,
    options: Annotated[StepOptions, FLAGS] = StepOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how trace files are understood.

    Args:
        out: Also write the traces, with plain fields, to this new file.
    """
    from cotgraph.traces.terminal import print_sources

    show(cotgraph.read(*files, out=out, **options.given()), as_json, print_sources)


def grade(
    *files: TraceFiles,
    out: Path | None = None,
    options: Annotated[ReadOptions, FLAGS] = ReadOptions(),
    as_json: AsJson = False,
) -> None:
    """Grade traces against their gold answers.

    Args:
        out: Write your rows, with their grades, to this new file.
    """
    from cotgraph.answers.grades import grade_counts

    show(grade_counts(cotgraph.grade(*files, out=out, **options.given())), as_json)
    notice(f"Graded traces: {out}" if out else "Nothing was saved. --out keeps the graded traces.")


def score(
    *files: TraceFiles,
    run: Path | None = None,
    out: Path | None = None,
    rejected: Path | None = None,
    options: Annotated[ScoreOptions, FLAGS] = ScoreOptions(),
    as_json: AsJson = False,
) -> None:
    """Measure traces with no model, and filter them.

    Args:
        run: Add the graph metrics, with this run's observer and codebook.
        out: A new .jsonl, .json, .parquet, .csv or .tsv file, for your rows that meet --where,
            with their scores.
        rejected: Another, for the rows that do not.
    """
    from cotgraph.scoring.score import Totals, stream_scores
    from cotgraph.scoring.terminal import print_as_one_array, print_totals

    totals = Totals()
    tables = stream_scores(files, options, totals, run, out, rejected)
    if as_json:
        print_as_one_array(tables)
        for condition, count in totals.conditions["removed"].items():
            notice(f"Removed by `{condition}`: {count:,}")
    else:
        deque(tables, maxlen=0)
        print_totals(totals)
    if written := [str(path) for path in (out, rejected) if path]:
        notice(f"Wrote {' and '.join(written)}")
