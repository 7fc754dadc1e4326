"""The commands that make traces and run whole experiments."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli import tables
from cotgraph.cli.output import notice, print_json
from cotgraph.cli.parameters import FLAGS, AsJson
from cotgraph.options import GenerateOptions, ReadOptions


def generate(
    benchmark: str,
    /,
    *,
    out: Path,
    options: Annotated[GenerateOptions, FLAGS],
    as_json: AsJson = False,
) -> None:
    """Sample traces from a model, and grade them.

    Args:
        benchmark: gsm8k, math500, aime2024, strategyqa, logical-deduction, or a file of questions.
        out: A .jsonl file. If it has some of the traces already, only the rest are asked for.
    """
    tables.print_grades(cotgraph.generate(benchmark, out=out, **options.given()), as_json)


def grade(
    *files: str,
    out: Path | None = None,
    options: Annotated[ReadOptions, FLAGS] = ReadOptions(),
    as_json: AsJson = False,
) -> None:
    """Grade traces against their gold answers.

    Args:
        files: Trace files, folders of them, or Hugging Face data set ids.
        out: Write the graded traces to this new file.
    """
    tables.print_grades(cotgraph.grade(*files, out=out, **options.given()), as_json)


def study(
    file: Path, /, *, out: Path | None = None, dry_run: bool = False, as_json: AsJson = False
) -> None:
    """Generate, grade, analyze and compare a grid of models and benchmarks.

    Args:
        file: The study, in TOML.
        out: The study's folder. Work that is finished there is not done again.
        dry_run: Only check the file, and list the work.
    """
    table = cotgraph.study(file, out=out, dry_run=dry_run)
    (print_json if as_json else tables.print_frame if dry_run else tables.print_study)(table)
    if out and not dry_run:
        notice(f"Report: {out / 'report.html'}")


COMMANDS = (generate, grade, study)
