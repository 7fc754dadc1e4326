"""Learning an embedding of a run's graphs."""

from typing import Any

import numpy as np
import pandas as pd

from cotgraph.embedding.learning import add_embedding
from cotgraph.embedding.options import EmbedOptions
from cotgraph.options import takes
from cotgraph.reporting.report import refresh_report
from cotgraph.runs.folder import locked
from cotgraph.runs.stored import open_with_shared_codebook
from cotgraph.saving import FilePath


@takes(EmbedOptions)
def embed(run: FilePath, **keywords: Any) -> pd.DataFrame:
    """Learn and store an embedding of each trace's graph, and add its views to the report.

    Returns a row for each trace, with its `unusualness`. `attrs["length_share"]` is the share of
    the embedding's variance that length explains, and `Run.embeddings()` has the vectors.
    """
    options, stored = EmbedOptions.check(keywords), open_with_shared_codebook(run)
    with locked(stored.folder):
        embedding = add_embedding(stored, options)
        refresh_report(stored)
    table = stored.traces[["trace_id", "group", "question"]].assign(
        steps=np.diff(stored.offsets), unusualness=embedding.unusualness
    )
    table.attrs["length_share"] = embedding.length_share
    return table
