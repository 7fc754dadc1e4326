"""The comparison: for each contrast and codebook, its sentences and the figures behind them."""

from collections.abc import Iterator

import pandas as pd

from cotgraph.comparison import verdicts, wording
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.scope import Scope

# A cell is a list of its verdict and these, since hundreds of contrasts must fit in the page.
CELL = ["group_mean", "baseline_mean", "difference", "ci_low", "ci_high", "p_value", "n", "missing"]


def contrasts(scope: Scope) -> Iterator[Content]:
    if scope.comparison is None:
        return
    for rows in verdicts.by_contrast(scope.comparison):
        yield {column: rows[column].iloc[0] for column in verdicts.contrast_columns(rows)} | {
            "name": wording.contrast_name(rows),
            "basis": wording.basis(rows),
            "settings": [_findings(setting.rows_of(rows)) for setting in scope.trace_set.settings],
        }


def _findings(rows: pd.DataFrame) -> Content:
    return {
        "warnings": list(filter(None, [wording.disagreement(rows), wording.fragility(rows)])),
        "parts": {
            part: {"sentences": wording.sentences(own), "cells": _cells(own)}
            for part, own in verdicts.by_part(rows).items()
        },
    }


def _cells(rows: pd.DataFrame) -> Content:
    """By metric, and then by control."""
    cells: Content = {}
    columns = (rows["metric"], rows["control"], rows["verdict"], rows[CELL].to_numpy(float))
    for metric, control, verdict, figures in zip(*columns, strict=True):
        cells.setdefault(metric, {})[control] = [verdict, *numbers(figures)]
    return cells
