"""Showing how files are understood."""

from typing import Any

import pandas as pd

from cotgraph.options import takes
from cotgraph.saving import FilePath, new_file
from cotgraph.traces.options import StepOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Inputs
from cotgraph.traces.writing import ENDINGS, write_traces


@takes(StepOptions)
def read(*sources: Inputs, out: FilePath | None = None, **keywords: Any) -> pd.DataFrame:
    """A row for each source: its layout, its fields and its counts. `out` gets the plain traces.

    For the traces themselves, use `read_traces`.
    """
    options = StepOptions.check(keywords)
    path = new_file(out, ENDINGS) if out else None
    reading = read_sources(sources, options)
    if path:
        write_traces(reading.traces, path)
    return pd.DataFrame(map(vars, reading.summaries))
