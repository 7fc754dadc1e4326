"""Which sets of traces are held against which."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cotgraph import limits
from cotgraph.arrays import Integers
from cotgraph.comparison.inference.design import Design
from cotgraph.comparison.options import CompareOptions
from cotgraph.errors import CotgraphError
from cotgraph.runs.trace_set import TraceSet

logger = logging.getLogger(__name__)

# Groups are compared question by question if they share this much of the smaller one.
SHARE_TO_PAIR = 0.25
FEWEST_TO_PAIR = 5

# A contrast's labels, and the rows of its group's traces and of its baseline's.
_Sides = tuple[dict[str, str], Integers, Integers]


@dataclass(frozen=True)
class Contrast:
    labels: dict[str, str]
    """`group`, `baseline` and, if asked for, `within`."""
    design: Design
    unshared: int
    """The questions that were dropped because only one side has them."""


def why_not_comparable(trace_set: TraceSet) -> str | None:
    """Why the trace set's groups are not compared, if they are not."""
    if len(trace_set.groups) == 1:
        return "One group, so nothing to compare. Add a file or a run, or split it with --by."
    if len(trace_set.groups) - 1 > limits.CONTRASTS:
        return _too_many(len(trace_set.groups) - 1)
    return None


def find_contrasts(
    traces: pd.DataFrame, options: CompareOptions, pairs: Sequence[tuple[str, str]] = ()
) -> list[Contrast]:
    """Each group against the baseline, or else the stated `pairs` of a group and its baseline."""
    sides = _stated(traces, pairs) if pairs else _against_the_baseline(traces, options)
    if not sides:
        within = f" with the same {options.within}" if options.within else ""
        raise CotgraphError(
            f"There is nothing to compare: every trace{within} has the same {options.by}. Add a "
            "file or a run, or split on another column with --by."
        )
    if len(sides) > limits.CONTRASTS:
        raise CotgraphError(_too_many(len(sides)))
    questions = pd.factorize(traces["question_id"])[0]
    return [_contrast(*one, questions) for one in sides]


def _too_many(contrasts: int) -> str:
    return (
        f"That would be {contrasts:,} contrasts, past the limit of {limits.CONTRASTS}. Split "
        "with --by and --within on columns that have fewer values."
    )


def _stated(traces: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> list[_Sides]:
    rows = traces.groupby("group").indices
    return [
        ({"group": group, "baseline": baseline}, np.array(rows[group]), np.array(rows[baseline]))
        for group, baseline in pairs
        if group != baseline
    ]


def _against_the_baseline(traces: pd.DataFrame, options: CompareOptions) -> list[_Sides]:
    labels = _labels(traces, options.by, "--by")
    blocks = pd.Series("", traces.index)
    if options.within:
        blocks = _labels(traces, options.within, "--within")
    ordered = labels if options.by == "group" else labels[_in_order(traces[options.by])]
    order = list(ordered.dropna().unique())
    baseline = _find_baseline(options.baseline, order) if options.baseline else None

    cells = pd.DataFrame({"block": blocks, "label": pd.Categorical(labels, order)})
    members: dict[str, dict[str, Integers]] = {block: {} for block in blocks.dropna().unique()}
    by_cell: dict[Any, Any] = cells.groupby(["block", "label"]).indices
    for (block, label), rows in by_cell.items():
        members[block][label] = np.asarray(rows)
    places = {label: place for place, label in enumerate(order)}
    sides = []
    for block, own in members.items():
        present = sorted(own, key=places.__getitem__)
        against = baseline or next(iter(present), "")
        within = {"within": block} if options.within else {}
        sides += [
            ({"group": label, "baseline": against, **within}, own[label], own[against])
            for label in present
            if label != against and against in own
        ]
    if baseline and not sides and len(order) > 1:
        raise CotgraphError(f"No {options.within} has both {baseline} and another {options.by}.")
    return sides


def _in_order(values: "pd.Series[str]") -> pd.Index:
    return values.dropna().sort_values().index


def _labels(traces: pd.DataFrame, column: str, flag: str) -> "pd.Series[str]":
    if missing := find_column(traces, column, flag).isna().sum():
        logger.warning(f"{missing:,} traces have no {column}, and are left out.")
    return traces[column].astype("str")


def find_column(traces: pd.DataFrame, column: str, flag: str) -> "pd.Series[str]":
    if column not in traces:
        raise CotgraphError(
            f"{flag} {column}: no such column. There are: {', '.join(traces.columns)}."
        )
    if traces[column].isna().all():
        raise CotgraphError(f"{flag} {column}: no trace has a value there.")
    return traces[column]


def _find_baseline(wanted: str, labels: list[str]) -> str:
    alike = [label for label in labels if label.lower() == wanted.lower()]
    if wanted not in labels and len(alike) != 1:
        raise CotgraphError(f"--baseline {wanted} is not one of: {', '.join(labels)}.")
    return wanted if wanted in labels else alike[0]


def _contrast(
    labels: dict[str, str], group: Integers, baseline: Integers, questions: Integers
) -> Contrast:
    asked = np.unique(questions[group]), np.unique(questions[baseline])
    shared, fewest = np.intersect1d(*asked), min(map(len, asked))
    paired = len(shared) >= max(SHARE_TO_PAIR * fewest, min(FEWEST_TO_PAIR, fewest))
    traces = np.concatenate([group, baseline])
    in_group = np.arange(len(traces)) < len(group)
    if paired:
        kept = np.isin(questions[traces], shared)
        traces, in_group = traces[kept], in_group[kept]
    keys = questions[traces] if paired else 2 * questions[traces] + in_group
    numbers = np.unique(keys, return_inverse=True)[1]
    order = np.lexsort([traces, numbers])
    design = Design(traces[order], numbers[order], in_group[order], paired)
    return Contrast(labels, design, unshared=len(np.setxor1d(*asked)) if paired else 0)
