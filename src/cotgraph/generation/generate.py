"""From questions to graded traces."""

from typing import Any

import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.generation.options import GenerateOptions
from cotgraph.generation.questions import read_questions
from cotgraph.generation.sampling import fill_file
from cotgraph.options import takes
from cotgraph.saving import FilePath, as_path
from cotgraph.traces.reading import read_traces
from cotgraph.traces.sources import Input


@takes(GenerateOptions)
def generate(benchmark: Input, *, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Sample and grade traces for a benchmark or a file of questions, and return them.

    Each is added to `out` as it finishes, and a second call asks only for the missing ones.
    Traces whose gold answer has changed since are graded again.
    """
    options = GenerateOptions.check(keywords)
    questions = read_questions(benchmark, options.question_field, options.gold_field)
    path = as_path(out, "out")
    if shortfall := fill_file(questions, path, options).shortfall:
        raise CotgraphError(shortfall)
    return read_traces(path)
