"""From questions to graded traces."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cotgraph.generation.grading import grade_traces
from cotgraph.generation.questions import draw, read_questions
from cotgraph.generation.sampling import fill_file
from cotgraph.options import GenerateOptions, ReadOptions
from cotgraph.traces.reading import read_sources, read_traces
from cotgraph.traces.sources import Input
from cotgraph.traces.writing import check_destination, write_traces


def generate(benchmark: Input, *, out: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Sample and grade traces for a benchmark or a file of questions, and return them.

    Each is added to `out` as it finishes, and a second call asks only for the missing ones.
    The options are those of `cotgraph generate --help`; `model` is required.
    """
    settings = GenerateOptions.check(options)
    questions = read_questions(benchmark, settings.question_field, settings.gold_field)
    path = Path(out).expanduser()
    fill_file(draw(questions, settings.limit, settings.seed), path, settings)
    return read_traces(path)


def grade(
    *sources: Input | Sequence[Input], out: str | os.PathLike[str] | None = None, **options: Any
) -> pd.DataFrame:
    """Return the traces with `correct`, `grade` and `final_answer`, and write them to `out`.

    The options are those of `read_traces`.
    """
    settings = ReadOptions.check(options)
    path = check_destination(out) if out else None
    graded = grade_traces(read_sources(sources, settings).traces)
    if path:
        write_traces(graded, path)
    return graded
