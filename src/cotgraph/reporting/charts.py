"""A chart as data. The page's script gives it colours and draws it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Kind = Literal["line", "bar", "scatter"]


@dataclass(frozen=True)
class Series:
    name: str
    colour: int
    x: list[Any]
    y: list[float | None]
    error: list[float | None] | None = None
    """Half the width of a 95% interval."""
    dash: int = 0
    labels: list[str] | None = None


@dataclass(frozen=True)
class Chart:
    section: str
    title: str
    kind: Kind
    x_title: str
    y_title: str
    series: list[Series]
    note: str = ""
    log_x: bool = False
    only: dict[str, Any] = field(default_factory=dict)
    """Shown only while the page's `setting` or `metric` has this value."""


def numbers(values: ArrayLike) -> list[Any]:
    """Five significant digits keep the page small. JSON has no NaN, so a missing value is null."""
    return [
        (int(value) if value.is_integer() else float(f"{value:.5g}"))
        if np.isfinite(value)
        else None
        for value in np.asarray(values, float).tolist()
    ]


def means(
    table: pd.DataFrame, by: list[str], metrics: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means over questions, and the half-widths of their 95% intervals by the normal rule."""
    questions = table.groupby([*by, "question_id"], sort=False)[metrics].mean()
    grouped = questions.groupby(level=by, sort=False)
    return grouped.mean(), 1.96 * grouped.sem()
