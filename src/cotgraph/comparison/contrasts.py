"""Which traces are held against which, and whether they are paired by question."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph import limits
from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.options import CompareOptions
from cotgraph.errors import CotgraphError
from cotgraph.wording import counted

logger = logging.getLogger(__name__)

# Groups are compared question by question if they share this much of the smaller one.
SHARE_TO_PAIR = 0.25
FEWEST_TO_PAIR = 5
# Columns that say how an attempt turned out, which goes with its model and its question.
OUTCOMES = ("correct", "given_correct")
_CONFOUNDED = (
    "These traces cannot tell right attempts from wrong ones: that takes both from one group at "
    "one question, and too few questions have them. A difference could come from which model "
    "answered, or from how hard the question is. Sample several attempts at each question."
)

StatedPairs = Sequence[tuple[str, str]]
# A contrast's labels, and the rows of its group's traces and of its baseline's.
_Members = tuple[dict[str, str], Integers, Integers]


@dataclass(frozen=True)
class Sides:
    """The traces of both sides, or of a series, sorted by question."""

    traces: Integers
    """Their rows in the table of traces."""
    questions: Integers
    """Numbered from 0. Unless `paired`, all the attempts at one have the same place."""
    places: Integers
    """0 for the baseline and 1 for the group, or a rank in a series."""
    paired: bool

    @classmethod
    def of(cls, traces: Integers, questions: Integers, places: Any, paired: bool) -> Self:
        """From traces in any order. Unless `paired`, a question counts anew at each place."""
        keys = questions if paired else questions * (places.max(initial=0) + 1) + places
        numbers = np.unique(keys, return_inverse=True)[1]
        order = np.lexsort([traces, numbers])
        return cls(traces[order], numbers[order], places[order].astype(np.int64), paired)

    def only(self, some: Any) -> Self:
        return self.of(self.traces[some], self.questions[some], self.places[some], self.paired)

    @cached_property
    def in_group(self) -> NDArray[np.bool_]:
        """Which traces are the group's, or in the second half of the series."""
        return np.asarray(self.places > (self.places.min() + self.places.max()) / 2)

    @cached_property
    def counts(self) -> Integers:
        """How many traces answer each question."""
        return np.bincount(self.questions)

    @property
    def sizes(self) -> tuple[int, int]:
        """The group's traces, and the baseline's."""
        return int(self.in_group.sum()), int((~self.in_group).sum())

    @cached_property
    def question_in_group(self) -> NDArray[np.bool_]:
        """Each question's side, where they are not `paired`."""
        return np.asarray(self.in_group[self.counts.cumsum() - 1])

    @cached_property
    def blocks(self) -> Integers:
        """Traces are held against those of their block: their question's or, unpaired, all."""
        return self.questions if self.paired else np.zeros_like(self.questions)

    @cached_property
    def weights(self) -> Floats:
        """What a trace counts for in its block, so that every question counts the same."""
        return np.ones(len(self.traces)) if self.paired else 1 / self.counts[self.questions]


@dataclass(frozen=True, eq=False)
class Contrast:
    """One group held against its baseline."""

    labels: dict[str, str]
    """`group`, `baseline` and, if asked for, `within`."""
    sides: Sides
    cut_off: tuple[int, int]
    """How many of the group's traces were cut off, and how many of the baseline's."""
    unshared: int = 0
    """The questions that were left out because only one side has them."""
    by: str = "group"
    within: str | None = None
    holds_group: bool = False
    """Whether traces from several groups are paired only within their own."""
    pools_groups: bool = False
    """Whether a side mixes several groups, which no pairing holds apart."""
    confounded: str | None = None
    """Why a difference between these sides would be no finding, if it would not."""

    @property
    def side_names(self) -> tuple[str, str]:
        """The group and the baseline, as a reader would call them."""
        group, baseline = (side_name(self.by, self.labels[key]) for key in ("group", "baseline"))
        return group, baseline

    @property
    def name(self) -> str:
        within = f" within {side_name(self.within, self.labels['within'])}" if self.within else ""
        return " against ".join(self.side_names) + within

    @property
    def basis(self) -> str:
        """Whether it is paired, and how many traces and questions are on each side."""
        sides = self.sides
        sizes = f"{counted(sides.sizes[0], 'trace')} against {sides.sizes[1]:,}"
        pooled = ", with the groups pooled" * self.pools_groups
        if not sides.paired:
            asked = sides.question_in_group
            questions = f"{counted(asked.sum(), 'question')} against {(~asked).sum():,}"
            return f"unpaired, {sizes}, on {questions}{pooled}"
        questions = counted(len(sides.counts), "question")
        if self.holds_group:
            questions = f"{len(sides.counts):,} cases of one group at one question"
        left_out = f"; {self.unshared:,} more have only one side" * bool(self.unshared)
        return f"paired on {questions}, {sizes}{pooled}{left_out}"


def side_name(column: str, value: str) -> str:
    if column == "correct":
        return {"True": "right", "False": "wrong"}.get(value, value)
    return value if column == "group" else f"{column} = {value}"


def why_not_comparable(contrasts: int, by: str = "group", within: str | None = None) -> str | None:
    """Why there cannot be that many contrasts, if there cannot."""
    if not contrasts:
        traces = f"every trace with the same {within}" if within else "every trace"
        return (
            f"There is nothing to compare: {traces} has the same {by}. Add a file or a run, or "
            "split on another column with --by."
        )
    if contrasts > limits.CONTRASTS:
        return (
            f"That would be {contrasts:,} contrasts, past the limit of {limits.CONTRASTS}. Split "
            "with --by and --within on columns that have fewer values."
        )
    return None


def find_contrasts(
    traces: pd.DataFrame, options: CompareOptions, pairs: StatedPairs = ()
) -> list[Contrast]:
    """Each group against the baseline, or else the stated `pairs` of a group and its baseline."""
    found = _members(traces, options, pairs)
    if why_not := why_not_comparable(len(found), options.by, options.within):
        raise CotgraphError(why_not)
    questions, groups = (pd.factorize(traces[name])[0] for name in ("question_id", "group"))
    cut_off = np.broadcast_to(traces.get("truncated", False), len(traces))
    return [_contrast(members, questions, groups, cut_off, options) for members in found]


def _members(traces: pd.DataFrame, options: CompareOptions, pairs: StatedPairs) -> list[_Members]:
    labels = _labels(traces, options.by, "--by")
    blocks = _labels(traces, options.within, "--within") if options.within else ""
    ordered = labels if options.by == "group" else labels[traces[options.by].sort_values().index]
    order = list(ordered.dropna().unique())
    baseline = options.baseline and find_baseline(options.baseline, order)
    cells = pd.DataFrame({"block": blocks, "label": pd.Categorical(labels, order)})
    cells["block"] = pd.Categorical(cells["block"], cells["block"].dropna().unique())
    rows: dict[Any, Any] = cells.groupby(["block", "label"]).indices

    cells = cells.dropna().drop_duplicates().sort_values(["block", "label"])
    cells["against"] = baseline or cells.groupby("block")["label"].transform("first")
    found = []
    for block, label, against in [("", *pair) for pair in pairs] or cells.to_numpy():
        if label != against and (block, against) in rows:
            within = {"within": block} if options.within else {}
            names = {"group": label, "baseline": against, **within}
            found.append((names, rows[block, label], rows[block, against]))
    if baseline and not found and len(order) > 1:
        raise CotgraphError(f"No {options.within} has both {baseline} and another {options.by}.")
    return found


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


def find_baseline(wanted: str, labels: Sequence[str]) -> str:
    """The label that a user means: as written, in another case, or `100` for `step-100`."""
    for alike in (
        [label for label in labels if label == wanted],
        [label for label in labels if label.lower() == wanted.lower()],
        [label for label in labels if label.endswith(f"-{wanted}")],
    ):
        if len(alike) == 1:
            return alike[0]
    raise CotgraphError(f"--baseline {wanted} is not one of: {', '.join(labels)}.")


def _contrast(
    members: _Members,
    questions: Integers,
    groups: Integers,
    cut_off: NDArray[np.bool_],
    options: CompareOptions,
) -> Contrast:
    """Paired within one group and question if it can be, else by question, else unpaired."""
    labels, *rows = members
    traces = np.concatenate(rows)
    in_group = np.arange(len(traces)) < len(rows[0])
    mixed = any(len(np.unique(groups[side])) > 1 for side in rows)
    is_outcome = options.by in OUTCOMES
    # Attempts that turn out both ways are few, and still the only fair evidence.
    share = 0 if is_outcome else SHARE_TO_PAIR
    asked = questions[traces]
    held = _paired(traces, asked * (groups.max() + 1) + groups[traces], in_group, share)
    paired = held or _paired(traces, asked, in_group, SHARE_TO_PAIR)
    sides, unshared = paired or (Sides.of(traces, asked, in_group, paired=False), 0)
    cut = cut_off[sides.traces]
    return Contrast(
        labels,
        sides,
        (int(cut[sides.in_group].sum()), int(cut[~sides.in_group].sum())),
        unshared,
        options.by,
        options.within,
        holds_group=mixed and bool(held),
        pools_groups=mixed and not held,
        confounded=_CONFOUNDED if is_outcome and not held else None,
    )


def _paired(
    traces: Integers, keys: Integers, in_group: NDArray[np.bool_], share: float
) -> tuple[Sides, int] | None:
    """The traces whose key is on both sides, and how many keys are not. None if too few are."""
    by_side = np.unique(keys[in_group]), np.unique(keys[~in_group])
    shared, fewest = np.intersect1d(*by_side), min(map(len, by_side))
    if len(shared) < max(share * fewest, min(FEWEST_TO_PAIR, fewest)):
        return None
    used = np.isin(keys, shared)
    sides = Sides.of(traces[used], keys[used], in_group[used], paired=True)
    return sides, len(np.setxor1d(*by_side))
