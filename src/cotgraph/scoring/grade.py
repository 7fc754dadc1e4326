"""Grading the traces in users' files."""

from typing import Any

import pandas as pd

from cotgraph.answers.grades import grade_traces
from cotgraph.options import takes
from cotgraph.saving import FilePath, new_file
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Inputs
from cotgraph.traces.writing import ENDINGS, write_traces


@takes(ReadOptions)
def grade(*sources: Inputs, out: FilePath | None = None, **keywords: Any) -> pd.DataFrame:
    """Return the traces with `correct`, `grade` and `final_answer`, and write them to `out`."""
    options = ReadOptions.check(keywords)
    path = new_file(out, ENDINGS) if out else None
    traces = read_sources(sources, options).traces
    graded = grade_traces(traces, never_left_thinking(traces))
    if path:
        write_traces(graded, path)
    return graded
