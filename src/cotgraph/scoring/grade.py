"""Grading the traces in users' files."""

import logging
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.answers.grades import grade_traces
from cotgraph.options import takes
from cotgraph.row_files import ENDINGS, row_file
from cotgraph.saving import FilePath, new_file
from cotgraph.scoring.returned import per_row, set_types, warn_of_unlike_rows, with_index_of
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import TraceStream, trace_table, traces_in
from cotgraph.traces.sources import Inputs

logger = logging.getLogger(__name__)

GRADES = ["correct", "grade", "final_answer"]


@takes(ReadOptions)
def grade(*sources: Inputs, out: FilePath | None = None, **keywords: Any) -> pd.DataFrame:
    """Return the traces with `correct`, `grade` and `final_answer`.

    `out` gets the sources' own rows, with those columns and the group beside them.
    """
    options = ReadOptions.check(keywords)
    with row_file(new_file(out, ENDINGS)) if out else nullcontext() as file:
        stream = TraceStream(sources, options)
        rows = list(stream.rows(at_once=True, with_fields=file is not None))
        traces = traces_in(rows)
        all_thinking = np.array([trace["never_left_thinking"] for trace in traces], bool)
        given = trace_table(traces).rename(columns={name: f"given_{name}" for name in GRADES[1:]})
        graded = grade_traces(given, all_thinking)
        is_taken_on_trust = {one.summary.fields.get("gold") for one in stream.readers} == {"answer"}
        if is_taken_on_trust and not options.gold_field and _all_but_perfect(graded):
            logger.warning(
                "Nearly every trace agrees with `answer`. If that is the model's own answer, this "
                "accuracy means nothing: name the gold with --gold-field."
            )
        if file:
            warn_of_unlike_rows(stream.readers)
            as_lists = any(len(row.traces) > 1 for row in rows)
            added = per_row(rows, graded[GRADES], as_lists=as_lists)
            for row, columns in zip(rows, added, strict=True):
                if row.traces and row.fields.get("group") != row.traces[0]["group"]:
                    columns["group"] = row.traces[0]["group"]
            set_types(file, stream.readers, graded[GRADES], as_lists)
            file.add([row.fields for row in rows], added)
    return with_index_of(graded, sources, [row.number for row in rows for _ in row.traces])


def _all_but_perfect(graded: pd.DataFrame) -> bool:
    grades = graded["grade"][graded["grade"].isin(["right", "wrong"])]
    return len(grades) >= 20 and (grades == "right").mean() >= 0.95
