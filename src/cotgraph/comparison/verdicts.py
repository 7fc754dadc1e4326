"""What a comparison's figures allow one to say, as a word for each row."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cotgraph.arrays import Floats
from cotgraph.comparison.inference.resampling import LEVEL

# A cut explains a raw difference if its whole interval lies within this share of it from zero.
# A test that finds nothing is not enough.
MARGIN = 0.2

CONTROLS = {
    "none": "raw",
    "same_length": "over an equal stretch",
    "same_start": "over equal openings",
    "same_end": "over equal endings",
    "same_ends": "over both ends",
    "shuffled": "beyond a shuffled order",
}
CUTS = ("same_length", "same_start", "same_end", "same_ends")

UNCLEAR = "unclear"
ONLY_LENGTH = "no more than length"


def add_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """For one contrast and part. The `same_length` rows get the joint verdict of the four cuts."""
    metric = table.groupby(["depth", "k", "metric"]).ngroup().to_numpy()
    is_raw, is_cut = (table["control"].isin(names).to_numpy() for names in (["none"], CUTS))

    def total(values: ArrayLike, among: ArrayLike) -> Floats:
        """For each row, the sum over some of its metric's rows."""
        return np.asarray(np.bincount(metric, np.where(among, values, 0))[metric], float)

    clear = (table["p_value"] < LEVEL).to_numpy()
    direction = np.where(clear, np.sign(table["difference"]), 0)
    raw = total(table["difference"], is_raw & clear)
    reach = np.maximum(table["ci_low"].abs(), table["ci_high"].abs())
    explained = total(reach <= MARGIN * np.abs(raw), is_cut) > 0

    joint = (table["control"] == "same_length").to_numpy()
    direction[joint & (np.abs(total(direction, is_cut)) < len(CUTS))] = 0
    rules = {
        "remains": joint & (direction * raw > 0),
        "reverses": joint & (direction * raw < 0),
        ONLY_LENGTH: joint & explained & (raw != 0),
        "higher": direction > 0,
        "lower": direction < 0,
    }
    return table.assign(verdict=np.select(list(rules.values()), list(rules), UNCLEAR))


def contrast_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in ("within", "by", "group", "baseline") if column in table]


def by_contrast(comparison: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows for _, rows in comparison.groupby(contrast_columns(comparison), sort=False)]


def by_part(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The leading part comes first."""
    return {str(part): own for part, own in rows.groupby("part", sort=False)}
