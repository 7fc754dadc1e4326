"""Numbers and users' text, as they go into a page or a figure."""

import json
import math
from collections.abc import Callable
from html import escape
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Content = dict[str, Any]


def to_json(data: Any) -> str:
    """JSON that can stand inside a script element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # With no "<" left, nothing in a trace can close the element or open a comment.
    return text.replace("<", "\\u003c")


def numbers(values: ArrayLike, digits: int = 17) -> list[Any]:
    """The values as JSON can hold them, with None for NaN.

    Fewer `digits` keep the page small, and suit only what is drawn: a number that the page writes
    out would be rounded twice.
    """

    def short(value: float) -> float | None:
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() else float(f"{value:.{digits}g}")

    return [short(value) for value in np.asarray(values, float).tolist()]


def records(table: pd.DataFrame) -> list[Content]:
    """A dictionary for each row, with None for whatever is missing."""
    return cast(list[Content], table.astype(object).where(table.notna(), None).to_dict("records"))


def script_offsets(text: str) -> Callable[[ArrayLike], list[Any]]:
    """A function from Python's offsets in a text to JavaScript's, which count an emoji as two."""
    wide = np.flatnonzero(np.frombuffer(text.encode("utf-32-le"), np.uint32) > 0xFFFF)
    return lambda offsets: list(np.add(offsets, wide.searchsorted(offsets)).tolist())


def inert(text: str) -> str:
    """Text for plotly, which would read tags and links in it."""
    return escape(text, quote=False)
