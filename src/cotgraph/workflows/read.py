"""Showing how files are understood."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cotgraph.options import StepOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Input
from cotgraph.traces.writing import check_destination, write_traces


def read(
    *sources: Input | Sequence[Input], out: str | os.PathLike[str] | None = None, **options: Any
) -> pd.DataFrame:
    """A row for each source: its layout, its fields and its counts. `out` gets the plain traces.

    For the traces themselves, use `read_traces`.
    """
    settings = StepOptions.check(options)
    path = check_destination(out) if out else None
    reading = read_sources(sources, settings)
    if path:
        write_traces(reading.traces, path)
    return pd.DataFrame(map(vars, reading.summaries))
