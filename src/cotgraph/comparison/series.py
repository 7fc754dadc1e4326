"""Groups that have an order, such as steps or sizes, and whether a metric rises or falls there."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import FEWEST_TO_PAIR, SHARE_TO_PAIR, Sides
from cotgraph.comparison.differences import Family
from cotgraph.comparison.estimates import (
    LEVEL,
    MOST_TO_PERMUTE,
    averages,
    centred,
    family_p_values,
    normal_limit,
    totals,
    variances_if_alike,
)
from cotgraph.comparison.verdicts import UNCLEAR

COLUMNS = ["metric", "first", "last", "p_value", "verdict", "curve", "paired", "n", "series"]

_STEP = (
    r"(?:(?:global|train|training)[_-]?)?steps?|checkpoint|ckpt|epoch|iter(?:ation)?|completions"
)
_NUMBER = r"(?P<number>\d{1,9}(?:\.\d{1,9})?)"
# By axis, the part of a group's name that gives its place. The rest names its series.
_IN_NAMES = (
    ("step", re.compile(rf"(?i)(?<![a-z])(?:{_STEP})[-_ =]?{_NUMBER}(?P<unit>k(?![a-z]))?")),
    ("step", re.compile(rf"(?:^|/){_NUMBER}(?P<unit>k)?$")),
    ("size", re.compile(rf"(?i)(?<![a-z\d.]){_NUMBER}(?P<unit>[mb])(?![a-z\d])")),
)
# Steps are counted in ones, and sizes in billions of parameters.
_UNITS = {"": 1, "k": 1000, "m": 0.001, "b": 1}


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    """What tells it from the other series of its traces. Empty if it is the only one."""
    axis: str
    """`step`, `size`, or the column that gives the places."""
    places: Floats
    """For each trace, and then for each empty attempt. NaN is outside the series."""
    points: Floats
    """The distinct places, in order."""
    labels: list[str]
    """The name of each point."""

    @property
    def is_training(self) -> bool:
        return bool(re.fullmatch(_STEP, self.axis, re.IGNORECASE))

    @property
    def can_trend(self) -> bool:
        """Whether it is long enough to be told as a trend. Two groups are a contrast."""
        return len(self.points) > 2

    def sides(self, question_ids: "pd.Series[str]") -> Sides:
        """Those of these traces that lie on it, paired if enough questions recur along it."""
        traces = np.flatnonzero(~np.isnan(self.places[: len(question_ids)]))
        # Ranks, so that steps 10, 100 and 1,000 count alike.
        ranks = np.searchsorted(self.points, self.places[traces])
        questions = pd.factorize(question_ids.iloc[traces])[0]
        asked, at = np.divmod(np.unique(questions * len(self.points) + ranks), len(self.points))
        recurs, fewest = np.bincount(asked) > 1, np.bincount(at).min()
        paired = recurs.sum() >= max(SHARE_TO_PAIR * len(recurs), min(FEWEST_TO_PAIR, fewest))
        return Sides.of(traces, questions, ranks, bool(paired))


def find_series(traces: pd.DataFrame, by: str = "group") -> list[Series]:
    """The series of two points or more: along a numeric `by` column, or else the groups' names."""
    groups = traces["group"]
    if by != "group":
        places = _numbers(traces[by])
        # Groups that each lie at one place are the points, and otherwise each is a series.
        are_points = (places.groupby(groups).nunique() <= 1).all()
        return _series(by, places, "" if are_points else groups, traces[by].astype("str"))
    if column := _column_behind(traces):
        return _series(column, _numbers(groups), "", groups)
    for axis, pattern in _IN_NAMES:
        found = {name: match for name in groups.unique() if (match := pattern.search(name))}
        numbers = {
            name: float(match["number"]) * _UNITS[(match["unit"] or "").lower()]
            for name, match in found.items()
        }
        rests = {name: _rest(name, match) for name, match in found.items()}
        if series := _series(axis, groups.map(numbers).astype(float), groups.map(rests), groups):
            return series
    return []


def _series(
    axis: str, places: "pd.Series[float]", names: "pd.Series[str] | str", labels: "pd.Series[str]"
) -> list[Series]:
    table = pd.DataFrame({"place": places, "name": names, "label": labels}).reset_index(drop=True)
    lines = [rows for _, rows in table.dropna().groupby("name", sort=False)]
    lines = [rows for rows in lines if rows["place"].nunique() > 1]
    return [
        Series(
            rows["name"].iloc[0] if len(lines) > 1 else "",
            axis,
            rows["place"].reindex(table.index).to_numpy(float),
            np.unique(rows["place"]),
            rows.groupby("place")["label"].first().tolist(),
        )
        for rows in lines
    ]


def _rest(name: str, match: re.Match[str]) -> str:
    ends = name[: match.start()], name[match.end() :]
    return "-".join(filter(None, (end.strip("-_/ ") for end in ends)))


def _column_behind(traces: pd.DataFrame) -> str | None:
    """The numeric column that the groups were named after, as `--group-field` does."""
    firsts = traces.drop_duplicates("group").drop(columns=["question", "text"], errors="ignore")
    numbers = _numbers(firsts.pop("group"))
    return next((name for name in firsts.columns if _numbers(firsts[name]).eq(numbers).all()), None)


def _numbers(column: pd.Series) -> "pd.Series[float]":
    """NaN for whatever is not a number. True and False are not."""
    return pd.to_numeric(column.astype("str"), errors="coerce").astype(float).where(np.isfinite)


def trend_table(series: Series, values: pd.DataFrame, family: Family, seed: int) -> pd.DataFrame:
    """A row for each of the family's metrics, from each trace's `values` and `question_id`."""
    sides, names = series.sides(values["question_id"]), [metric.name for metric in family.metrics]
    by_trace, questions = values[names].to_numpy(float)[sides.traces], sides.questions
    # A cell holds the attempts at one question at one point.
    cells, cell_of = np.unique(questions * len(series.points) + sides.places, return_inverse=True)
    cell_questions, cell_ranks = np.divmod(cells, len(series.points))
    by_cell = averages(by_trace, cell_of)
    with np.errstate(invalid="ignore", divide="ignore"):
        if sides.paired:
            units = by_trace, _variances_within(by_trace, questions), sides.places, questions
            n = (np.bincount(cell_questions) > 1).sum()
        else:
            variances = variances_if_alike(by_trace, by_cell, cell_of)
            units = by_cell, variances, cell_ranks, 0 * cell_ranks
            n = values["question_id"].iloc[sides.traces].nunique()
        signs, p_values = _test(*units, np.random.default_rng(seed), family.share)
    verdicts = np.where(p_values < LEVEL, np.where(signs > 0, "rises", "falls"), UNCLEAR)
    curves = averages(by_cell, cell_ranks, len(series.points)).T
    columns = names, curves[:, 0], curves[:, -1], p_values, verdicts, curves.tolist()
    return pd.DataFrame(dict(zip(COLUMNS, [*columns, sides.paired, n, series.name], strict=True)))


def _variances_within(values: Floats, questions: Integers) -> Floats:
    """For each trace, the variance among the traces of its question."""
    squares = totals(np.nan_to_num(centred(values, questions)) ** 2, questions)
    freedom = (np.bincount(questions) - 1).clip(min=1)
    return np.asarray(squares / freedom[:, None])[questions]


def _test(
    values: Floats,
    variances: Floats,
    ranks: Integers,
    blocks: Integers,
    rng: np.random.Generator,
    share: float,
) -> tuple[Floats, Floats]:
    """Each column's statistic and p-value, from permuting the ranks within each (sorted) block.

    The statistic is the covariance of value and rank, over its standard error. That has a floor,
    from the `variances` that the values would have if all points were alike.
    """
    deviations = np.nan_to_num(centred(values, blocks))
    places = ranks - (np.bincount(blocks, ranks) / np.bincount(blocks))[blocks]

    def statistic(rows: Floats) -> Floats:
        squared_errors = np.maximum(rows**2 @ variances, rows**2 @ deviations**2)
        return np.asarray(np.nan_to_num(rows @ deviations / np.sqrt(squared_errors)))

    def permuted(size: int, rng: np.random.Generator) -> Floats:
        return statistic(places[np.argsort(blocks + rng.random((size, len(blocks))), axis=1)])

    observed = np.where(np.isnan(values).all(axis=0), np.nan, statistic(places))
    null = permuted if len(blocks) <= MOST_TO_PERMUTE else normal_limit((places * deviations.T).T)
    return observed, family_p_values(observed, null, rng, share, is_exact=bool(blocks.any()))
