"""Groups that have an order, such as training steps or model sizes, and each trace's place."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats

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
