"""A chart as data. The page's script gives it colours and draws it."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, Self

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
    low: list[float | None] | None = None
    high: list[float | None] | None = None
    dash: int = 0
    labels: list[str] | None = None

    @classmethod
    def of_means(
        cls, name: str, colour: int, x: list[Any], means: pd.DataFrame, column: str, **more: Any
    ) -> Self:
        """A point for each row of `means`, with its interval as whiskers."""
        y, low, high = (numbers(means[column + ending]) for ending in ("", "_low", "_high"))
        return cls(name, colour, x, y, low, high, **more)


@dataclass(frozen=True)
class Chart:
    section: str
    title: str
    kind: Kind
    series: list[Series]
    x_title: str = ""
    y_title: str = "Mean"
    note: str = ""
    log_x: bool = False
    only: dict[str, Any] = field(default_factory=dict)
    """Shown only while the page's `setting` or `metric` has this value."""


def numbers(values: ArrayLike) -> list[Any]:
    """Five significant digits keep the page small. JSON has no NaN, so a missing value is null."""

    def short(value: float) -> float | None:
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() else float(f"{value:.5g}")

    return [short(value) for value in np.asarray(values, float).tolist()]
