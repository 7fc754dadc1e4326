"""What changed between two sides, for the page: sentences, figures, and marked phrases."""

from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Contrast
from cotgraph.comparison.phrases.finding import occurrences
from cotgraph.comparison.result import Comparison
from cotgraph.options import PartChoice
from cotgraph.reporting.encoding import Content, numbers, records, script_offsets
from cotgraph.reporting.sides import AllSides, within_of
from cotgraph.runs.codebooks import DepthAndK

# A cell is a list of these, with no names, since hundreds of contrasts must fit in the page.
CELL = [
    *("verdict", "group_mean", "baseline_mean", "difference", "ci_low", "ci_high", "p_value"),
    *("n", "missing", "traces"),
]
MOST_MARKS = 150_000


def settings_of(comparison: Comparison) -> list[DepthAndK | None]:
    """Each depth and k or, for files, just None."""
    return [*comparison.trace_set.settings] or [None]


def contrast_content(comparison: Comparison, contrast: Contrast, sides: AllSides) -> Content:
    (group, baseline), settings = sides.of(contrast), settings_of(comparison)
    return {
        "name": contrast.name,
        "basis": f"{contrast.basis[0].upper()}{contrast.basis[1:]}.",
        "cautions": comparison.cautions(contrast),
        "group": group.number,
        "baseline": baseline.number,
        "within": within_of(contrast),
        "phrases": None if contrast.confounded else records(named(comparison.phrases_of(contrast))),
        "findings": {
            part: [_findings(comparison, contrast, part, setting) for setting in settings]
            for part in comparison.parts
        },
    }


def _findings(
    comparison: Comparison, contrast: Contrast, part: PartChoice, setting: DepthAndK | None
) -> Content:
    def cell(row: Any) -> list[Any]:
        return [row.verdict, *numbers([getattr(row, name) for name in CELL[1:]])]

    return {
        "sentences": comparison.sentences(contrast, part, setting),
        "remarks": comparison.remarks(contrast, setting) if part == comparison.part else [],
        "cells": {
            metric: {control: cell(row) for control, row in finding.rows.items()}
            for metric, finding in comparison.findings(contrast, part, setting).items()
        },
    }


def named(phrases: pd.DataFrame) -> pd.DataFrame:
    """The table with each phrase's `name`, which has "…" after one that opens a sentence."""
    pairs = zip(phrases["phrase"], phrases["opens_sentence"], strict=True)
    return phrases.assign(name=[phrase + "…" * opens for phrase, opens in pairs])


def mark_phrases(comparison: Comparison, phrases: pd.DataFrame, traces: dict[int, Content]) -> None:
    """Fill each of the page's traces' `phrases`: by name, the spans at which it says one."""
    by_name = named(phrases).drop_duplicates("name").set_index("name")
    found = occurrences(comparison.trace_set, by_name, comparison.part, np.array(list(traces), int))
    # Where there are too many, each trace keeps its first few, which list it under the phrase.
    ranks = found.groupby(["trace", "phrase"]).cumcount().to_numpy()
    found = found[ranks <= np.bincount(ranks).cumsum().searchsorted(MOST_MARKS)]
    names, spans = found["phrase"].to_numpy(), found[["start", "end"]].to_numpy(int)
    marks: Any = found.groupby("trace").indices
    for row, some in marks.items():
        placed = script_offsets(traces[row]["text"])(spans[some])
        for name, span in zip(names[some], placed, strict=True):
            traces[row]["phrases"].setdefault(name, []).append(span)
