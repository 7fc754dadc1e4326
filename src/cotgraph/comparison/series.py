"""Groups that have an order, such as steps or sizes, and whether a metric rises or falls there."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import FEWEST_TO_PAIR, SHARE_TO_PAIR
from cotgraph.comparison.differences import Family
from cotgraph.comparison.estimates import (
    LEVEL,
    MOST_TO_PERMUTE,
    averages,
    family_p_values,
    minus,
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
    """For each trace. NaN is outside the series."""
    points: Floats
    """The distinct places, in order."""
    labels: list[str]
    """The name of each point."""

    @property
    def is_training(self) -> bool:
        return bool(re.fullmatch(_STEP, self.axis, re.IGNORECASE))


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
    values = values[~np.isnan(series.places)]
    # Ranks, so that steps 10, 100 and 1,000 count alike.
    ranks = np.searchsorted(series.points, series.places[~np.isnan(series.places)])
    questions = pd.factorize(values["question_id"])[0]
    cells = np.unique(questions * len(series.points) + ranks, return_inverse=True)
    cell_questions, cell_ranks = np.divmod(cells[0], len(series.points))
    repeated = np.bincount(cell_questions) > 1
    fewest = np.bincount(cell_ranks).min()
    paired = repeated.sum() >= max(SHARE_TO_PAIR * len(repeated), min(FEWEST_TO_PAIR, fewest))

    names = [metric.name for metric in family.metrics]
    by_trace = values[names].to_numpy(float)
    by_cell = averages(by_trace, cells[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        if paired:
            units = by_trace, _variances_within(by_trace, questions), ranks, questions
        else:
            variances = variances_if_alike(by_trace, by_cell, cells[1])
            units = by_cell, variances, cell_ranks, 0 * cell_ranks
        signs, p_values = _test(*units, np.random.default_rng(seed), family.share)
    verdicts = np.where(p_values < LEVEL, np.where(signs > 0, "rises", "falls"), UNCLEAR)
    curves = averages(by_cell, cell_ranks, len(series.points)).T
    n = repeated.sum() if paired else len(repeated)
    columns = names, curves[:, 0], curves[:, -1], p_values, verdicts, curves.tolist(), paired, n
    return pd.DataFrame(dict(zip(COLUMNS, [*columns, series.name], strict=True)))


def _variances_within(values: Floats, questions: Integers) -> Floats:
    """For each trace, the variance among the traces of its question."""
    centred = np.nan_to_num(minus(values, averages(values, questions)[questions]))
    freedom = (np.bincount(questions) - 1).clip(min=1)
    return np.asarray(totals(centred**2, questions) / freedom[:, None])[questions]


def _test(
    values: Floats,
    variances: Floats,
    ranks: Integers,
    blocks: Integers,
    rng: np.random.Generator,
    share: float,
) -> tuple[Floats, Floats]:
    """Each column's statistic and p-value, from permuting the ranks within each block.

    The statistic is the covariance of value and rank, over its standard error. That has a floor,
    from the `variances` that the values would have if all points were alike.
    """
    order = np.argsort(blocks, kind="stable")
    values, variances, ranks, blocks = values[order], variances[order], ranks[order], blocks[order]
    centred = np.nan_to_num(minus(values, averages(values, blocks)[blocks]))
    places = ranks - (np.bincount(blocks, ranks) / np.bincount(blocks))[blocks]

    def statistic(rows: Floats) -> Floats:
        squared_errors = np.maximum(rows**2 @ variances, rows**2 @ centred**2)
        return np.asarray(np.nan_to_num(rows @ centred / np.sqrt(squared_errors)))

    def permuted(size: int, rng: np.random.Generator) -> Floats:
        return statistic(places[np.argsort(blocks + rng.random((size, len(blocks))), axis=1)])

    observed = np.where(np.isnan(values).all(axis=0), np.nan, statistic(places))
    null = permuted if len(blocks) <= MOST_TO_PERMUTE else normal_limit(places[:, None] * centred)
    return observed, family_p_values(observed, null, rng, share, is_exact=bool(blocks.any()))
